foreach(name address agenda log units)
  firesteel_unit_test(${name} fs_base)
endforeach()

foreach(name address agenda log subnets units)
  firesteel_unit_test(${name} fs_base)
endforeach()

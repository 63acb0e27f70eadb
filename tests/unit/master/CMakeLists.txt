foreach(name listing metrics page_renderer proxy rest_create)
  firesteel_unit_test(${name} fs_master_pages)
endforeach()

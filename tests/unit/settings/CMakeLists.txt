foreach(name docs properties redaction settings)
  firesteel_unit_test(${name} fs_settings)
endforeach()
target_compile_definitions(test_settings_docs
  PRIVATE SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")

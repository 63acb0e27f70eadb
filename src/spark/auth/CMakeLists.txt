pkg_check_modules(sasl REQUIRED IMPORTED_TARGET libsasl2)

firesteel_module(fs_spark_auth
  SOURCES auth_engine.c daemon_protocols.c digest.c spark_gate.c
  USES fs_auth fs_net fs_settings fs_spark PkgConfig::sasl)

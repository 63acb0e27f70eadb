pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3.0)

firesteel_module(fs_auth
  SOURCES key_store.c secret.c tls_gate.c
  USES fs_base PkgConfig::libevent PkgConfig::openssl)

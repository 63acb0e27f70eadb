firesteel_module(fs_loop
  SOURCES loop.c resolver.c
  USES fs_base PkgConfig::libevent)

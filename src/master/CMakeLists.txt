firesteel_module(fs_master
  SOURCES daemon.c heap_trim.c stopwatch.c
  USES fs_cluster fs_ha fs_master_pages fs_net fs_spark_auth)

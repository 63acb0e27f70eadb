# The simulation links this too.
firesteel_module(fs_master_glue SOURCES glue.c USES fs_cluster)

firesteel_module(fs_master
  SOURCES daemon.c heap_trim.c stopwatch.c
  USES fs_ha fs_master_glue fs_master_pages fs_net fs_spark_auth fs_takeover)

# The part that decides. It has no I/O.
firesteel_module(fs_takeover_import
  SOURCES import.c import_report.c latch.c spark_records.c worker_page.c
  USES fs_cluster_requests fs_ha_protocol fs_spark)

firesteel_module(fs_takeover
  SOURCES page_reader.c preview.c takeover.c
  USES fs_ha fs_takeover_import fs_web)

firesteel_module(fs_worker_pages
  SOURCES pages/gauges.c pages/home.c pages/html.c pages/json.c pages/logs.c pages/pages.c
  USES fs_agent fs_runner fs_web)

firesteel_module(fs_worker
  SOURCES daemon.c resources.c shuffle_service.c
  USES fs_agent fs_net fs_runner fs_spark_auth fs_worker_pages)

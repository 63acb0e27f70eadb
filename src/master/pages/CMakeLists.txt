firesteel_module(fs_master_pages
  SOURCES core_request.c home.c json.c listing.c metrics.c page_renderer.c pages.c proxy.c
          proxy_path.c rest.c rest_create.c row_cache.c ui.c usage.c
  USES fs_submission fs_web)

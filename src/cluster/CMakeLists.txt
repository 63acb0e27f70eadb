firesteel_module(fs_cluster
  SOURCES leader_watch.c master.c persistence/load.c persistence/record_checks.c
          persistence/records.c persistence/recovery.c persistence/validate.c
          requests/decommission.c requests/details.c requests/dispatch.c
          requests/register_application.c requests/register_worker.c requests/secret_masking.c
          requests/snapshot.c scheduler/explain.c scheduler/schedule.c state/app.c state/booking.c
          state/cluster.c state/commit.c state/demand.c state/driver.c state/events.c
          state/executor.c state/history.c state/peer.c state/worker.c
  USES fs_proto fs_settings)

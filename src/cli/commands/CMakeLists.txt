firesteel_module(fs_commands
  SOURCES commands.c complete.c daemons.c dev.c drain.c events.c kill.c lists.c logs.c move.c
          queues.c run.c show.c status.c step_down.c store.c submit.c token.c usage.c
  USES fs_cli fs_master fs_worker)

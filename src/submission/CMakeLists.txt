firesteel_module(fs_submission
  SOURCES submission.c
  USES fs_proto fs_settings)

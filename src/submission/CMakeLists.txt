firesteel_module(fs_submission
  SOURCES submission.c submit_arguments.c submitter.c
  USES fs_proto fs_settings)

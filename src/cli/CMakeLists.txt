# Reading command lines, and laying out what is shown. None of it talks to a cluster.
firesteel_module(fs_cli_text
  SOURCES arguments.c documents.c job.c log_page.c spark_job.c table.c terminal.c log_formatter.c
  USES fs_client fs_process_names fs_submission PkgConfig::jansson)

firesteel_module(fs_cli
  SOURCES invocation.c output_queue.c record_json.c dev_cluster.c master_poll.c log_tailer.c web_client.c
  USES fs_cli_text fs_cluster fs_runner fs_web)

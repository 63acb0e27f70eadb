pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)

# The command line reads logs by these names too.
firesteel_module(fs_process_names
  SOURCES names.c
  USES fs_proto)

firesteel_module(fs_runner
  SOURCES assignment.c channel.c child.c disk_reader.c disk_reader_child.c excerpt.c folder.c
          handover.c jar.c log_parts.c output.c plan.c process_tree.c runner.c scratch.c shepherd.c
          start.c sweep.c sweeper.c
  USES fs_loop fs_process_names fs_settings fs_spark PkgConfig::jansson PkgConfig::zlib)

add_executable(bench_load load/frames.c load/main.c load/native_app.c load/native_worker.c
               load/spark_peer.c)
target_link_libraries(bench_load PRIVATE fs_agent fs_net fs_spark fs_loop)
target_compile_definitions(bench_load PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/tests/samples")

add_executable(bench_zookeeper zookeeper_limit.c)
target_link_libraries(bench_zookeeper PRIVATE fs_ha)

add_executable(bench_connections connections_limit.c)
target_link_libraries(bench_connections PRIVATE fs_base)

add_library(bench_more_files MODULE more_files.c)
add_library(bench_turns MODULE turns.c)
set_target_properties(bench_more_files bench_turns
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(sharing)

add_custom_target(bench DEPENDS firesteel bench_connections bench_load bench_zookeeper
                  bench_more_files bench_turns)

# Nothing else builds today's model against the last commit before queues.
if(FIRESTEEL_FULL)
  add_test(NAME bench.decisions COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/queues decisions --runs 1)
endif()

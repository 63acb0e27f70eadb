add_executable(bench_load load/frames.c load/main.c load/native_worker.c load/peer.c)
target_link_libraries(bench_load PRIVATE fs_agent fs_net fs_spark fs_loop)
target_compile_definitions(bench_load PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/tests/samples")

add_executable(bench_zookeeper zookeeper_limit.c)
target_link_libraries(bench_zookeeper PRIVATE fs_ha)

add_library(bench_turns MODULE turns.c)
set_target_properties(bench_turns PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(sharing)

add_custom_target(bench DEPENDS firesteel bench_load bench_zookeeper bench_turns)

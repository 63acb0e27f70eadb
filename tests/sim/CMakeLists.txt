add_library(simulation OBJECT
  faults.c machines.c main.c story.c
  actors/master_host.c actors/native_client.c actors/processes.c actors/spark_driver.c
  actors/spark_peer.c actors/spark_worker.c actors/worker_host.c actors/workload.c
  invariants/excuses.c invariants/fit.c invariants/ledger.c invariants/runs.c
  invariants/settled.c invariants/stored.c invariants/replies.c invariants/workers.c
  world/clock.c world/network.c world/node.c world/pipe.c world/scenario.c world/trace.c
  world/disruption.c world/world.c world/zk_client.c world/znodes.c world/zookeeper.c)
target_include_directories(simulation PRIVATE .)
target_link_libraries(simulation PUBLIC fs_master_glue fs_ha_protocol fs_agent fs_client_protocol)

add_executable(sim)
target_link_libraries(sim PRIVATE simulation)

function(firesteel_sim_test name)
  add_test(NAME sim.${name} COMMAND ${ARGN})
  set_tests_properties(sim.${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc)
endfunction()

# The product with one function replaced by mutants/<name>.c, which must break the promise given.
function(firesteel_sim_mutant name function promise)
  add_executable(sim_${name} mutants/${name}.c)
  target_link_libraries(sim_${name} PRIVATE simulation)
  target_link_options(sim_${name} PRIVATE LINKER:--wrap=${function})
  firesteel_sim_test(catches_${name} sim_${name} --seeds 100)
  set_tests_properties(sim.catches_${name} PROPERTIES PASS_REGULAR_EXPRESSION "BROKEN: ${promise}")
endfunction()

firesteel_sim_test(seeds_1 sim --seed 1 --seeds 1000)
firesteel_sim_test(seeds_2 sim --seed 1001 --seeds 1000)
# Recording where each block was allocated takes a fifth of the time, and a replay shows that.
set_property(TEST sim.seeds_1 sim.seeds_2 APPEND PROPERTY ENVIRONMENT
             ASAN_OPTIONS=malloc_context_size=0)
firesteel_sim_test(replay ${CMAKE_CURRENT_SOURCE_DIR}/replay.sh $<TARGET_FILE:sim>)
firesteel_sim_mutant(no_fence election_add_fence "at most one master can commit")
firesteel_sim_mutant(tell_first commit_begin "nothing is told before it is stored")
firesteel_sim_mutant(bad_cache cache_find "nothing acknowledged is lost")
firesteel_sim_mutant(one_stride load_advance "nothing acknowledged is lost")

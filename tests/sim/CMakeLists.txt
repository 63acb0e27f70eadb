add_library(simulation OBJECT
  drills.c faults.c machines.c main.c story.c
  actors/master_host.c actors/native_client.c actors/processes.c actors/spark_driver.c
  actors/queue_orders.c
  actors/spark_peer.c actors/spark_worker.c actors/worker_host.c actors/workload.c
  invariants/evictions.c invariants/excuses.c invariants/fit.c invariants/ledger.c
  invariants/runs.c invariants/settled.c invariants/stored.c invariants/replies.c
  invariants/history.c invariants/queues.c invariants/sharing.c invariants/workers.c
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

set(seeds 150)
if(FIRESTEEL_FULL)
  set(seeds 750)
endif()
firesteel_sim_test(seeds_1 sim --seed 1 --seeds ${seeds})
firesteel_sim_test(seeds_2 sim --seed 751 --seeds ${seeds})
math(EXPR dense_seeds "${seeds} / 30")
firesteel_sim_test(dense sim --dense --seeds ${dense_seeds})
# Recording where each block was allocated takes a fifth of the time, and a replay shows that.
set_property(TEST sim.seeds_1 sim.seeds_2 sim.dense APPEND PROPERTY ENVIRONMENT
             ASAN_OPTIONS=malloc_context_size=0)
firesteel_sim_test(replay ${CMAKE_CURRENT_SOURCE_DIR}/replay.sh $<TARGET_FILE:sim>)

# The same program, with the wrappers of mutants.c around the functions that it names.
add_executable(sim_mutants mutants.c)
target_link_libraries(sim_mutants PRIVATE simulation)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS mutants.c)
file(STRINGS mutants.c wraps REGEX "^WRAP")
string(REGEX MATCHALL "[a-z_]+" wrapped "${wraps}")
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(sim_mutants PRIVATE ${wrapped})

# These test the simulation, not the product, so they are left to the full run.
if(NOT FIRESTEEL_FULL)
  return()
endif()

# Plays seeds with one bug switched on, until one fails with a report that matches. A third
# argument picks the scenarios in which the bug shows most often, which saves time.
function(firesteel_sim_mutant name report)
  list(TRANSFORM ARGN PREPEND --only= OUTPUT_VARIABLE only)
  firesteel_sim_test(catches_${name} sim_mutants --seeds 20000 --expect ${report} ${only})
  set_property(TEST sim.catches_${name} APPEND PROPERTY ENVIRONMENT SIM_MUTANT=${name}
               ASAN_OPTIONS=malloc_context_size=0)
endfunction()

firesteel_sim_mutant(no_fence "at most one master can commit")
firesteel_sim_mutant(sends_before_commit "nothing is told before it is stored")
firesteel_sim_mutant(gap_in_journal "lost: the new leader has missed a change")
firesteel_sim_mutant(loads_one_step "nothing acknowledged is lost")
firesteel_sim_mutant(timeout_ends_drain "lost: .* is no longer drained")
firesteel_sim_mutant(failover_ends_deadline "has lost its deadline")
firesteel_sim_mutant(restart_ends_keep "lost: .* (escapes its host|no longer kept)")
firesteel_sim_mutant(kills_unwarned "its app was not warned")
firesteel_sim_mutant(leaves_drivers "settles .* has not been moved")
firesteel_sim_mutant(ids_not_stored "no id repeats")
firesteel_sim_mutant(failover_frees_cores "no worker is overbooked")
firesteel_sim_mutant(repeats_ended_work "twice: .* is stored as")
firesteel_sim_mutant(repeats_orders "twice: .* is drained again"
                     " . native.* timeout 0 ms")
firesteel_sim_mutant(reruns_lost_driver "twice: .* is launched again")
firesteel_sim_mutant(failover_kills_executors "failover alone: .* is killed without cause")
firesteel_sim_mutant(trusts_any_refusal "failover alone: .* is given up")
firesteel_sim_mutant(counts_busy_time "failover alone: .* is given up"
                     "timeout 0 ms, session timeout 30000")
firesteel_sim_mutant(fails_unconfirmed_driver "failover alone: driver.* not heard from"
                     " 1 native workers, 0 stock.* timeout 0 ms.*worker timeout 4000 .*retries$")
firesteel_sim_mutant(failover_resets_age "only executors that fail young")
firesteel_sim_mutant(drops_exit_code "leaders tell the truth")
firesteel_sim_mutant(removes_unreadable "a record that cannot be read")
firesteel_sim_mutant(never_sleeps "nothing spins")
firesteel_sim_mutant(leaks_memory "settles .* but the leader says")
firesteel_sim_mutant(ignores_freed_room "settles .* has room")
firesteel_sim_mutant(neglects_spark_drivers "settles .* no link to the leader"
                     " . native.* 2 Spark drivers.* timeout 0 ms")
firesteel_sim_mutant(leaves_garbage "settles .* is garbage")
firesteel_sim_mutant(evicts_without_witness "never evicted: .* without a challenge$")
firesteel_sim_mutant(evicts_for_a_refusal "never evicted: .* for a refusal"
                     "^[2-5] masters, . native.*leader timeout [1-9]+0+ ms, .*worker timeout 4000")
firesteel_sim_mutant(ignores_challenges "never evicted: .* no time to answer")
firesteel_sim_mutant(never_suspects "silent leader is replaced.* went silent")
firesteel_sim_mutant(hides_stall "silent leader is replaced.* lost ZooKeeper")
firesteel_sim_mutant(leaves_challenges "settles.* challenge.* is left"
                     "^[35] masters, . native.*leader timeout [1-9]")
firesteel_sim_mutant(resigns_on_stall "keeps its term")
firesteel_sim_mutant(always_hands_over "leadership settles: the leader has changed")
firesteel_sim_mutant(never_hands_over "hands over")
firesteel_sim_mutant(gives_up_restarting_worker "failover alone: .* is given up")
firesteel_sim_mutant(forgets_a_job "runs, but is said to have ended|no work is done twice")
firesteel_sim_mutant(failover_forgets_usage "lost: the usage .* goes down")
firesteel_sim_mutant(failover_forgets_preemption "lost: the warning .* is forgotten" "with queues")
firesteel_sim_mutant(failover_forgets_events "history outlasts.* is dropped")
firesteel_sim_mutant(failover_forgets_executors "history outlasts.* forgets")
firesteel_sim_mutant(orders_stored_lazily "history outlasts.* has no stored event")
firesteel_sim_mutant(move_not_stored "is said to be moved" "with queues")
firesteel_sim_mutant(ignores_caps "settles .* has grown over" "with queues")
firesteel_sim_mutant(never_preempts "settles .* could give way" "with queues")
firesteel_sim_mutant(ignores_grace "failover alone: .* is killed without cause" "with queues")

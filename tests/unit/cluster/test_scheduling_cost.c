/* Counts how often the scheduler tries something on a worker. The linker sends its calls of
 * room_now() here. */
#include "cluster/scheduler/fit.h"
#include "tests/unit/cluster/rig.h"

struct room real_room_now(const struct worker *, const struct need *) __asm__("__real_room_now");
struct room counted_room_now(const struct worker *, const struct need *) __asm__("__wrap_room_now");

static unsigned tries;

struct room counted_room_now(const struct worker *worker, const struct need *need)
{
    tries++;
    return real_room_now(worker, need);
}

enum lack {
    CORES,
    MEMORY,
    GPU,
};

/* With @waiting drivers that fit nowhere: an executor ends, and a driver comes, runs and ends. */
static unsigned count_tries(int waiting, enum lack lack, bool all_differ)
{
    g_autoptr(Rig) rig = rig_new_leader();
    struct rig_peer worker = rig_add_worker(rig, "w", 4, 4096, 0);
    rig_add_app(rig, ONE_EXECUTOR, 0);
    for (int i = 1; i <= waiting; i++) {
        int memory_mb = (lack == MEMORY ? 4096 : 0) + (all_differ ? i : 1);
        Fs__DriverDescription *driver = PB(DriverDescription, .cores = lack == CORES ? 8 : 1,
                                           .memory_mb = memory_mb, .command = JVM, GPUS(1));
        driver->n_resources = lack == GPU;
        rig_submit(rig, driver);
    }

    tries = 0;
    rig_report(rig, worker.link,
               EXPECT(rig, worker.link, LAUNCH_EXECUTOR)->launch_executor->process,
               FS__PROCESS_STATE__PROCESS_EXITED, 0);
    rig_submit(rig, SMALL_DRIVER());
    rig_report(rig, worker.link, EXPECT(rig, worker.link, LAUNCH_DRIVER)->launch_driver->process,
               FS__PROCESS_STATE__PROCESS_EXITED, 0);
    assert_true(tries > 0);
    return tries;
}

TEST(an_event_costs_the_same_however_many_drivers_wait)
{
    for (enum lack lack = CORES; lack <= GPU; lack++) {
        assert_int_equal(count_tries(10, lack, false), count_tries(500, lack, false));
        assert_int_equal(count_tries(10, lack, true), count_tries(500, lack, true));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_costs_the_same_however_many_drivers_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

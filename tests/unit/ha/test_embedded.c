/* The embedded store's database and its election by file locks, in a temporary folder. */
#include <ftw.h>
#include <stdio.h>

#include "ha/embedded/database.h"
#include "ha/embedded/embedded.h"
#include "observer.h"

struct master {
    struct persistence_engine *engine;
    struct observer seen;
};

struct rig {
    struct loop *loop;
    struct settings settings;
    char *database_path;
    struct master masters[2];
};

static int set_up(void **state)
{
    struct rig *rig = *state = g_new0(struct rig, 1);
    rig->loop = loop_new(NULL);
    rig->settings.recovery_directory = g_dir_make_tmp("firesteel-XXXXXX", NULL);
    rig->database_path = g_strconcat(rig->settings.recovery_directory, "/firesteel/store.db", NULL);
    return 0;
}

static void stop(struct master *master)
{
    if (master->engine)
        master->engine->free(master->engine);
    master->engine = NULL;
}

static int remove_file(const char *path, const struct stat *stat G_GNUC_UNUSED,
                       int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    stop(&rig->masters[0]);
    stop(&rig->masters[1]);
    int result = nftw(rig->settings.recovery_directory, remove_file, 4, FTW_DEPTH | FTW_PHYS);
    g_free(rig->settings.recovery_directory);
    g_free(rig->database_path);
    loop_free(rig->loop);
    g_free(rig);
    return result;
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static struct master *start(struct rig *rig, unsigned index)
{
    struct master *master = &rig->masters[index];
    master->engine = embedded_open(rig->loop, &rig->settings,
                                   PB(Candidate, .process_id = index + 1, .address = "m:7077"),
                                   observe(&master->seen), NULL);
    assert_non_null(master->engine);
    return master;
}

static void await(struct rig *rig, struct master *master, const char *events)
{
    int64_t deadline_ms = clock_now().steady_ms + 30000;
    while (strlen(master->seen.events) < strlen(events) && clock_now().steady_ms < deadline_ms)
        event_base_loop(loop_base(rig->loop), EVLOOP_ONCE);
    assert_events(master, events);
}

static void request(struct master *master, enum store_request_kind kind, const char *records)
{
    GQueue requests = G_QUEUE_INIT;
    store_request_add(&requests,
                      (struct store_request){.kind = kind, .records = parse_records(records)});
    master->engine->submit(master->engine, &requests);
}

static void a_standby_takes_over_with_what_the_leader_committed(void **state)
{
    struct rig *rig = *state;
    struct master *first = start(rig, 0);
    struct master *second = start(rig, 1);
    await(rig, first, "elected");
    request(first, STORE_COMMIT, "apps/a=1 apps/b=1");
    await(rig, first, "committed");
    request(first, STORE_COMMIT, "apps/a=2 apps/b apps/never-stored");
    await(rig, first, "committed");
    assert_int_equal(first->seen.candidates, 2);
    assert_events(second, "");

    stop(first);
    await(rig, second, "elected");
    assert_string_equal(second->seen.loaded, "apps/a=2");
    assert_int_equal(second->seen.epoch.store, first->seen.epoch.store);
    assert_int_equal(second->seen.epoch.counter, first->seen.epoch.counter + 1);
}

static void the_lead_passes_on_when_a_leader_steps_down_or_leaves(void **state)
{
    struct rig *rig = *state;
    struct master *first = start(rig, 0);
    struct master *second = start(rig, 1);
    await(rig, first, "elected");
    request(first, STORE_STEP_DOWN, "");
    await(rig, second, "elected");
    assert_events(first, "deposed");
    second->engine->leave(second->engine);
    await(rig, first, "elected");
    assert_events(second, "deposed left");
}

static void a_commit_of_an_earlier_epoch_is_fenced_out(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start(rig, 0);
    await(rig, leader, "elected");
    g_autoptr(Database) other = database_open(rig->database_path, true, NULL);
    assert_true(database_claim(other, PB(Epoch, .store = 1), NULL));
    request(leader, STORE_COMMIT, "apps/a=1");
    await(rig, leader, "deposed elected");
    assert_string_equal(leader->seen.loaded, "");
}

static void a_commit_to_a_deleted_file_is_not_reported(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start(rig, 0);
    await(rig, leader, "elected");
    assert_int_equal(remove(rig->database_path), 0);
    request(leader, STORE_COMMIT, "apps/a=1");
    await(rig, leader, "deposed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_standby_takes_over_with_what_the_leader_committed),
        RIG_TEST(the_lead_passes_on_when_a_leader_steps_down_or_leaves),
        RIG_TEST(a_commit_of_an_earlier_epoch_is_fenced_out),
        RIG_TEST(a_commit_to_a_deleted_file_is_not_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

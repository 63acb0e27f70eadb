#include "master/pages/listing.h"

#include "tests/unit/unit.h"

static Fs__MasterStateResponse *copy_state(void *snapshot,
                                           const Fs__RequestMasterState *scope G_GNUC_UNUSED)
{
    return pb_copy(snapshot);
}

/* How many rows of @snapshot the web page lists for this filter and phase. */
static json_int_t count_rows(Fs__MasterStateResponse *snapshot, const char *filter,
                             const char *phase)
{
    g_autoptr(Loop) loop = loop_new(NULL);
    const struct master_site site = {.snapshot = copy_state, .context = snapshot};
    struct row_cache *cache = row_cache_new(loop, &site, FS__LISTS__LISTS_ALL);
    g_autoptr(json_t) listing =
        listing_json(row_cache_rows(cache), &(struct query){filter, phase, "", 0, 10});
    row_cache_free(cache);
    return json_integer_value(json_object_get(listing, "total"));
}

TEST(test_a_dead_worker_that_is_drained_is_found_by_either_word)
{
    Fs__WorkerSummary *workers[] = {
        PB(WorkerSummary, .drained = true),
        PB(WorkerSummary, .state = FS__WORKER_STATE__WORKER_DEAD),
        PB(WorkerSummary, .state = FS__WORKER_STATE__WORKER_DEAD, .drained = true),
    };
    Fs__MasterStateResponse *snapshot = PB(MasterStateResponse, .n_workers = 3, .workers = workers);
    assert_int_equal(count_rows(snapshot, "drained", ""), 2);
    assert_int_equal(count_rows(snapshot, "dead", "ended"), 2);
    assert_int_equal(count_rows(snapshot, "dead drained", ""), 1);
}

TEST(test_an_unknown_driver_is_listed_as_waiting)
{
    Fs__DriverSummary *drivers[] = {
        PB(DriverSummary, .state = FS__DRIVER_STATE__DRIVER_RUNNING, .worker_id = "w"),
        PB(DriverSummary, .state = FS__DRIVER_STATE__DRIVER_UNKNOWN, .worker_id = "w"),
    };
    Fs__MasterStateResponse *snapshot =
        PB(MasterStateResponse, .n_active_drivers = 2, .active_drivers = drivers);
    assert_int_equal(count_rows(snapshot, "", "running"), 1);
    assert_int_equal(count_rows(snapshot, "unknown", "waiting"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_dead_worker_that_is_drained_is_found_by_either_word),
        cmocka_unit_test(test_an_unknown_driver_is_listed_as_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

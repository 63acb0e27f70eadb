#include "world/shape.h"

#include <inttypes.h>

static void draw_timeouts(struct settings *settings, struct dice *dice)
{
    settings->session_timeout_ms = DICE_PICK(dice, 400, 1000, 2000, 6000);
    settings->worker_timeout_ms = DICE_PICK(dice, 4000, 4000, 12000, 60000);
    settings->recovery_timeout_ms = settings->worker_timeout_ms * DICE_PICK(dice, 1, 1, 2);
    settings->recovery_grace_ms = DICE_PICK(dice, 0, 20, 500, 500);
    settings->dead_worker_persistence = DICE_PICK(dice, 0, 1, 15);
}

static void draw_policies(struct settings *settings, struct dice *dice)
{
    settings->spread_out_apps = dice_one_in(dice, 2);
    settings->spread_out_drivers = dice_one_in(dice, 2);
    settings->worker_policy = dice_between(dice, POLICY_CORES_FREE_DESC, POLICY_WORKER_ID);
    settings->max_executor_retries = DICE_PICK(dice, -1, 1, 2, 10);
    settings->decommission_enabled = true;
    if (dice_one_in(dice, 8))
        settings->default_cores = dice_between(dice, 2, 6);
    if (dice_one_in(dice, 8))
        settings->max_drivers = dice_between(dice, 1, 2);
}

static char *list_masters(unsigned count)
{
    GString *url = g_string_new("spark://");
    for (unsigned i = 1; i <= count; i++)
        g_string_append_printf(url, "%sm%u:%d", i > 1 ? "," : "", i, MASTER_PORT);
    return g_string_free(url, FALSE);
}

void shape_draw(struct shape *shape, struct dice *dice)
{
    *shape = (struct shape){.master_settings = settings_new(DAEMON_MASTER),
                            .worker_settings = settings_new(DAEMON_WORKER)};
    shape->masters = DICE_PICK(dice, 1, 2, 2, 2, 3, 3, 3, 5);
    shape->spark_workers = DICE_PICK(dice, 0, 0, 0, 1, 2);
    shape->native_workers = dice_between(dice, shape->spark_workers ? 0 : 1, 2);
    if (dice_one_in(dice, 50)) {
        shape->native_workers = dice_between(dice, 24, 44);
        shape->spark_workers *= 4;
    }
    shape->has_nat = dice_one_in(dice, 4);
    shape->step_ms = DICE_PICK(dice, 0, 0, 1, 4);
    shape->native_clients = dice_between(dice, 1, 3);
    shape->spark_drivers = dice_between(dice, 0, 2);
    shape->has_gpus = dice_one_in(dice, 3);
    shape->batch_size = DICE_PICK(dice, 1, 400, 256 << 10);
    shape->cache_from = DICE_PICK(dice, 0, 2, 100);
    shape->stride = DICE_PICK(dice, 1, 10, 256);
    shape->stride_ms = DICE_PICK(dice, 1, 1, 10);
    shape->has_short_history = dice_one_in(dice, 5);
    shape->has_foreign_records = dice_one_in(dice, 10);
    shape->latency_ms = DICE_PICK(dice, 1, 3, 20);

    struct settings *master = shape->master_settings;
    master->recovery_mode = RECOVERY_ZOOKEEPER;
    draw_timeouts(master, dice);
    draw_policies(master, dice);
    /* With the shortest timeout, minutes of heartbeats would take too long to simulate. */
    shape->has_long_lives = master->worker_timeout_ms > 4000 && dice_one_in(dice, 6);
    master->retained_apps = master->retained_drivers =
        shape->has_short_history ? dice_between(dice, 1, 3) : INT32_MAX;
    shape->keepalive_ms = master->worker_timeout_ms / 6;
    shape->tcp_timeout_ms = master->worker_timeout_ms / 2;
    shape->retransmission_ms = master->worker_timeout_ms * 4;
    shape->spark_retry_ms = master->worker_timeout_ms / 3;

    struct settings *worker = shape->worker_settings;
    worker->worker_timeout_ms = master->worker_timeout_ms;
    worker->decommission_enabled = true;
    worker->master_url = list_masters(shape->masters);
}

void shape_clear(struct shape *shape)
{
    settings_free(shape->worker_settings);
    settings_free(shape->master_settings);
}

char *shape_describe(const struct shape *shape)
{
    const struct settings *master = shape->master_settings;
    return g_strdup_printf(
        "session timeout %" PRId64 " ms, worker timeout %" PRId64 " ms, latency %" PRId64
        " ms, batches of %zu bytes, cache from %zu records, "
        "stride of %u, history of %" PRId64 ", steps of %" PRId64 " ms, %" PRId64 " retries",
        master->session_timeout_ms, master->worker_timeout_ms, shape->latency_ms, shape->batch_size,
        shape->cache_from, shape->stride, master->retained_apps, shape->step_ms,
        master->max_executor_retries);
}

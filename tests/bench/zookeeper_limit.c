/* Measures ZooKeeper without a master. `bench_zookeeper URL MULTIS RECORDS SIZE` sends MULTIS
 * multis, one at a time, that each create RECORDS znodes of SIZE bytes, and then removes them. It
 * prints the creates per second, and the median and 99th percentile of a multi's seconds. */
#include <stdio.h>

#include "base/collections.h"
#include "ha/zookeeper/session.h"

struct probe {
    struct loop *loop;
    struct zk_session *session;
    bool ready; /* connected, and no call is in flight */
};

static void on_session_event(void *probe, enum session_event event,
                             int64_t timeout_ms G_GNUC_UNUSED)
{
    ((struct probe *)probe)->ready |= event == SESSION_CONNECTED;
}

static void on_reply(void *probe, struct zk_call *call, const struct zk_reply *reply)
{
    if (reply->result != RESULT_OK)
        g_error("a multi failed: %s", zk_result_text(reply->result));
    ((struct probe *)probe)->ready = true;
    zk_call_free(call);
}

static void wait_until_ready(struct probe *probe)
{
    while (!probe->ready)
        event_base_loop(loop_base(probe->loop), EVLOOP_ONCE);
}

/* Returns its seconds. Deletes if @value is NULL. */
static double time_multi(struct probe *probe, int64_t first, int64_t count, GBytes *value)
{
    struct zk_call call = {.kind = CALL_MULTI, .ops = zk_ops_new()};
    for (int64_t n = first; n < first + count; n++)
        zk_ops_add(call.ops, value ? OP_CREATE : OP_DELETE,
                   g_strdup_printf("/limit-%" G_GINT64_FORMAT, n), ANY_VERSION, value);
    GQueue calls = G_QUEUE_INIT;
    g_queue_push_tail(&calls, g_memdup2(&call, sizeof call));
    int64_t start_us = g_get_monotonic_time();
    probe->ready = false;
    zk_session_call(probe->session, &calls);
    wait_until_ready(probe);
    return (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("Usage: bench_zookeeper URL MULTIS RECORDS SIZE\n", stderr);
        return EXIT_FAILURE;
    }
    int64_t multis = g_ascii_strtoll(argv[2], NULL, 10);
    int64_t records = g_ascii_strtoll(argv[3], NULL, 10);
    size_t size = g_ascii_strtoull(argv[4], NULL, 10);
    g_autoptr(GBytes) value = g_bytes_new_take(g_malloc0(size), size);
    g_autoptr(Settings) settings = settings_new(DAEMON_MASTER);
    settings->zookeeper_url = g_strdup(argv[1]);
    g_autoptr(Loop) loop = loop_new(NULL);
    struct probe probe = {.loop = loop};
    probe.session = zk_session_new(
        loop, settings, (struct zk_session_observer){on_session_event, on_reply, &probe});
    wait_until_ready(&probe);

    g_autofree double *times_s = g_new0(double, multis);
    double total_s = 0;
    for (int64_t i = 0; i < multis; i++)
        total_s += times_s[i] = time_multi(&probe, i * records, records, value);
    for (int64_t i = 0; i < multis; i++)
        time_multi(&probe, i * records, records, NULL);
    zk_session_free(probe.session);

    qsort(times_s, multis, sizeof *times_s, compare_times);
    printf("%f %f %f\n", (double)(multis * records) / total_s, times_s[multis / 2],
           times_s[multis * 99 / 100]);
    return EXIT_SUCCESS;
}

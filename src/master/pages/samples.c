#include "master/pages/samples.h"

#include "base/collections.h"

enum {
    PERIOD_S = 2,
    SAMPLES_KEPT = 15 * 60 / PERIOD_S
};

struct sample {
    int64_t at_ms;
    int64_t elected_ms;
    uint64_t epoch;
    double cores; /* the share in use */
    double memory;
};

struct samples {
    const struct master_site *site;
    struct event *tick;
    GQueue kept;
};

static double share(int64_t used, int64_t all)
{
    return all > 0 ? (double)used / (double)all : 0;
}

static void take_sample(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct samples *samples = context;
    g_autoptr(Fs__MasterStateResponse) state = site_brief(samples->site);
    if (state->state != FS__MASTER_STATE__MASTER_ALIVE)
        return;
    struct sample sample = {
        .at_ms = clock_now().wall_ms,
        .elected_ms = state->elected_ms,
        .epoch = state->epoch->counter,
        .cores = share(state->totals->cores_used, state->totals->cores),
        .memory = share(state->totals->memory_used_mb, state->totals->memory_mb),
    };
    g_queue_push_tail(&samples->kept, g_memdup2(&sample, sizeof sample));
    if (samples->kept.length > SAMPLES_KEPT)
        g_free(g_queue_pop_head(&samples->kept));
}

json_t *samples_json(const struct samples *samples, int64_t since_ms)
{
    json_t *list = json_array();
    FOR_EACH (struct sample, sample, &samples->kept) {
        if (sample->at_ms <= since_ms)
            continue;
        json_array_append_new(
            list, json_pack("{sI sI sI sf sf}", "at_ms", (json_int_t)sample->at_ms, "elected_ms",
                            (json_int_t)sample->elected_ms, "epoch", (json_int_t)sample->epoch,
                            "cores", sample->cores, "memory", sample->memory));
    }
    return list;
}

struct samples *samples_new(struct loop *loop, const struct master_site *site)
{
    struct samples *samples = g_new(struct samples, 1);
    *samples = (struct samples){
        .site = site,
        .tick = event_new(loop_base(loop), -1, EV_PERSIST, take_sample, samples),
    };
    event_add(samples->tick, &(struct timeval){.tv_sec = PERIOD_S});
    return samples;
}

void samples_free(struct samples *samples)
{
    event_free(samples->tick);
    g_queue_clear_full(&samples->kept, g_free);
    g_free(samples);
}

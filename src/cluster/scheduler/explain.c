#include "cluster/scheduler/explain.h"

#include <inttypes.h>

#include "cluster/scheduler/fit.h"
#include "cluster/scheduler/queue_reasons.h"
#include "cluster/scheduler/turn.h"

#define RECOVERING "the leader is still recovering"

/* A reason why a need does not fit, and the workers of which it is true. */
struct obstacle {
    enum limit limit;
    const char *resource;
    bool permanent; /* it would be true even if they ran nothing */
    unsigned workers;
    int64_t most; /* the most cores or memory that one of them has; 1 if one has the resource */
    const struct worker *first;
};

struct findings {
    GArray *obstacles;
    unsigned unknown;     /* workers that we do not hear */
    unsigned unavailable; /* others that take no work */
    unsigned claimed;     /* workers that would have room, if none were claimed */
    bool could_fit;       /* on some worker, if that ran nothing and took work */
    int64_t cores;
    int64_t drivers_cores;
};

static const char *plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

static void append_cores(GString *text, int64_t cores)
{
    g_string_append_printf(text, "%" PRId64 " %s", cores, plural(cores, "core", "cores"));
}

static void append_memory(GString *text, int64_t memory_mb)
{
    bool whole = memory_mb > 0 && memory_mb % 1024 == 0;
    g_string_append_printf(text, "%" PRId64 " %s", whole ? memory_mb / 1024 : memory_mb,
                           whole ? "GiB" : "MiB");
}

/* ---- Looking at each worker ---- */

static void count_obstacle(GArray *obstacles, struct obstacle new)
{
    for (unsigned i = 0; i < obstacles->len; i++) {
        struct obstacle *known = &g_array_index(obstacles, struct obstacle, i);
        if (known->limit == new.limit && known->resource == new.resource &&
            known->permanent == new.permanent) {
            known->workers++;
            known->most = MAX(known->most, new.most);
            return;
        }
    }
    g_array_append_val(obstacles, new);
}

static bool could_ever_fit(const struct worker *worker, const struct need *need)
{
    struct room room = room_when_idle(worker, need);
    return room.processes > 0 || room.limit == LIMIT_PROBLEM;
}

static void examine(struct findings *findings, const struct worker *worker, const struct need *need)
{
    struct room room = room_when_idle(worker, need);
    bool permanent = room.processes == 0;
    findings->could_fit |= could_ever_fit(worker, need);
    if (!worker_takes_work(worker)) {
        if (worker_state(worker) == FS__WORKER_STATE__WORKER_UNKNOWN)
            findings->unknown++;
        else
            findings->unavailable++;
        return;
    }
    const Fs__Allocation *all = worker->description->capacity;
    findings->cores += all->cores;
    FOR_EACH (struct booking, booking, &worker->bookings)
        findings->drivers_cores += booking->driver ? booking->process->allocation->cores : 0;

    if (!permanent)
        room = room_for_claim(worker, need);
    if (room.processes > 0 && !can_launch(worker, need)) {
        findings->claimed++;
        return;
    }
    int64_t most = permanent ? all->cores : worker->free_cores;
    if (room.limit == LIMIT_MEMORY)
        most = permanent ? all->memory_mb : worker->free_memory_mb;
    else if (room.limit == LIMIT_RESOURCE)
        most = allocation_find(all, room.resource) != NULL;
    count_obstacle(findings->obstacles, (struct obstacle){room.limit, room.resource, permanent, 1,
                                                          MAX(most, 0), worker});
}

/* ---- Putting it into words ---- */

static void append_need(GString *text, const struct need *need)
{
    g_string_append(text, "needs ");
    append_cores(text, need->cores);
    g_string_append(text, need->n_resources > 0 ? ", " : " and ");
    append_memory(text, need->memory_mb);
    g_string_append(text, " of memory");
    for (size_t i = 0; i < need->n_resources; i++) {
        g_string_append_printf(text, "%s%d %s", i + 1 < need->n_resources ? ", " : " and ",
                               need->resources[i]->amount, need->resources[i]->name);
    }
}

static void append_obstacle(GString *text, const struct obstacle *obstacle, const struct need *need)
{
    const char *have = plural(obstacle->workers, "has", "have");
    const char *extent = obstacle->permanent ? " in all" : " free";
    switch (obstacle->limit) {
    case LIMIT_PROBLEM:
        g_string_append_printf(text, "cannot launch it (%s: %s)", obstacle->first->description->id,
                               obstacle->first->description->problem);
        break;
    case LIMIT_KIND:
        g_string_append(text, need->spark ? "cannot run it (no Spark, or another version)"
                                          : "cannot run it (stock Spark runs only JVMs)");
        break;
    case LIMIT_RELEASE: {
        g_autofree char *release = release_describe(need->release);
        g_string_append_printf(text, "%s no %s", have, release);
        break;
    }
    case LIMIT_EXCLUDED:
        g_string_append_printf(text, "%s left out for a while, since it has just failed there",
                               plural(obstacle->workers, "is", "are"));
        break;
    case LIMIT_SECRET:
        g_string_append_printf(text, "%s the secret that its driver has",
                               plural(obstacle->workers, "lacks", "lack"));
        break;
    case LIMIT_CORES:
    case LIMIT_MEMORY:
        g_string_append_printf(text, "%s %s", have, obstacle->most > 0 ? "at most " : "no ");
        if (obstacle->most == 0)
            g_string_append(text, obstacle->limit == LIMIT_CORES ? "core" : "memory");
        else
            (obstacle->limit == LIMIT_CORES ? append_cores : append_memory)(text, obstacle->most);
        g_string_append(text, extent);
        break;
    case LIMIT_RESOURCE:
        if (obstacle->most == 0)
            g_string_append_printf(text, "%s no %s", have, obstacle->resource);
        else
            g_string_append_printf(text, "%s too few %s%s", have, obstacle->resource, extent);
        break;
    case LIMIT_BOOKINGS:
        g_string_append(text, "must first see other processes start or end");
        break;
    }
}

/* Starts a clause such as "; 3 workers " or ", 1 ". */
static void append_workers(GString *text, unsigned workers, bool first)
{
    g_string_append_printf(text, "%s%u %s", first ? "; " : ", ", workers,
                           first ? plural(workers, "worker ", "workers ") : "");
}

/* Names the app that holds the most cores. @waiter is the app that waits, or NULL for a driver. */
static void append_holder(GString *text, const struct cluster *cluster, const struct app *waiter)
{
    const struct app *holder = NULL;
    FOR_EACH (struct app, app, &cluster->apps) {
        if (app != waiter && app->cores > (holder ? holder->cores : 0))
            holder = app;
    }
    if (!holder)
        return;
    bool ahead =
        waiter && !cluster->queues->file && holder->record->sequence < waiter->record->sequence;
    g_string_append_printf(text, "; %s%s holds ", holder->record->id, ahead ? " ahead of it" : "");
    append_cores(text, holder->cores);
    if (app_max_cores(holder) == INT32_MAX && app_demand(holder, 0)->profile->target == INT32_MAX)
        g_string_append(text, " and has no spark.cores.max");
}

static void append_reasons(GString *text, const struct cluster *cluster, const struct need *need,
                           const struct app *waiter)
{
    g_autoptr(GArray) obstacles = g_array_new(FALSE, FALSE, sizeof(struct obstacle));
    struct findings findings = {.obstacles = obstacles};
    FOR_EACH (struct worker, worker, &cluster->workers) {
        if (!worker->dead)
            examine(&findings, worker, need);
    }
    bool contended = false;
    for (unsigned i = 0; i < obstacles->len; i++) {
        const struct obstacle *obstacle = &g_array_index(obstacles, struct obstacle, i);
        append_workers(text, obstacle->workers, i == 0);
        append_obstacle(text, obstacle, need);
        contended |= !obstacle->permanent;
    }
    unsigned clauses = obstacles->len;
    if (findings.claimed > 0) {
        append_workers(text, findings.claimed, clauses++ == 0);
        g_string_append_printf(text, "%s held for work that waits under its fair share",
                               plural(findings.claimed, "is", "are"));
    }
    if (findings.unavailable > 0) {
        append_workers(text, findings.unavailable, clauses++ == 0);
        g_string_append_printf(text, "%s drained, decommissioned or not ready",
                               plural(findings.unavailable, "is", "are"));
    }
    if (findings.unknown > 0) {
        append_workers(text, findings.unknown, clauses++ == 0);
        g_string_append_printf(text, "%s UNKNOWN (not answering)",
                               plural(findings.unknown, "is", "are"));
    }

    if (clauses == 0)
        g_string_append(text, "; no worker is registered");
    else if (!findings.could_fit)
        g_string_append(text, "; it can never fit on these workers");
    else if (contended && findings.drivers_cores >= findings.cores)
        g_string_append(text, "; drivers hold every core, so none is left for executors (see "
                              "spark.deploy.maxDrivers)");
    else if (contended)
        append_holder(text, cluster, waiter);
}

static bool fits_nowhere(const struct cluster *cluster, const struct need *need)
{
    FOR_EACH (struct worker, worker, &cluster->workers) {
        if (!worker->dead && could_ever_fit(worker, need))
            return false;
    }
    return true;
}

static void append_why(GString *text, const struct waiter *waiter, const struct need *need,
                       const struct app *app)
{
    if (!append_cap(text, waiter) || fits_nowhere(waiter->job->cluster, need))
        append_reasons(text, waiter->job->cluster, need, app);
    append_share(text, waiter);
}

static char *explain_placed_driver(const struct driver *driver)
{
    const struct worker *worker = driver->booking->worker;
    if (worker->dead)
        return g_strdup_printf(
            "worker %s timed out before it confirmed the launch, and only it can "
            "say whether the driver has started",
            worker->description->id);
    if (driver->launch_unconfirmed && worker_state(worker) == FS__WORKER_STATE__WORKER_UNKNOWN)
        return g_strdup_printf("worker %s is not answering, and has not confirmed the launch",
                               worker->description->id);
    return NULL;
}

char *explain_driver(const struct driver *driver)
{
    const struct cluster *cluster = driver->cluster;
    if (driver->booking)
        return explain_placed_driver(driver);
    if (cluster->state != FS__MASTER_STATE__MASTER_ALIVE)
        return g_strdup(RECOVERING);
    if (drivers_are_at_their_limit(cluster))
        return g_strdup_printf("spark.deploy.maxDrivers is %" PRId64 ", and as many drivers run",
                               cluster->settings->max_drivers);
    struct need need = driver_need(driver);
    GString *text = g_string_new(NULL);
    append_need(text, &need);
    append_why(text, &driver->waiter, &need, NULL);
    return g_string_free(text, FALSE);
}

/* Whether its targets and its limit on cores leave room for another executor. */
static bool wants_more(const struct app *app)
{
    FOR_EACH_VALUE (struct demand, demand, app->demands) {
        if (demand_executor_request(demand).slots > 0)
            return true;
    }
    return false;
}

/* For an app that would take no executor now, even if there were room. */
static char *explain_no_request(const struct app *app)
{
    if (app->executors.length > 0)
        return NULL;
    FOR_EACH_VALUE (struct demand, demand, app->demands) {
        struct executor_request request = demand_executor_request(demand);
        if (request.executors > 0) {
            return g_strdup_printf(
                "it can never fit: an executor needs %d cores, and %s is %" PRId64,
                request.slot.cores,
                app->record->description->max_cores ? "spark.cores.max"
                                                    : "spark.deploy.defaultCores",
                app_max_cores(app));
        }
    }
    return g_strdup("it asks for no executors at present");
}

char *explain_app(const struct app *app)
{
    const struct cluster *cluster = app->peer.cluster;
    if (app->peer.link == NO_LINK)
        return g_strdup("its driver is not connected to the leader");
    if (!wants_more(app))
        return explain_no_request(app);
    if (cluster->state != FS__MASTER_STATE__MASTER_ALIVE)
        return g_strdup(RECOVERING);
    if (timer_is_set(&app->backoff)) {
        return g_strdup_printf(
            "its executors end soon after they start; the next try is in %" PRId64 " ms",
            app->backoff.due_ms - cluster->clock.now_ms);
    }
    GString *text = g_string_new(NULL);
    FOR_EACH_VALUE (struct demand, demand, app->demands) {
        struct executor_request request = demand_executor_request(demand);
        if (request.slots <= 0)
            continue;
        if (text->len > 0 || demand->profile->id != 0)
            g_string_append_printf(text, "%sresource profile %u ", text->len ? "; " : "",
                                   demand->profile->id);
        append_need(text, &request.slot);
        g_string_append(text, " per executor");
        append_why(text, &demand->waiter, &request.slot, app);
    }
    return g_string_free(text, FALSE);
}

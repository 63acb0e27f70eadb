#include "cluster/scheduler/shares.h"

#include "cluster/scheduler/filling.h"
#include "cluster/scheduler/fit.h"
#include "cluster/scheduler/turn.h"
#include "cluster/state/claim.h"

enum {
    MIX_CORRECTIONS = 2 /* more would bring few shares closer */
};

double share_excess(const struct shares *shares, const struct share *share)
{
    return dominant_share(&share->kept, &shares->capacity) -
           dominant_share(&share->fair, &shares->capacity);
}

void share_add_kept(struct share *share, const struct amounts *amounts, double times)
{
    for (; share; share = share->parent)
        amounts_add(&share->kept, amounts, times);
}

struct waiter *share_waiter(const struct share *share, unsigned index)
{
    if (!share->app)
        return index == 0 ? &share->driver->waiter : NULL;
    return index < share->app->demands->len ? share->app->demands->pdata[index] : NULL;
}

/* ---- What there is ---- */

/* An UNKNOWN worker counts, so that a failover changes no share. Of one that is being emptied, only
 * what is booked counts. */
static void add_worker(struct shares *shares, const struct worker *worker)
{
    struct amounts capacity = amounts_of_allocation(shares->queues, worker->description->capacity);
    amounts_add(&shares->capacity, &capacity, 1);
    if (worker->drained || worker->decommissioned || worker->stopping) {
        struct amounts unbooked = free_amounts(shares->queues, worker);
        amounts_add(&shares->capacity, &unbooked, -1);
    } else {
        amounts_raise_to(&shares->largest_worker, &capacity);
    }
    shares->workers++;
}

/* The most that each queue could have, by its caps and those above it. */
static struct amounts *list_limits(const struct shares *shares)
{
    struct amounts *limits = g_new(struct amounts, shares->queues->list->len);
    limits[0] = amounts_unlimited();
    memcpy(limits[0].of, shares->capacity.of, SHARED_AMOUNTS * sizeof *limits[0].of);
    for (unsigned i = 1; i < shares->queues->list->len; i++) {
        const struct queue *queue = shares->of_queues[i].queue;
        limits[i] = limits[queue->parent->index];
        amounts_lower_to(&limits[i], &queue->max);
    }
    return limits;
}

/* ---- What is held and asked for ---- */

static void add_child(struct share *parent, struct share *child)
{
    if (!parent->children)
        parent->children = g_ptr_array_new();
    g_ptr_array_add(parent->children, child);
    child->parent = parent;
}

static void add_booking(const struct shares *shares, struct share *share,
                        const struct booking *booking)
{
    struct amounts size = job_amounts(
        share->job, amounts_of_allocation(shares->queues, booking->process->allocation));
    amounts_add(&share->kept, &size, booking->charge == CHARGE_KEPT);
    amounts_add(&share->demand, &size, booking->driver || booking->counted);
}

static void add_job(struct shares *shares, struct job *job, struct app *app, struct driver *driver)
{
    bool is_applied = shares->queues == shares->cluster->queues;
    const struct queue *leaf =
        is_applied ? job->queue : queue_for(shares->queues, job->choice->queue, job->user);
    struct share *share = &shares->of_queues[shares->queues->list->len + shares->of_jobs->len];
    *share = (struct share){&shares->of_queues[leaf->index], .job = job, .app = app,
                            .driver = driver, .priority = job->priority};
    g_ptr_array_add(shares->of_jobs, share);

    /* Another file may number the resources differently, so then the job's own sum will not do. */
    if (is_applied && job->leaving == 0) {
        share->kept = share->demand = job->used;
    } else if (app) {
        FOR_EACH (struct booking, booking, &app->executors)
            add_booking(shares, share, booking);
    } else if (driver->booking) {
        add_booking(shares, share, driver->booking);
    }
    share->kept.of[AMOUNT_APPS] = job->runs;
    FOR_EACH (struct claim, claim, &job->claims)
        amounts_add(&share->kept, &claim->size, is_applied && !claim->is_hold);
    share_add_kept(share->parent, &share->kept, 1);
}

/* Executors that take all of a worker's free cores are assumed to get an average worker's. */
static void add_ask(const struct shares *shares, struct share *share, const struct ask *ask)
{
    double slots = (double)ask->slots;
    double executors = slots;
    if (ask->one_executor_per_worker) {
        double cores_each = shares->capacity.of[AMOUNT_CORES] / shares->workers;
        slots = fmin(slots, ceil((double)ask->executors * cores_each));
        executors = ceil(slots / cores_each);
    }
    amounts_add(&share->demand, &ask->slot, executors);
    share->demand.of[AMOUNT_CORES] += (slots - executors) * ask->slot.of[AMOUNT_CORES];
}

/* What max.apps and the limits on drivers still allow, as the jobs that wait use it up. */
struct places {
    struct amounts for_drivers;
    int64_t drivers;
    double *apps; /* by queue */
};

/* Returns false if the job could not start. */
static bool take_place(const struct share *share, const struct amounts *slot, struct places *places)
{
    const struct queue *leaf = share->parent->queue;
    bool starts = leaf->counts_apps && (share->driver || app_would_start(share->app));
    for (const struct queue *queue = leaf; starts && queue; queue = queue->parent) {
        if (places->apps[queue->index] < 1)
            return false;
    }
    if (share->driver) {
        struct amounts size = job_amounts(share->job, *slot);
        if (places->drivers <= 0 || !amounts_fit(&size, &places->for_drivers))
            return false;
        places->drivers--;
        places->for_drivers = amounts_left(&places->for_drivers, &size);
    }
    for (const struct queue *queue = leaf; starts && queue; queue = queue->parent)
        places->apps[queue->index]--;
    return true;
}

static bool could_fit(const struct shares *shares, const struct ask *ask,
                      const struct amounts *limit)
{
    return ask->slots > 0 && amounts_fit(&ask->slot, &shares->largest_worker) &&
           amounts_fit(&ask->slot, limit);
}

/* Adds what the job asks for, unless no worker or cap could allow it. */
static void add_asks(const struct shares *shares, struct share *share, const struct amounts *limit,
                     struct places *places)
{
    const struct job *job = share->job;
    if (share->app && job->asks == 1 && shares->queues == job->cluster->queues) {
        if (could_fit(shares, &job->last_ask, limit) &&
            take_place(share, &job->last_ask.slot, places))
            add_ask(shares, share, &job->last_ask);
        return;
    }
    bool has_place = false;
    const struct waiter *waiter;
    for (unsigned i = 0; (waiter = share_waiter(share, i)); i++) {
        struct executor_request request = waiter_request(waiter);
        struct ask ask = ask_of(shares->queues, &request);
        if (!could_fit(shares, &ask, limit))
            continue;
        has_place = has_place || take_place(share, &ask.slot, places);
        if (has_place)
            add_ask(shares, share, &ask);
    }
}

static int compare_priorities(const void *a, const void *b)
{
    return COMPARE((*(struct share *const *)b)->priority, (*(struct share *const *)a)->priority);
}

static void add_jobs(struct shares *shares, const struct amounts *limits)
{
    struct cluster *cluster = shares->cluster;
    FOR_EACH (struct driver, driver, &cluster->drivers)
        add_job(shares, &driver->job, NULL, driver);
    FOR_EACH (struct app, app, &cluster->apps)
        add_job(shares, &app->job, app, NULL);
    g_ptr_array_sort(shares->of_jobs, compare_priorities); /* which is stable */

    g_autofree double *apps = g_new(double, shares->queues->list->len);
    for (unsigned i = 0; i < shares->queues->list->len; i++) {
        const struct share *share = &shares->of_queues[i];
        apps[i] = share->queue->max.of[AMOUNT_APPS] - share->kept.of[AMOUNT_APPS];
    }
    struct places places = {room_for_drivers(cluster, shares->queues, &shares->capacity),
                            cluster->settings->max_drivers - cluster->placed_drivers, apps};
    FOR_EACH_VALUE (struct share, share, shares->of_jobs) {
        add_child(share->parent, share);
        if (share->job->asks > 0)
            add_asks(shares, share, &limits[share->parent - shares->of_queues], &places);
    }
}

/* ---- Dividing it ---- */

/* Whether two neighbours among the children of @parent share with each other. If not, the first
 * gets all that it asks for before the second gets anything. */
static bool share_alike(const struct share *parent, const struct share *a, const struct share *b)
{
    return !a->job || (parent->queue->settings->fair && a->priority == b->priority);
}

/* Sets the fair shares of the children of @parent, and returns their sum. */
static struct amounts divide(const struct shares *shares, const struct share *parent,
                             struct amounts available)
{
    struct share **children = (struct share **)parent->children->pdata;
    unsigned count = parent->children->len;
    struct amounts sum = {0};
    for (unsigned i = 0; i < count; i++) {
        children[i]->fair = children[i]->demand;
        amounts_add(&sum, &children[i]->demand, 1);
    }
    if (amounts_times(&sum, &available) >= 1)
        return sum;

    g_autofree struct filling *fillings = g_new(struct filling, count);
    sum = (struct amounts){0};
    for (unsigned first = 0, end = 0; first < count; first = end) {
        do {
            const struct queue *queue = children[end]->queue;
            fillings[end] = (struct filling){
                .demand = &children[end]->demand,
                .weight = queue ? queue->weight : 1,
                .guarantee = queue && queue->is_guaranteed ? &queue->guarantee : NULL};
        } while (++end < count && share_alike(parent, children[first], children[end]));

        struct amounts left = amounts_left(&available, &sum);
        fill(fillings + first, end - first, &left, &shares->capacity);
        for (unsigned i = first; i < end; i++) {
            children[i]->fair = (struct amounts){0};
            amounts_add(&children[i]->fair, &children[i]->demand, fillings[i].part);
            amounts_add(&sum, &children[i]->fair, 1);
        }
    }
    return sum;
}

static void sum_demands(struct shares *shares, const struct amounts *limits)
{
    for (unsigned i = shares->queues->list->len; i-- > 0;) {
        struct share *share = &shares->of_queues[i];
        if (share->children)
            share->demand = divide(shares, share, limits[i]);
    }
}

/* Queues are compared by their dominant shares, so a queue's children may together have that much
 * of every resource. */
static void divide_shares(struct shares *shares, const struct amounts *limits)
{
    shares->of_queues[0].fair = shares->of_queues[0].demand;
    for (unsigned i = 1; i < shares->queues->list->len; i++) {
        const struct share *share = &shares->of_queues[i];
        if (!share->children)
            continue;
        struct amounts available = {0};
        amounts_add(&available, &shares->capacity, dominant_share(&share->fair, &shares->capacity));
        amounts_lower_to(&available, &limits[i]);
        divide(shares, share, available);
    }
}

static bool is_about(const struct amounts *a, const struct amounts *b)
{
    return amounts_times(a, b) > 0.999 && amounts_times(b, a) > 0.999;
}

/* A queue that gets only part of its demand serves its first jobs, whose mix of resources may be
 * quite another. This gives each demand the mix that has resulted. Returns whether any differs. */
static bool correct_mixes(struct shares *shares, const struct amounts *limits)
{
    bool differs = false;
    for (unsigned i = shares->queues->list->len - 1; i > 0; i--) {
        struct share *share = &shares->of_queues[i];
        if (!share->children)
            continue;
        struct amounts mix = {0};
        FOR_EACH_VALUE (struct share, child, share->children)
            amounts_add(&mix, &child->fair, 1);
        double part = dominant_share(&mix, &shares->capacity);
        if (part == 0 || is_about(&mix, &share->fair))
            continue;
        double times = fmin(dominant_share(&share->demand, &shares->capacity) / part,
                            amounts_times(&mix, &limits[i]));
        share->fair = mix;
        share->demand = (struct amounts){0};
        amounts_add(&share->demand, &mix, times);
        differs = true;
    }
    return differs;
}

struct shares *shares_new(struct cluster *cluster, const struct queues *queues)
{
    unsigned jobs = cluster->apps.length + cluster->drivers.length;
    struct shares *shares = g_new(struct shares, 1);
    *shares = (struct shares){.cluster = cluster,
                              .queues = queues,
                              .of_queues = g_new(struct share, queues->list->len + jobs),
                              .of_jobs = g_ptr_array_sized_new(jobs)};
    FOR_EACH (struct worker, worker, &cluster->workers) {
        if (!worker->dead)
            add_worker(shares, worker);
    }
    FOR_EACH_VALUE (struct queue, queue, queues->list) {
        shares->of_queues[queue->index] = (struct share){.queue = queue};
        if (queue->parent)
            add_child(&shares->of_queues[queue->parent->index], &shares->of_queues[queue->index]);
    }
    g_autofree struct amounts *limits = list_limits(shares);
    add_jobs(shares, limits);
    sum_demands(shares, limits);
    divide_shares(shares, limits);
    for (int round = 0; round < MIX_CORRECTIONS && correct_mixes(shares, limits); round++) {
        shares->of_queues[0].demand = divide(shares, shares->of_queues, limits[0]);
        divide_shares(shares, limits);
    }
    return shares;
}

void shares_free(struct shares *shares)
{
    for (unsigned i = 0; i < shares->queues->list->len; i++)
        g_clear_pointer(&shares->of_queues[i].children, g_ptr_array_unref);
    g_ptr_array_unref(shares->of_jobs);
    g_free(shares->of_queues);
    g_free(shares);
}

#include "cluster/scheduler/shares.h"

#include "cluster/scheduler/filling.h"
#include "cluster/scheduler/fit.h"
#include "cluster/scheduler/turn.h"
#include "cluster/state/claim.h"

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
    if (share->driver)
        return index == 0 ? &share->driver->waiter : NULL;
    return index < share->app->demands->len ? share->app->demands->pdata[index] : NULL;
}

struct waiter *first_that_waits(const struct share *share)
{
    struct waiter *waiter;
    for (unsigned i = 0; (waiter = share_waiter(share, i)) && !waiter->group; i++)
        continue;
    return waiter;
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

/* The most that @share could have, by its caps and those above it. */
static struct amounts limit_of(const struct shares *shares, const struct share *share)
{
    struct amounts limit = amounts_unlimited();
    memcpy(limit.of, shares->capacity.of, SHARED_AMOUNTS * sizeof *limit.of);
    for (; share; share = share->parent)
        amounts_lower_to(&limit, &share->queue->max);
    return limit;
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
    struct share *share = g_new(struct share, 1);
    *share = (struct share){.job = job, .app = app, .driver = driver};
    g_ptr_array_add(shares->of_jobs, share);
    add_child(&shares->of_queues[leaf->index], share);

    share->kept.of[AMOUNT_APPS] = job->runs;
    if (app) {
        FOR_EACH (struct booking, booking, &app->executors)
            add_booking(shares, share, booking);
    } else if (driver->booking) {
        add_booking(shares, share, driver->booking);
    }
    FOR_EACH (struct claim, claim, &job->claims)
        amounts_add(&share->kept, &claim->size, is_applied && !claim->is_hold);
    share_add_kept(share->parent, &share->kept, 1);
}

/* Executors that take all of a worker's free cores are assumed to get an average worker's. */
static struct amounts amounts_asked(const struct shares *shares,
                                    const struct executor_request *request,
                                    const struct amounts *slot)
{
    double slots = (double)request->slots;
    double executors = slots;
    if (request->one_executor_per_worker) {
        double cores_each = shares->capacity.of[AMOUNT_CORES] / shares->workers;
        slots = fmin(slots, ceil((double)request->executors * cores_each));
        executors = ceil(slots / cores_each);
    }
    struct amounts asked = {0};
    amounts_add(&asked, slot, executors);
    asked.of[AMOUNT_CORES] = slots * slot->of[AMOUNT_CORES];
    return asked;
}

/* Adds what the job asks for, unless no worker or cap could ever allow it. @room says how many more
 * jobs and drivers may start. */
static void add_requests(const struct shares *shares, struct share *share,
                         const struct amounts *limit, struct amounts *room)
{
    struct amounts start = {.of[AMOUNT_APPS] = share->app ? app_would_start(share->app) : 1};
    const struct waiter *waiter;
    for (unsigned i = 0; (waiter = share_waiter(share, i)); i++) {
        struct executor_request request = waiter_request(waiter);
        struct amounts slot = amounts_of_need(shares->queues, &request.slot);
        struct amounts needed = job_amounts(share->job, slot);
        amounts_add(&needed, &start, 1);
        if (request.slots <= 0 || !amounts_fit(&slot, &shares->largest_worker) ||
            !amounts_fit(&slot, limit) || !amounts_fit(&needed, room))
            continue;
        struct amounts asked = amounts_asked(shares, &request, &slot);
        amounts_add(&share->demand, &asked, 1);
        *room = amounts_left(room, &needed);
        start.of[AMOUNT_APPS] = 0;
    }
}

static int compare_jobs(const void *a, const void *b)
{
    const struct job *left = (*(struct share *const *)a)->job;
    const struct job *right = (*(struct share *const *)b)->job;
    return compare_ranks(
        &(struct rank){left->choice->priority, 0, !left->is_driver, left->sequence, 0},
        &(struct rank){right->choice->priority, 0, !right->is_driver, right->sequence, 0});
}

static void add_requests_in_leaf(const struct shares *shares, struct share *leaf,
                                 const struct amounts *limit)
{
    struct amounts room = room_for_drivers(shares->cluster, shares->queues, &shares->capacity);
    for (const struct share *above = leaf; above; above = above->parent)
        room.of[AMOUNT_APPS] =
            fmin(room.of[AMOUNT_APPS],
                 fmax(above->queue->max.of[AMOUNT_APPS] - above->kept.of[AMOUNT_APPS], 0));
    g_ptr_array_sort(leaf->children, compare_jobs);
    FOR_EACH_VALUE (struct share, share, leaf->children)
        add_requests(shares, share, limit, &room);
}

/* ---- Dividing it ---- */

/* Whether two neighbours among the children of @parent share with each other. If not, the first
 * gets all that it asks for before the second gets anything. */
static bool share_alike(const struct share *parent, const struct share *a, const struct share *b)
{
    return !a->job ||
           (parent->queue->settings->fair && a->job->choice->priority == b->job->choice->priority);
}

/* Sets the fair shares of the children of @parent, and returns their sum. */
static struct amounts divide(const struct shares *shares, const struct share *parent,
                             struct amounts available)
{
    struct share **children = (struct share **)parent->children->pdata;
    unsigned count = parent->children->len;
    g_autofree struct filling *fillings = g_new(struct filling, count);
    struct amounts sum = {0};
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

static void sum_demands(struct shares *shares)
{
    for (unsigned i = shares->queues->list->len; i-- > 0;) {
        struct share *share = &shares->of_queues[i];
        if (!share->children)
            continue;
        struct amounts limit = limit_of(shares, share);
        if (queue_is_leaf(share->queue))
            add_requests_in_leaf(shares, share, &limit);
        share->demand = divide(shares, share, limit);
    }
}

/* Queues are compared by their dominant shares, so a queue's children may together have that much
 * of every resource. */
static void divide_shares(struct shares *shares)
{
    shares->of_queues[0].fair = shares->of_queues[0].demand;
    for (unsigned i = 1; i < shares->queues->list->len; i++) {
        const struct share *share = &shares->of_queues[i];
        if (!share->children)
            continue;
        struct amounts available = {0};
        struct amounts limit = limit_of(shares, share);
        amounts_add(&available, &shares->capacity, dominant_share(&share->fair, &shares->capacity));
        amounts_lower_to(&available, &limit);
        divide(shares, share, available);
    }
}

struct shares *shares_new(struct cluster *cluster, const struct queues *queues)
{
    struct shares *shares = g_new(struct shares, 1);
    *shares = (struct shares){.cluster = cluster,
                              .queues = queues,
                              .of_queues = g_new0(struct share, queues->list->len),
                              .of_jobs = g_ptr_array_new_with_free_func(g_free)};
    FOR_EACH (struct worker, worker, &cluster->workers) {
        if (!worker->dead)
            add_worker(shares, worker);
    }
    FOR_EACH_VALUE (struct queue, queue, queues->list) {
        shares->of_queues[queue->index].queue = queue;
        if (queue->parent)
            add_child(&shares->of_queues[queue->parent->index], &shares->of_queues[queue->index]);
    }
    FOR_EACH (struct driver, driver, &cluster->drivers)
        add_job(shares, &driver->job, NULL, driver);
    FOR_EACH (struct app, app, &cluster->apps)
        add_job(shares, &app->job, app, NULL);
    sum_demands(shares);
    divide_shares(shares);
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

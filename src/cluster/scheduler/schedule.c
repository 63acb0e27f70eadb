#include "cluster/scheduler/schedule.h"

#include "cluster/state/driver.h"
#include "cluster/state/executor.h"

int compare_offers(const void *a, const void *b, void *cluster)
{
    const struct worker *left = a;
    const struct worker *right = b;
    enum worker_policy policy = ((const struct cluster *)cluster)->settings->worker_policy;

    int order = 0;
    if (policy == POLICY_CORES_FREE_ASC || policy == POLICY_CORES_FREE_DESC)
        order = COMPARE(left->free_cores, right->free_cores);
    else if (policy != POLICY_WORKER_ID)
        order = COMPARE(left->free_memory_mb, right->free_memory_mb);
    if (order == 0)
        order = strcmp(left->description->id, right->description->id);
    return policy == POLICY_CORES_FREE_DESC || policy == POLICY_MEMORY_FREE_DESC ? -order : order;
}

/* What found no room in the last pass can find it only on a worker that has changed since. */
static GSequence *offers_for(const struct cluster *cluster, uint64_t passed_over_in)
{
    bool lately = passed_over_in != 0 && passed_over_in + 1 >= cluster->passes;
    return lately ? cluster->new_offers : cluster->offers;
}

/* ---- Drivers ---- */

static void collect(void *item, void *array)
{
    g_ptr_array_add(array, item);
}

static int compare_ids(const void *a, const void *b)
{
    const struct worker *const *left = a;
    const struct worker *const *right = b;
    return strcmp((*left)->description->id, (*right)->description->id);
}

static void shuffle(GPtrArray *array, GRand *random)
{
    for (int left = (int)array->len; left > 1; left--) {
        int chosen = g_rand_int_range(random, 0, left);
        void *last = array->pdata[left - 1];
        array->pdata[left - 1] = array->pdata[chosen];
        array->pdata[chosen] = last;
    }
}

static GPtrArray *order_for_drivers(struct cluster *cluster)
{
    GPtrArray *workers = g_ptr_array_new();
    g_sequence_foreach(cluster->offers, collect, workers);
    if (cluster->settings->spread_out_drivers)
        shuffle(workers, cluster->random);
    else
        g_ptr_array_sort(workers, compare_ids);
    return workers;
}

static bool any_has_room(GSequence *offers, const struct need *need)
{
    GSequenceIter *offer = g_sequence_get_begin_iter(offers);
    while (!g_sequence_iter_is_end(offer) &&
           booking_room(g_sequence_get(offer), need).processes == 0)
        offer = g_sequence_iter_next(offer);
    return !g_sequence_iter_is_end(offer);
}

bool drivers_are_at_their_limit(const struct cluster *cluster)
{
    int64_t placed = cluster->drivers.length - g_sequence_get_length(cluster->queued_drivers);
    return placed >= cluster->settings->max_drivers;
}

static bool may_place_drivers(const struct cluster *cluster)
{
    return !drivers_are_at_their_limit(cluster) && !g_sequence_is_empty(cluster->offers);
}

static void schedule_drivers(struct cluster *cluster)
{
    g_autoptr(GPtrArray) workers = NULL;
    unsigned cursor = 0;
    GSequenceIter *next = g_sequence_get_begin_iter(cluster->queued_drivers);
    while (!g_sequence_iter_is_end(next) && may_place_drivers(cluster)) {
        struct driver *driver = g_sequence_get(next);
        next = g_sequence_iter_next(next);
        struct need need = driver_need(driver);
        if (!any_has_room(offers_for(cluster, driver->passed_over_in), &need)) {
            driver->passed_over_in = cluster->passes;
            continue;
        }
        if (!workers)
            workers = order_for_drivers(cluster);
        if (!cluster->settings->spread_out_drivers)
            cursor = 0;
        while (booking_room(workers->pdata[cursor % workers->len], &need).processes == 0)
            cursor++;
        driver->passed_over_in = 0;
        launch_driver(driver, workers->pdata[cursor++ % workers->len]);
    }
}

/* ---- Executors ---- */

struct share {
    struct worker *worker;
    int64_t room; /* in steps */
    int64_t steps;
};

/* Walks the offers until the appetite is dealt out: a step each if @spread, else all that each
 * can take. Returns the steps that are left. */
static int64_t deal_first_round(GArray *shares, GSequence *offers,
                                const struct executor_request *appetite, bool spread)
{
    int64_t left = appetite->steps;
    GSequenceIter *offer = g_sequence_get_begin_iter(offers);
    for (; left > 0 && shares->len < appetite->executors && !g_sequence_iter_is_end(offer);
         offer = g_sequence_iter_next(offer)) {
        struct share share = {.worker = g_sequence_get(offer)};
        share.room = booking_room(share.worker, &appetite->step).processes;
        if (share.room == 0)
            continue;
        if (!appetite->fixed_cores)
            share.room = share.worker->free_cores;
        share.steps = spread ? 1 : MIN(share.room, left);
        left -= share.steps;
        g_array_append_val(shares, share);
    }
    return left;
}

/* Deals a step to each share in turn, but many whole rounds at a time. */
static void deal_further_rounds(GArray *shares, int64_t left)
{
    int64_t takers = shares->len;
    while (left > 0 && takers > 0) {
        int64_t rounds = MAX(left / takers, 1);
        takers = 0;
        for (unsigned i = 0; i < shares->len; i++) {
            struct share *share = &g_array_index(shares, struct share, i);
            int64_t steps = MIN(MIN(rounds, left), share->room - share->steps);
            share->steps += steps;
            left -= steps;
            takers += share->steps < share->room;
        }
    }
}

static void serve(const struct cluster *cluster, const struct demand *demand)
{
    struct executor_request appetite = demand_executor_request(demand);
    GSequence *offers = offers_for(cluster, demand->line->passed_over_in);
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    deal_further_rounds(
        shares, deal_first_round(shares, offers, &appetite, cluster->settings->spread_out_apps));

    for (unsigned i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);
        struct need need = appetite.step;
        if (!appetite.fixed_cores)
            need.cores = (int32_t)share->steps;
        for (int64_t n = appetite.fixed_cores ? share->steps : 1;
             n > 0 && booking_room(share->worker, &need).processes > 0; n--)
            launch_executor(demand, share->worker, &need);
    }
    if (demand->line)
        demand->line->passed_over_in = cluster->passes;
}

void schedule(struct cluster *cluster)
{
    cluster->passes++;
    schedule_drivers(cluster);
    const struct demand *demand = NULL;
    while (!g_sequence_is_empty(cluster->offers) && (demand = demand_next(cluster, demand)))
        serve(cluster, demand);

    while (!g_sequence_is_empty(cluster->new_offers)) {
        struct worker *worker = g_sequence_get(g_sequence_get_begin_iter(cluster->new_offers));
        g_clear_pointer(&worker->new_offer, g_sequence_remove);
    }
}

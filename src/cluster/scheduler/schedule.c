#include "cluster/scheduler/schedule.h"

#include "cluster/scheduler/fit.h"
#include "cluster/scheduler/launch.h"

/* A pass through the waiting drivers, or through the waiting apps. */
struct pass {
    struct wait_queues *queues;
    GSequence *offers;
    GSequence *new_offers; /* the only ones that can have room for what has been tried before */
    /* An upper bound on what is free on any one worker in new_offers. */
    struct amounts most_free;
};

static struct pass begin_pass(const struct cluster *cluster, struct wait_queues *queues)
{
    GSequence *new_offers = queues->missed_a_pass ? cluster->offers : cluster->new_offers;
    return (struct pass){queues, cluster->offers, new_offers, most_free(new_offers)};
}

static void *next_waiter(const struct pass *pass, const struct waiter *after)
{
    return g_sequence_is_empty(pass->offers)
               ? NULL
               : wait_queues_next(pass->queues, after, &pass->most_free);
}

static GSequence *offers_to_try(const struct pass *pass, const struct waiter *waiter)
{
    return waiter->queue->tried ? pass->new_offers : pass->offers;
}

static void on_no_room(struct pass *pass, const struct waiter *waiter)
{
    wait_queue_mark_tried(waiter->queue);
    pass->most_free = most_free(pass->new_offers);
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

static GPtrArray *workers_for_drivers(struct cluster *cluster)
{
    GPtrArray *workers = g_ptr_array_new();
    g_sequence_foreach(cluster->offers, collect, workers);
    if (cluster->settings->spread_out_drivers)
        shuffle(workers, cluster->random);
    else
        g_ptr_array_sort(workers, compare_ids);
    return workers;
}

static bool any_can_launch(GSequence *offers, const struct need *need)
{
    GSequenceIter *offer = g_sequence_get_begin_iter(offers);
    while (!g_sequence_iter_is_end(offer) && !can_launch(g_sequence_get(offer), need))
        offer = g_sequence_iter_next(offer);
    return !g_sequence_iter_is_end(offer);
}

bool drivers_are_at_their_limit(const struct cluster *cluster)
{
    int64_t placed = cluster->drivers.length - cluster->waiting_drivers.waiters;
    return placed >= cluster->settings->max_drivers;
}

/* With spark.deploy.spreadOutDrivers, drivers go round the shuffled workers. Without it, each goes
 * to the first worker, in the order of ids, that has room. */
static void launch_waiting_drivers(struct cluster *cluster)
{
    if (drivers_are_at_their_limit(cluster)) {
        cluster->waiting_drivers.missed_a_pass = true;
        return;
    }
    g_autoptr(GPtrArray) workers = NULL;
    unsigned position = 0;
    struct pass pass = begin_pass(cluster, &cluster->waiting_drivers);
    struct driver *driver = next_waiter(&pass, NULL);
    for (; driver && !drivers_are_at_their_limit(cluster);
         driver = next_waiter(&pass, &driver->waiter)) {
        struct need need = driver_need(driver);
        if (!any_can_launch(offers_to_try(&pass, &driver->waiter), &need)) {
            on_no_room(&pass, &driver->waiter);
            continue;
        }
        if (!workers)
            workers = workers_for_drivers(cluster);
        if (!cluster->settings->spread_out_drivers)
            position = 0;
        while (!can_launch(workers->pdata[position % workers->len], &need))
            position++;
        launch_driver(workers->pdata[position++ % workers->len], driver);
    }
    cluster->waiting_drivers.missed_a_pass = driver != NULL;
}

/* ---- Executors ---- */

/* One worker's entry in Spark's assignedCores, counted in slots. A slot is one executor if
 * spark.executor.cores is set, and otherwise one core. */
struct assignment {
    struct worker *worker;
    int64_t free_slots; /* before this assignment */
    int64_t slots;
};

/* Goes through the offers until the request is met. Each worker with room gets one slot if
 * @spread_out, and otherwise all that it can take. Returns how many slots are still to assign. */
static int64_t assign_first_round(GArray *assignments, GSequence *offers,
                                  const struct executor_request *request, bool spread_out)
{
    int64_t left = request->slots;
    GSequenceIter *offer = g_sequence_get_begin_iter(offers);
    for (; left > 0 && assignments->len < request->executors && !g_sequence_iter_is_end(offer);
         offer = g_sequence_iter_next(offer)) {
        struct assignment assignment = {.worker = g_sequence_get(offer)};
        assignment.free_slots = room_now(assignment.worker, &request->slot).processes;
        if (assignment.free_slots == 0)
            continue;
        if (request->one_executor_per_worker)
            assignment.free_slots = assignment.worker->free_cores;
        assignment.slots = spread_out ? 1 : MIN(assignment.free_slots, left);
        left -= assignment.slots;
        g_array_append_val(assignments, assignment);
    }
    return left;
}

/* Gives the same result as Spark's loop, which adds one slot to each worker in turn. But it does
 * many such rounds at once, so that its cost does not grow with the number of cores. */
static void assign_further_rounds(GArray *assignments, int64_t left)
{
    int64_t with_room = assignments->len;
    while (left > 0 && with_room > 0) {
        int64_t rounds = MAX(left / with_room, 1);
        with_room = 0;
        for (unsigned i = 0; i < assignments->len; i++) {
            struct assignment *assignment = &g_array_index(assignments, struct assignment, i);
            int64_t slots = MIN(MIN(rounds, left), assignment->free_slots - assignment->slots);
            assignment->slots += slots;
            left -= slots;
            with_room += assignment->slots < assignment->free_slots;
        }
    }
}

/* Decides how many slots each worker gives. Returns an array of struct assignment. */
static GArray *schedule_executors_on_workers(const struct executor_request *request,
                                             GSequence *offers, bool spread_out)
{
    GArray *assignments = g_array_new(FALSE, FALSE, sizeof(struct assignment));
    assign_further_rounds(assignments,
                          assign_first_round(assignments, offers, request, spread_out));
    return assignments;
}

/* Returns false if the worker took fewer executors than it was assigned. That happens when their
 * launch messages would overfill its link, or their bookings its record. */
static bool allocate_worker_resource_to_executors(const struct demand *demand,
                                                  const struct executor_request *request,
                                                  const struct assignment *assignment)
{
    struct need need = request->slot;
    int64_t executors = assignment->slots;
    if (request->one_executor_per_worker) {
        need.cores = (int32_t)assignment->slots;
        executors = 1;
    }
    for (; executors > 0 && can_launch(assignment->worker, &need); executors--)
        launch_executor(assignment->worker, demand, &need);
    return executors == 0;
}

/* Returns false if a worker took fewer than it was assigned, so that others may take the rest. */
static bool start_executors(const struct demand *demand, GSequence *offers, bool spread_out)
{
    struct executor_request request = demand_executor_request(demand);
    g_autoptr(GArray) assignments = schedule_executors_on_workers(&request, offers, spread_out);
    bool all_launched = true;
    for (unsigned i = 0; i < assignments->len; i++)
        all_launched &= allocate_worker_resource_to_executors(
            demand, &request, &g_array_index(assignments, struct assignment, i));
    return all_launched;
}

static void start_executors_on_workers(struct cluster *cluster)
{
    struct pass pass = begin_pass(cluster, &cluster->waiting_apps);
    for (const struct demand *demand = next_waiter(&pass, NULL); demand;
         demand = next_waiter(&pass, &demand->waiter)) {
        GSequence *offers = offers_to_try(&pass, &demand->waiter);
        while (demand->waiter.queue &&
               !start_executors(demand, offers, cluster->settings->spread_out_apps))
            continue;
        if (demand->waiter.queue)
            on_no_room(&pass, &demand->waiter);
    }
}

static void clear_new_offers(struct cluster *cluster)
{
    while (!g_sequence_is_empty(cluster->new_offers)) {
        struct worker *worker = g_sequence_get(g_sequence_get_begin_iter(cluster->new_offers));
        g_clear_pointer(&worker->new_offer, g_sequence_remove);
    }
}

void schedule(struct cluster *cluster)
{
    if (cluster->state != FS__MASTER_STATE__MASTER_ALIVE || !cluster->needs_scheduling)
        return;
    cluster->scheduling_passes++;
    launch_waiting_drivers(cluster);
    start_executors_on_workers(cluster);
    clear_new_offers(cluster);
    cluster->needs_scheduling = false;
}

#include "cluster/scheduler/schedule.h"

#include "cluster/scheduler/fit.h"
#include "cluster/scheduler/launch.h"
#include "cluster/scheduler/review.h"
#include "cluster/scheduler/turn.h"
#include "cluster/state/claim.h"

/* NULL if none of @offers has room. */
static struct worker *first_with_room(GSequence *offers, const struct need *need)
{
    GSequenceIter *offer = g_sequence_get_begin_iter(offers);
    while (!g_sequence_iter_is_end(offer) && !can_launch(g_sequence_get(offer), need))
        offer = g_sequence_iter_next(offer);
    return g_sequence_iter_is_end(offer) ? NULL : g_sequence_get(offer);
}

/* ---- Drivers ---- */

/* The workers that the drivers of one pass go round. */
struct round {
    GPtrArray *workers; /* NULL until the first driver is launched */
    unsigned position;
};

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

/* With spark.deploy.spreadOutDrivers, drivers go round the shuffled workers. Without it, each goes
 * to the first worker, in the order of ids, that has room. Returns false if none has. */
static bool start_driver(struct driver *driver, const struct need *need, GSequence *offers,
                         struct round *round)
{
    if (!first_with_room(offers, need))
        return false;
    if (!round->workers)
        round->workers = workers_for_drivers(driver->cluster);
    if (!driver->cluster->settings->spread_out_drivers)
        round->position = 0;
    struct worker *worker;
    do
        worker = round->workers->pdata[round->position++ % round->workers->len];
    while (!can_launch(worker, need));
    launch_driver(worker, driver);
    return true;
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
            assignment.free_slots = unclaimed_cores(assignment.worker);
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

/* The worker takes fewer executors than it was assigned if their launch messages would overfill its
 * link, or their bookings its record. */
static void allocate_worker_resource_to_executors(const struct demand *demand,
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
}

/* Returns false if no worker has room. */
static bool start_executors_on_workers(const struct demand *demand,
                                       const struct executor_request *request, GSequence *offers)
{
    g_autoptr(GArray) assignments = schedule_executors_on_workers(
        request, offers, demand->app->peer.cluster->settings->spread_out_apps);
    for (unsigned i = 0; i < assignments->len; i++)
        allocate_worker_resource_to_executors(demand, request,
                                              &g_array_index(assignments, struct assignment, i));
    return assignments->len > 0;
}

/* ---- Claims ---- */

static void serve_claim(struct claim *claim, struct worker *worker)
{
    struct waiter *waiter = claim->waiter;
    struct executor_request request = waiter_request(waiter);
    int64_t cores = (int64_t)claim->size.of[AMOUNT_CORES];
    claim->worker->expired_holds = 0;
    claim_drop(claim);
    if (request.one_executor_per_worker) {
        int64_t allowed = MIN(allowed_request(waiter, true).slots, unclaimed_cores(worker));
        request.slot.cores = (int32_t)MIN(MAX(cores, allowed), request.slots);
    }
    if (waiter->job->is_driver)
        launch_driver(worker, (struct driver *)waiter);
    else
        launch_executor(worker, (struct demand *)waiter, &request.slot);
}

/* A claim is served before any turn: on its own worker, or on another that has room sooner. */
static void serve_claims(struct cluster *cluster)
{
    GSequence *offers = cluster->queues->retries->len > 0 ? cluster->offers : cluster->new_offers;
    struct amounts most = most_free(cluster->queues, offers);
    FOR_EACH (struct claim, claim, &cluster->claims) {
        int32_t cores = (int32_t)claim->size.of[AMOUNT_CORES];
        bool may_fit_elsewhere = amounts_fit(&claim->size, &most);
        if ((claim->worker->free_cores < cores && !may_fit_elsewhere) || !claim->waiter->group)
            continue;
        struct need need = waiter_request(claim->waiter).slot;
        need.cores = cores;
        struct worker *worker = NULL;
        if (claim->worker->offer && room_for_claim(claim->worker, &need).processes > 0)
            worker = claim->worker;
        else if (may_fit_elsewhere)
            worker = first_with_room(offers, &need);
        if (worker && caps_allow_claim(claim)) {
            serve_claim(claim, worker);
            most = most_free(cluster->queues, offers);
        }
    }
}

/* ---- A pass ---- */

static bool take_turn(struct cluster *cluster, const struct turn *turn, struct round *round)
{
    GSequence *offers = turn->on_all_offers ? cluster->offers : cluster->new_offers;
    if (turn->request.slots <= 0)
        return false;
    if (turn->waiter->job->is_driver)
        return start_driver((struct driver *)turn->waiter, &turn->request.slot, offers, round);
    return start_executors_on_workers((struct demand *)turn->waiter, &turn->request, offers);
}

static void take_turns(struct cluster *cluster)
{
    struct bounds bounds = {amounts_unlimited(), most_free(cluster->queues, cluster->new_offers)};
    struct round round = {0};
    struct turn turn;
    while (!g_sequence_is_empty(cluster->offers) && next_turn(cluster, &bounds, &turn)) {
        if (take_turn(cluster, &turn, &round))
            continue;
        if (turn.on_all_offers && turn.waiter->group->tried && turn.request.slots > 0)
            bounds.on_offers = most_free(cluster->queues, cluster->offers);
        bounds.on_new_offers = most_free(cluster->queues, cluster->new_offers);
        waiter_group_set_aside(turn.waiter->group);
    }
    g_clear_pointer(&round.workers, g_ptr_array_unref);
    waiters_put_back(&cluster->waiters);
}

/* Drivers that a limit has held back have not been tried on every worker. */
static void note_room_for_drivers(struct cluster *cluster)
{
    struct amounts room = room_for_drivers(cluster, cluster->queues, &cluster->queues->capacity);
    if (!amounts_fit(&room, &cluster->room_for_drivers))
        queue_set_retry(cluster->queues->root);
    cluster->room_for_drivers = room;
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
    review_if_due(cluster);
    note_room_for_drivers(cluster);
    do {
        if (cluster->claims.length > 0)
            serve_claims(cluster);
        if (cluster->waiters.count > 0)
            take_turns(cluster);
    } while (claims_drop_unwanted(cluster));
    note_room_for_drivers(cluster);
    queues_clear_retries(cluster->queues);
    clear_new_offers(cluster);
    cluster->needs_scheduling = false;
}

#include "tests/unit/cluster/queue_rules.h"

#include "cluster/scheduler/launch.h"
#include "cluster/scheduler/preemption.h"
#include "cluster/scheduler/schedule.h"
#include "cluster/state/claim.h"

#define WRAP(function)                                                 \
    __typeof__(function) real_##function __asm__("__real_" #function); \
    __typeof__(function) wrap_##function __asm__("__wrap_" #function)

#define TOLERANCE 1e-6
#define NOTHING (&(struct vector){0})

static struct rules *current;

struct rules *rules_new(uint32_t seed)
{
    current = g_new(struct rules, 1);
    *current = (struct rules){seed, .owed = string_set_new(), .starved = string_set_new()};
    return current;
}

void rules_free(struct rules *rules)
{
    g_string_free(rules->file, TRUE);
    g_hash_table_unref(rules->owed);
    g_hash_table_unref(rules->starved);
    g_free(rules);
}

/* ---- Adding up ---- */

/* Which processes a sum takes in. */
enum {
    KEPT = 1,
    WARNED = 2,
    CLAIMED = 4, /* by preemption */
    HELD = 8,
    BOOKED = KEPT | WARNED,
};

/* A sum takes in what matches each field that is set. */
struct filter {
    const struct branch *branch;
    const struct queue *queue;
    const struct worker *worker;
    const struct job *job;
    bool drivers;
};

static const struct branch *branch_of(const struct job *job)
{
    return tree_find(&current->tree, job->choice->queue);
}

static const struct job *owner_of(const struct booking *booking)
{
    return booking->app ? &booking->app->job : booking->driver ? &booking->driver->job : NULL;
}

static struct vector size_of(const Fs__Allocation *allocation)
{
    double gpus = allocation->n_resources ? (double)allocation->resources[0]->n_addresses : 0;
    return (struct vector){{allocation->cores, allocation->memory_mb, gpus}};
}

static struct vector from_amounts(const struct amounts *amounts)
{
    return (struct vector){
        {amounts->of[AMOUNT_CORES], amounts->of[AMOUNT_MEMORY], amounts->of[AMOUNT_GPUS]}};
}

static bool matches(struct filter filter, const struct job *job)
{
    if (!job)
        return filter.worker != NULL;
    return (!filter.branch || branch_is_within(branch_of(job), filter.branch)) &&
           (!filter.queue || queue_is_within(job->queue, filter.queue)) &&
           (!filter.job || job == filter.job) && (!filter.drivers || job->is_driver);
}

/* A process that is being killed counts as WARNED on its worker, and not for its queue. */
static struct vector sum(unsigned kinds, struct filter filter)
{
    const struct cluster *cluster = current->cluster;
    struct vector total = {0};
    FOR_EACH (struct worker, worker, &cluster->workers) {
        g_assert(worker); /* for the static analyser */
        if (filter.worker && !g_str_equal(worker->peer.id, filter.worker->peer.id))
            continue;
        FOR_EACH (struct booking, booking, &worker->bookings) {
            struct vector size = size_of(booking->process->allocation);
            bool is_kept = owner_of(booking) && !booking_is_preempted(booking);
            vector_add(&total, &size,
                       kinds & (is_kept ? KEPT : WARNED) && matches(filter, owner_of(booking)));
        }
    }
    FOR_EACH (struct claim, claim, &cluster->claims) {
        struct vector size = from_amounts(&claim->size);
        vector_add(&total, &size,
                   kinds & (claim->is_hold ? HELD : CLAIMED) &&
                       matches(filter, claim->waiter->job) &&
                       (!filter.worker || claim->worker == filter.worker));
    }
    FOR_EACH (struct app, app, &cluster->apps)
        total.of[APPS] += app->next_executor_id > 0 && matches(filter, &app->job);
    FOR_EACH (struct driver, driver, &cluster->drivers)
        total.of[APPS] += driver->booking && matches(filter, &driver->job);
    return total;
}

static bool worker_has_room(const struct worker *worker, unsigned kinds, struct vector size)
{
    struct vector taken = sum(kinds, (struct filter){.worker = worker});
    struct vector capacity = size_of(worker->description->capacity);
    size.of[APPS] = 0;
    return vector_fits(&taken, &size, &capacity);
}

/* With @alone, other jobs' processes are left out. */
static bool caps_allow(const struct job *job, unsigned kinds, const struct vector *size, bool alone)
{
    for (const struct branch *at = branch_of(job); at; at = at->parent) {
        struct vector taken = sum(kinds, (struct filter){at, .job = alone ? job : NULL});
        taken.of[APPS] = sum(0, (struct filter){.branch = at}).of[APPS];
        if (!vector_fits(&taken, size, &at->max))
            return false;
    }
    struct vector drivers = sum(BOOKED, (struct filter){.drivers = true});
    struct vector limit = {.of[GPU] = INFINITY, .of[APPS] = INFINITY};
    vector_add(&limit, &current->capacity, current->drivers_share);
    return !job->is_driver || drivers.of[APPS] == 0 || vector_fits(&drivers, size, &limit);
}

static double dominant(struct vector vector)
{
    return largest_fraction(&vector, &current->capacity);
}

static double excess(const struct share *share, const struct vector *loss)
{
    struct vector kept =
        sum(KEPT | CLAIMED, (struct filter){.queue = share->queue, .job = share->job});
    vector_add(&kept, loss, -1);
    return dominant(kept) - dominant(from_amounts(&share->fair));
}

void rules_fail(const struct rules *rules, char *why)
{
    print_error("%s", rules->file->str);
    FOR_EACH (struct worker, worker, &rules->cluster->workers) {
        struct vector size = size_of(worker->description->capacity);
        print_error("%s has %g/%g/%g\n", worker->peer.id, size.of[0], size.of[1], size.of[2]);
        FOR_EACH (struct booking, booking, &worker->bookings) {
            const struct job *job = owner_of(booking);
            size = size_of(booking->process->allocation);
            print_error("  %g/%g/%g: %s in %s %s\n", size.of[0], size.of[1], size.of[2],
                        job ? job->id : "", job ? job->choice->queue : "",
                        booking->process->preempted_for);
        }
    }
    FOR_EACH (struct claim, claim, &rules->cluster->claims) {
        const double *size = claim->size.of;
        print_error("%s %s %g/%g/%g on %s\n", claim->waiter->job->id,
                    claim->is_hold ? "holds" : "claims", size[0], size[1], size[2],
                    claim->worker->peer.id);
    }
    fail_msg("seed %u: %s", rules->seed, why);
}

/* ---- What waits ---- */

struct want {
    const struct job *job;
    const struct waiter *waiter;
    struct vector size; /* the least that one more process would take */
};

static void add_wants_of_app(GArray *wants, const struct app *app)
{
    FOR_EACH_VALUE (struct demand, demand, app->demands) {
        const Fs__Profile *profile = demand->profile;
        int executors = 0;
        FOR_EACH (struct booking, booking, &app->executors)
            executors +=
                booking->process->profile_id == profile->id && !booking_is_preempted(booking);
        struct want want = {&app->job,
                            &demand->waiter,
                            {{MAX(profile->cores, 1), profile->memory_mb,
                              (double)profile->n_resources, app->next_executor_id == 0}}};
        if (executors < profile->target)
            g_array_append_val(wants, want);
    }
}

static GArray *list_wants(void)
{
    GArray *wants = g_array_new(TRUE, FALSE, sizeof(struct want));
    FOR_EACH (struct app, app, &current->cluster->apps) {
        if (app->peer.link != NO_LINK)
            add_wants_of_app(wants, app);
    }
    FOR_EACH (struct driver, driver, &current->cluster->drivers) {
        const Fs__DriverDescription *asked = driver->record->description;
        struct want want = {
            &driver->job, &driver->waiter, {{asked->cores, asked->memory_mb, 0, 1}}};
        if (!driver->booking)
            g_array_append_val(wants, want);
    }
    return wants;
}

#define FOR_EACH_WANT(want, wants) \
    for (const struct want *want = (void *)(wants)->data; want && want->job; want++)

/* ---- After each step ---- */

static void check_claim(const struct claim *claim, GArray *wants)
{
    const struct job *job = claim->waiter->job;
    const struct want *found = NULL;
    FOR_EACH_WANT (want, wants)
        found = want->waiter == claim->waiter ? want : found;
    RULE(current, found, "%s has a claim, and wants nothing", job->id);
    struct vector size = from_amounts(&claim->size);
    RULE(current, !claim->is_hold || job->is_driver || caps_allow(job, KEPT, &size, true),
         "%s holds a worker for what its cap forbids", job->id);
}

WRAP(schedule);
void wrap_schedule(struct cluster *cluster)
{
    current->cluster = cluster;
    real_schedule(cluster);
    if (!cluster->queues->file || cluster->state != FS__MASTER_STATE__MASTER_ALIVE)
        return;
    g_autoptr(GArray) wants = list_wants();
    FOR_EACH (struct claim, claim, &cluster->claims)
        check_claim(claim, wants);
    FOR_EACH_WANT (want, wants) {
        FOR_EACH (struct worker, worker, &cluster->workers) {
            RULE(current,
                 worker->free_cores < want->size.of[CORES] ||
                     !worker_has_room(worker, BOOKED | CLAIMED | HELD, want->size) ||
                     !caps_allow(want->job, BOOKED | CLAIMED | HELD, &want->size, false),
                 "%s waits, and %s has room", want->job->id, worker->peer.id);
        }
    }
}

/* ---- At each launch ---- */

static void check_launch(const struct job *job, const struct worker *worker, struct vector size)
{
    RULE(current, worker_has_room(worker, BOOKED, size), "%s is overbooked", worker->peer.id);
    RULE(current, caps_allow(job, BOOKED, &size, false), "%s goes over a cap", job->id);
    current->launches++;
    g_hash_table_remove(current->owed, job->id);
    g_hash_table_remove(current->starved, job->id);
}

WRAP(launch_executor);
void wrap_launch_executor(struct worker *worker, const struct demand *demand,
                          const struct need *need)
{
    check_launch(&demand->app->job, worker,
                 (struct vector){{need->cores, need->memory_mb, (double)need->n_resources,
                                  demand->app->next_executor_id == 0}});
    real_launch_executor(worker, demand, need);
}

WRAP(launch_driver);
void wrap_launch_driver(struct worker *worker, struct driver *driver)
{
    const Fs__DriverDescription *asked = driver->record->description;
    check_launch(&driver->job, worker, (struct vector){{asked->cores, asked->memory_mb, 0, 1}});
    real_launch_driver(worker, driver);
}

/* ---- At each preemption ---- */

static const struct share *share_of(const struct shares *shares, const struct job *job)
{
    GPtrArray *neighbours = shares->of_queues[job->queue->index].children;
    FOR_EACH_VALUE (struct share, share, neighbours) {
        if (share->job == job)
            return share;
    }
    g_error("%s has no share", job->id);
}

static bool is_preemptible(const struct branch *branch)
{
    return !branch || (branch->preemptible && is_preemptible(branch->parent));
}

static bool keeps_guarantee(const struct queue *queue, const struct vector *lost,
                            const struct vector *to_lose)
{
    const struct branch *branch = tree_find(&current->tree, queue->settings->name);
    if (queue->settings == queue->parent->settings) /* the leaf for a parent's own work */
        return true;
    struct vector kept = sum(KEPT | CLAIMED, (struct filter){.branch = branch});
    vector_add(&kept, to_lose, -1);
    return largest_fraction(lost, &branch->guarantee) == 0 ||
           largest_fraction(&kept, &branch->guarantee) >= 1;
}

/* When one of a queue's jobs gives way to another, the second may have no use for all of it. */
static bool is_rearranged(const struct plan *plan, const struct queue *queue)
{
    for (unsigned i = 0; i < plan->preemptions->len; i++) {
        const struct preemption *at = &g_array_index(plan->preemptions, struct preemption, i);
        if (queue_is_within(at->claimant->queue, queue) &&
            queue_is_within(owner_of(at->booking)->queue, queue))
            return true;
    }
    return false;
}

static void check_preemption(const struct shares *shares, const struct plan *plan,
                             const struct preemption *preemption)
{
    const struct job *victim = owner_of(preemption->booking);
    const struct job *claimant = preemption->claimant;
    struct vector size = size_of(preemption->booking->process->allocation);
    RULE(current, !victim->is_driver && is_preemptible(branch_of(victim)), "%s may not be taken",
         victim->id);
    RULE(current,
         !worker_has_room(preemption->booking->worker, KEPT | CLAIMED, size) ||
             !caps_allow(victim, KEPT | CLAIMED, &size, false),
         "%s could have kept its executor on %s", victim->id, preemption->booking->worker->peer.id);

    const struct share *share = share_of(shares, victim);
    if (victim->queue == claimant->queue) {
        int order = COMPARE(claimant->choice->priority, victim->choice->priority);
        RULE(current, order > 0 || (order == 0 && branch_of(victim)->fair), "%s overtakes %s",
             claimant->id, victim->id);
    }
    /* An app that gets a smaller executor back loses only cores. */
    if (sum(CLAIMED, (struct filter){.job = victim, .worker = preemption->booking->worker})
            .of[CORES] > 0)
        size = (struct vector){.of[CORES] = 1};
    for (share = share->parent; share->parent; share = share->parent) {
        RULE(current,
             is_rearranged(plan, share->queue) || (excess(share, NOTHING) > -TOLERANCE &&
                                                   keeps_guarantee(share->queue, &size, NOTHING)),
             "queue %s is taken under its share or guarantee", share->queue->settings->name);
    }
    current->preemptions++;
    if (current->demand_is_steady && !g_hash_table_contains(current->owed, claimant->id))
        g_hash_table_insert(current->owed, g_strdup(claimant->id),
                            GSIZE_TO_POINTER(current->cluster->now.steady_ms));
}

/* A review frees its plan as soon as it has carried it out. */
WRAP(plan_free);
void wrap_plan_free(struct plan *plan)
{
    for (unsigned i = 0; i < plan->preemptions->len; i++)
        check_preemption(plan->shares, plan,
                         &g_array_index(plan->preemptions, struct preemption, i));
    real_plan_free(plan);
}

/* ---- Over time ---- */

static void check_ages(const struct rules *rules, GHashTable *since, int64_t ms, const char *what)
{
    GHashTableIter at;
    g_hash_table_iter_init(&at, since);
    for (void *id, *since_ms; g_hash_table_iter_next(&at, &id, &since_ms);)
        RULE(rules, rules->cluster->now.steady_ms - (int64_t)GPOINTER_TO_SIZE(since_ms) < ms,
             "%s %s", (char *)id, what);
}

void check_claimants_were_served(const struct rules *rules, int64_t ms)
{
    check_ages(rules, rules->owed, ms, "has not got what was freed for it");
}

static bool may_preempt(const struct shares *shares, const struct job *claimant,
                        const struct job *victim, const struct vector *size)
{
    const struct share *both = share_of(shares, victim)->parent;
    bool may =
        !victim->is_driver && victim->queue != claimant->queue && is_preemptible(branch_of(victim));
    for (; may && !queue_is_within(claimant->queue, both->queue); both = both->parent)
        may = excess(both, size) > TOLERANCE && excess(both, size) < excess(both, NOTHING) &&
              keeps_guarantee(both->queue, size, size);
    for (const struct share *own = share_of(shares, claimant); may && own != both;
         own = own->parent)
        may = excess(own, NOTHING) < -TOLERANCE;
    return may;
}

void check_nothing_is_left_to_preempt(const struct rules *rules)
{
    g_autoptr(Shares) shares = shares_new(rules->cluster, rules->cluster->queues);
    g_autoptr(GArray) wants = list_wants();
    FOR_EACH_WANT (want, wants) {
        FOR_EACH (struct app, app, &rules->cluster->apps) {
            FOR_EACH (struct booking, booking, &app->executors) {
                struct vector size = size_of(booking->process->allocation);
                struct vector besides = want->size;
                vector_add(&besides, &size, -1);
                RULE(rules,
                     !worker_has_room(booking->worker, BOOKED, besides) ||
                         !caps_allow(want->job, BOOKED, &want->size, false) ||
                         !may_preempt(shares, want->job, &app->job, &size),
                     "%s waits under its share, and %s could give way on %s", want->job->id,
                     app->job.id, booking->worker->peer.id);
            }
        }
    }
}

static bool could_ever_run(const struct want *want)
{
    bool fits = false;
    FOR_EACH (struct worker, worker, &current->cluster->workers)
        fits |= worker_has_room(worker, 0, want->size);
    return fits && caps_allow(want->job, 0, &want->size, false);
}

void check_nobody_starves(struct rules *rules, int64_t ms)
{
    g_autoptr(Shares) shares = shares_new(rules->cluster, rules->cluster->queues);
    g_autoptr(GArray) wants = list_wants();
    g_autoptr(GHashTable) before = g_steal_pointer(&rules->starved);
    rules->starved = string_set_new();
    FOR_EACH_WANT (want, wants) {
        void *since_ms = g_hash_table_lookup(before, want->job->id);
        if (sum(BOOKED, (struct filter){.job = want->job}).of[CORES] == 0 &&
            excess(share_of(shares, want->job), NOTHING) < -TOLERANCE && could_ever_run(want))
            g_hash_table_insert(rules->starved, g_strdup(want->job->id),
                                since_ms ? since_ms
                                         : GSIZE_TO_POINTER(rules->cluster->now.steady_ms));
    }
    check_ages(rules, rules->starved, ms, "starves");
}

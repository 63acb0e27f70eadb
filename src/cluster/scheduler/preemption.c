#include "cluster/scheduler/preemption.h"

#include "cluster/scheduler/fit.h"
#include "cluster/scheduler/turn.h"
#include "cluster/scheduler/victims.h"
#include "cluster/state/claim.h"

enum {
    MAX_LOOKS = 100 * 1000, /* at a worker or a victim; these take about 10 ms */
    MAX_CLAIMS = 1024,      /* each pass of the scheduler looks at them all */
};

/* A worker that takes work, as it will be when the plan has been carried out. */
struct site {
    struct worker *worker;
    struct amounts spare;
    GPtrArray *victims;
    const struct waiter *useless_to;
};

struct planner {
    struct plan plan;
    struct shares *shares;
    GPtrArray *sites;
    GHashTable *sites_by_worker;
    GPtrArray *victims;
    unsigned looks;
};

/* The search for one waiter's processes. */
struct search {
    struct planner *planner;
    struct share *claimant;
    struct waiter *waiter;
    struct executor_request request; /* what is still to be claimed */
    GPtrArray *chosen;               /* the victims for the claim at hand */
    bool at_cap;                     /* no victim makes room under a cap */
};

/* ---- Sites ---- */

static void site_free(void *data)
{
    struct site *site = data;
    g_ptr_array_unref(site->victims);
    g_free(site);
}

static void add_site(struct planner *planner, struct worker *worker)
{
    const struct queues *queues = planner->shares->queues;
    struct site *site = g_new(struct site, 1);
    *site = (struct site){worker, free_amounts(queues, worker), g_ptr_array_new(), NULL};
    FOR_EACH (struct booking, booking, &worker->bookings) {
        struct amounts size = amounts_of_allocation(queues, booking->process->allocation);
        amounts_add(&site->spare, &size, booking_is_preempted(booking));
    }
    g_ptr_array_add(planner->sites, site);
    g_hash_table_insert(planner->sites_by_worker, worker, site);
}

/* NULL if the worker takes no work. */
static struct site *site_of(const struct planner *planner, const struct worker *worker)
{
    return g_hash_table_lookup(planner->sites_by_worker, worker);
}

struct plan *plan_new(struct shares *shares)
{
    struct cluster *cluster = shares->cluster;
    struct planner *planner = g_new(struct planner, 1);
    *planner = (struct planner){
        .plan = {g_array_new(FALSE, FALSE, sizeof(struct preemption)),
                 g_array_new(FALSE, FALSE, sizeof(struct claim))},
        .shares = shares,
        .sites = g_ptr_array_new_with_free_func(site_free),
        .sites_by_worker = g_hash_table_new(NULL, NULL),
        .victims = list_victims(shares),
    };
    FOR_EACH (struct worker, worker, &cluster->workers) {
        if (worker_takes_work(worker))
            add_site(planner, worker);
    }
    FOR_EACH (struct claim, claim, &cluster->claims) {
        struct site *site = site_of(planner, claim->worker);
        if (site && !claim->is_hold && shares->queues == cluster->queues)
            amounts_add(&site->spare, &claim->size, -1);
    }

    /* Just after a failover, room may be being freed on a worker that has yet to come back. */
    if (cluster->awaited_peers > 0)
        g_ptr_array_set_size(planner->victims, 0);
    FOR_EACH_VALUE (struct victim, victim, planner->victims) {
        struct site *site = site_of(planner, victim->booking->worker);
        if (site)
            g_ptr_array_add(site->victims, victim);
    }
    return &planner->plan;
}

void plan_free(struct plan *plan)
{
    struct planner *planner = (struct planner *)plan;
    g_ptr_array_unref(planner->victims);
    g_hash_table_unref(planner->sites_by_worker);
    g_ptr_array_unref(planner->sites);
    g_array_unref(plan->claims);
    g_array_unref(plan->preemptions);
    g_free(planner);
}

bool plan_is_full(const struct plan *plan)
{
    const struct planner *planner = (const struct planner *)plan;
    return planner->looks > MAX_LOOKS ||
           plan->claims->len + planner->shares->cluster->claims.length >= MAX_CLAIMS;
}

/* ---- Choosing victims ---- */

static bool is_chosen(const struct victim *victim)
{
    return victim->loss.of[AMOUNT_CORES] > 0;
}

static void set_loss(const struct planner *planner, struct victim *victim, struct amounts loss)
{
    struct amounts change = loss;
    amounts_add(&change, &victim->loss, -1);
    victim->loss = loss;
    share_add_kept(victim->share, &change, -1);
    amounts_add(&site_of(planner, victim->booking->worker)->spare, &change, 1);
}

/* What the claimant's caps will allow. With @victim, only the caps that it is under too count. */
static struct amounts room_under_caps(const struct search *search, const struct victim *victim)
{
    struct amounts room = amounts_unlimited();
    for (const struct share *above = search->claimant->parent; above; above = above->parent) {
        if (above->queue->is_capped &&
            (!victim || queue_is_within(victim->share->parent->queue, above->queue))) {
            struct amounts left = amounts_left(&above->queue->max, &above->kept);
            amounts_lower_to(&room, &left);
        }
    }
    return room;
}

static struct amounts room_at(const struct search *search, const struct site *site)
{
    struct amounts room = amounts_left(&site->spare, &(struct amounts){0});
    struct amounts under_caps = room_under_caps(search, NULL);
    amounts_lower_to(&room, &under_caps);
    return room;
}

static bool helps(const struct amounts *loss, const struct amounts *size,
                  const struct amounts *room)
{
    bool useful = false;
    for (int i = 0; i < WORKER_AMOUNTS; i++)
        useful |= loss->of[i] > 0 && size->of[i] > fmax(room->of[i], 0);
    return useful;
}

/* Chooses @victim if the rules allow that, and it has some of what @room lacks for @size. */
static void consider(struct search *search, struct victim *victim, const struct amounts *size,
                     const struct amounts *room)
{
    struct planner *planner = search->planner;
    planner->looks++;
    if (is_chosen(victim) || !helps(&victim->size, size, room) ||
        !site_of(planner, victim->booking->worker))
        return;
    double cores_due =
        search->claimant->fair.of[AMOUNT_CORES] - search->claimant->kept.of[AMOUNT_CORES];
    struct amounts loss = allowed_loss(planner->shares, search->claimant, victim,
                                       fmax(ceil(cores_due - 1e-6), size->of[AMOUNT_CORES]));
    if (helps(&loss, size, room)) {
        set_loss(planner, victim, loss);
        g_ptr_array_add(search->chosen, victim);
    }
}

static void make_room_under_caps(struct search *search, const struct amounts *size)
{
    FOR_EACH_VALUE (struct victim, victim, search->planner->victims) {
        struct amounts room = room_under_caps(search, NULL);
        if (amounts_fit(size, &room))
            return;
        room = room_under_caps(search, victim);
        consider(search, victim, size, &room);
    }
}

/* Lets go of each chosen victim that @size fits without, those that should go last first. */
static void spare_the_needless(struct search *search, const struct site *site,
                               const struct amounts *size)
{
    for (unsigned i = search->chosen->len; i-- > 0;) {
        struct victim *victim = search->chosen->pdata[i];
        struct amounts loss = victim->loss;
        set_loss(search->planner, victim, (struct amounts){0});
        struct amounts room = room_at(search, site);
        if (amounts_fit(size, &room))
            g_ptr_array_remove_index(search->chosen, i);
        else
            set_loss(search->planner, victim, loss);
    }
}

/* ---- Claiming ---- */

static void count_claim(struct executor_request *request, const struct amounts *size)
{
    request->executors--;
    request->slots -= request->one_executor_per_worker ? (int64_t)size->of[AMOUNT_CORES] : 1;
}

static void add_claim(struct planner *planner, struct waiter *waiter, struct worker *worker,
                      const struct amounts *size)
{
    struct claim claim = {waiter, worker, .size = job_amounts(waiter->job, *size)};
    g_array_append_val(planner->plan.claims, claim);
}

static void add_to_plan(struct search *search, struct site *site, const struct amounts *size)
{
    struct planner *planner = search->planner;
    add_claim(planner, search->waiter, site->worker, size);
    amounts_add(&site->spare, size, -1);
    share_add_kept(search->claimant, size, 1);
    count_claim(&search->request, size);

    FOR_EACH_VALUE (struct victim, victim, search->chosen) {
        struct booking *booking = victim->booking;
        struct preemption preemption = {booking, search->claimant->job};
        g_array_append_val(planner->plan.preemptions, preemption);
        struct amounts smaller = amounts_left(&victim->size, &victim->loss);
        if (smaller.of[AMOUNT_CORES] > 0)
            add_claim(planner, &app_demand(booking->app, booking->process->profile_id)->waiter,
                      booking->worker, &smaller);
    }
}

static bool wants_more(const struct search *search)
{
    return search->request.slots > 0 && search->request.executors > 0 && !search->at_cap &&
           is_under_share(search->planner->shares, search->claimant) &&
           !plan_is_full(&search->planner->plan);
}

/* One executor that takes all free cores should have as many as its app is due. */
static double cores_wanted(const struct search *search)
{
    if (!search->request.one_executor_per_worker)
        return search->request.slot.cores;
    const struct share *claimant = search->claimant;
    double due = ceil(claimant->fair.of[AMOUNT_CORES] - claimant->kept.of[AMOUNT_CORES] - 1e-6);
    return fmin(fmax(due, 1), (double)search->request.slots);
}

/* Claims room for one process on @site. Its executors are considered only if @may_preempt_there. */
static bool claim_at(struct search *search, struct site *site, bool may_preempt_there)
{
    struct amounts least = amounts_of_need(search->planner->shares->queues, &search->request.slot);
    struct amounts size = least;
    size.of[AMOUNT_CORES] = cores_wanted(search);
    g_ptr_array_set_size(search->chosen, 0);
    for (unsigned i = 0; may_preempt_there && i < site->victims->len; i++)
        consider(search, site->victims->pdata[i], &size, &site->spare);

    struct amounts room = amounts_left(&site->spare, &(struct amounts){0});
    if (amounts_fit(&least, &room)) {
        size.of[AMOUNT_CORES] = fmin(size.of[AMOUNT_CORES], room.of[AMOUNT_CORES]);
        make_room_under_caps(search, &size);
        room = room_at(search, site);
        search->at_cap = !amounts_fit(&least, &room);
    }
    if (!amounts_fit(&least, &room)) {
        FOR_EACH_VALUE (struct victim, victim, search->chosen)
            set_loss(search->planner, victim, (struct amounts){0});
        return false;
    }
    size.of[AMOUNT_CORES] = fmin(size.of[AMOUNT_CORES], room.of[AMOUNT_CORES]);
    spare_the_needless(search, site, &size);
    add_to_plan(search, site, &size);
    return true;
}

static bool suits(const struct search *search, const struct site *site)
{
    return site && site->useless_to != search->waiter &&
           room_when_idle(site->worker, &search->request.slot).processes > 0;
}

static void claim_spare_room(struct search *search, struct site *site)
{
    search->planner->looks++;
    while (site->spare.of[AMOUNT_CORES] > 0 && wants_more(search) && suits(search, site) &&
           claim_at(search, site, false))
        continue;
}

static void plan_for_waiter(struct planner *planner, struct share *claimant, struct waiter *waiter)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    struct search search = {planner, claimant, waiter, waiter_request(waiter), chosen, false};
    FOR_EACH (struct claim, claim, &claimant->job->claims) {
        if (claim->waiter == waiter && !claim->is_hold &&
            planner->shares->queues == planner->shares->cluster->queues)
            count_claim(&search.request, &claim->size);
    }
    FOR_EACH_VALUE (struct site, site, planner->sites)
        claim_spare_room(&search, site);

    for (unsigned i = 0; i < planner->victims->len && wants_more(&search); i++) {
        const struct victim *victim = planner->victims->pdata[i];
        struct site *site = site_of(planner, victim->booking->worker);
        if (is_chosen(victim) || !suits(&search, site))
            continue;
        if (claim_at(&search, site, true))
            claim_spare_room(&search, site);
        else
            site->useless_to = waiter;
    }
}

void plan_for(struct plan *plan, struct share *claimant)
{
    struct waiter *waiter;
    for (unsigned i = 0; (waiter = share_waiter(claimant, i)); i++) {
        if (waiter->group)
            plan_for_waiter((struct planner *)plan, claimant, waiter);
    }
}

/* ---- Who is starved ---- */

static int compare_starved(const void *a, const void *b, void *shares)
{
    const struct amounts *capacity = &((const struct shares *)shares)->capacity;
    const struct share *left = *(struct share *const *)a;
    const struct share *right = *(struct share *const *)b;
    double left_part =
        dominant_share(&left->kept, capacity) / dominant_share(&left->fair, capacity);
    double right_part =
        dominant_share(&right->kept, capacity) / dominant_share(&right->fair, capacity);
    return left_part == right_part
               ? COMPARE(left->job->starved_since_ms, right->job->starved_since_ms)
               : COMPARE(left_part, right_part);
}

GPtrArray *list_starved(const struct shares *shares)
{
    GPtrArray *starved = g_ptr_array_new();
    FOR_EACH_VALUE (struct share, share, shares->of_jobs) {
        if (is_under_share(shares, share) && first_that_waits(share))
            g_ptr_array_add(starved, share);
    }
    g_ptr_array_sort_with_data(starved, compare_starved, (void *)shares);
    return starved;
}

/* The scheduler's invariants, on clusters that change at random and whose amounts reach 2^31 - 1.
 * The test tracks what is allocated in 64 bits, from the orders that workers get. */
#include "base/collections.h"
#include "tests/unit/cluster/rig.h"

enum {
    SEEDS = 300,
    EVENTS = 40,
    MOST_GPUS = 4,
};

struct amounts {
    int64_t cores;
    int64_t memory_mb;
    int64_t gpus;
};

struct node {
    struct rig_peer peer;
    struct amounts capacity;
    struct amounts free;
    unsigned gpus_taken; /* a bit for each address */
};

/* A driver is a job that has no link, and wants one process. */
struct job {
    struct rig_peer peer;
    struct amounts need; /* 0 cores are all that a worker has free */
    int64_t processes_left;
    int64_t cores_left;
};

struct task {
    struct job *job;
    struct node *node;
    const Fs__Process *process;
};

struct model {
    int seed;
    GRand *random;
    struct rig *rig;
    GPtrArray *nodes;
    GPtrArray *jobs;
    GPtrArray *tasks;
};

#define REQUIRE(model, condition) require(model, condition, #condition)

static void require(const struct model *model, bool holds, const char *condition)
{
    if (!holds)
        g_error("seed %d: %s is false", model->seed, condition);
}

static int below(struct model *model, size_t limit)
{
    return g_rand_int_range(model->random, 0, (int)limit);
}

/* Large ones sit at the edges of a half, a third and the whole of the range. */
static int32_t amount(struct model *model)
{
    if (below(model, 3) == 0)
        return 1 + below(model, 3);
    int parts = 1 + below(model, 3);
    return INT32_MAX / parts - below(model, 3) + (parts > 1);
}

/* ---- What is allocated ---- */

static void charge(struct model *model, const struct task *task, int64_t sign)
{
    const Fs__Allocation *allocation = task->process->allocation;
    const Fs__ResourceAddresses *gpus = allocation_find(allocation, "gpu");
    struct node *node = task->node;
    struct job *job = task->job;
    REQUIRE(model, (int64_t)(gpus ? gpus->n_addresses : 0) == job->need.gpus);
    REQUIRE(model, allocation->memory_mb == job->need.memory_mb);
    REQUIRE(model, job->need.cores ? allocation->cores == job->need.cores : allocation->cores > 0);
    for (size_t i = 0; gpus && i < gpus->n_addresses; i++) {
        unsigned bit = 1U << g_ascii_digit_value(*gpus->addresses[i]);
        REQUIRE(model, !(node->gpus_taken & bit) == (sign > 0));
        node->gpus_taken ^= bit;
    }
    node->free.cores -= sign * allocation->cores;
    node->free.memory_mb -= sign * allocation->memory_mb;
    node->free.gpus -= sign * job->need.gpus;
    job->cores_left -= sign * allocation->cores;
    job->processes_left -= sign;
    REQUIRE(model, node->free.cores >= 0 && node->free.memory_mb >= 0 && node->free.gpus >= 0);
    REQUIRE(model, job->cores_left >= 0 && job->processes_left >= 0);
}

static void allocate(struct model *model, struct node *node, const Fs__Process *process)
{
    struct task task = {.node = node, .process = process};
    FOR_EACH_VALUE (struct job, job, model->jobs) {
        if (g_str_equal(job->peer.id, process->id->owner))
            task.job = job;
    }
    REQUIRE(model, task.job);
    charge(model, &task, +1);
    g_ptr_array_add(model->tasks, g_memdup2(&task, sizeof task));
}

static void take_orders(struct model *model)
{
    FOR_EACH_VALUE (struct node, node, model->nodes) {
        for (const Fs__Message *order; (order = TAKE(model->rig, node->peer.link, LAUNCH_DRIVER));)
            allocate(model, node, order->launch_driver->process);
        for (const Fs__Message *order;
             (order = TAKE(model->rig, node->peer.link, LAUNCH_EXECUTOR));)
            allocate(model, node, order->launch_executor->process);
    }
    rig_forget_unread(model->rig);
}

static void check_nothing_that_fits_waits(struct model *model)
{
    FOR_EACH_VALUE (struct job, job, model->jobs) {
        int64_t cores = MAX(job->need.cores, 1);
        if (job->processes_left == 0 || job->cores_left < cores)
            continue;
        FOR_EACH_VALUE (struct node, node, model->nodes)
            REQUIRE(model, node->free.cores < cores || node->free.gpus < job->need.gpus ||
                               node->free.memory_mb < job->need.memory_mb);
    }
}

static void check_totals(struct model *model)
{
    g_autoptr(Fs__MasterStateResponse) state =
        master_snapshot(model->rig->master, PB(RequestMasterState, .reasons = EVENTS));
    Fs__Totals rest = *state->totals;
    FOR_EACH_VALUE (struct node, node, model->nodes) {
        rest.cores -= node->capacity.cores;
        rest.cores_used -= node->capacity.cores - node->free.cores;
        rest.memory_mb -= node->capacity.memory_mb;
        rest.memory_used_mb -= node->capacity.memory_mb - node->free.memory_mb;
    }
    REQUIRE(model, !rest.cores && !rest.cores_used && !rest.memory_mb && !rest.memory_used_mb);
}

/* ---- Events ---- */

static void add_worker(struct model *model)
{
    g_autofree char *id = g_strdup_printf("w%u", model->nodes->len);
    int32_t cores = amount(model);
    int32_t memory_mb = amount(model);
    int gpus = below(model, MOST_GPUS + 1);
    struct node node = {.peer = rig_add_worker(model->rig, id, cores, memory_mb, gpus),
                        .capacity = {cores, memory_mb, gpus}};
    node.free = node.capacity;
    g_ptr_array_add(model->nodes, g_memdup2(&node, sizeof node));
}

static struct job *new_job(struct model *model)
{
    struct job *job = g_new0(struct job, 1);
    job->need.cores = amount(model);
    job->need.memory_mb = amount(model);
    job->need.gpus = below(model, 3) == 0 ? amount(model) : 0;
    g_ptr_array_add(model->jobs, job);
    return job;
}

#define NEEDS(job)                                                                    \
    .cores = (int32_t)(job)->need.cores, .memory_mb = (int32_t)(job)->need.memory_mb, \
    .n_resources = (job)->need.gpus > 0, .resources = (Fs__ResourceAmount *[])        \
    {                                                                                 \
        PB(ResourceAmount, .name = "gpu", .amount = (int32_t)(job)->need.gpus)        \
    }

static void add_app(struct model *model)
{
    struct job *app = new_job(model);
    app->cores_left = amount(model);
    app->processes_left = amount(model);
    if (below(model, 3) == 0)
        app->need.cores = 0;
    else if (app->need.cores + app->need.memory_mb < 10) /* else thousands would fit */
        app->processes_left = below(model, 10);
    app->peer =
        rig_add_app(model->rig, PB(Profile, .target = (int32_t)app->processes_left, NEEDS(app)),
                    (int32_t)app->cores_left);
}

static void add_driver(struct model *model)
{
    struct job *driver = new_job(model);
    driver->cores_left = driver->need.cores;
    driver->processes_left = 1;
    driver->peer.id =
        rig_submit(model->rig, PB(DriverDescription, .command = PROGRAM, NEEDS(driver)));
}

static void end_process(struct model *model)
{
    if (model->tasks->len == 0)
        return;
    struct task *task = model->tasks->pdata[below(model, model->tasks->len)];
    /* A lost executor is replaced with no pause, and a driver not at all. */
    rig_report(model->rig, task->node->peer.link, task->process, FS__PROCESS_STATE__PROCESS_LOST,
               1);
    charge(model, task, -1);
    task->job->processes_left -= task->process->id->driver;
    g_ptr_array_remove(model->tasks, task);
}

/* Returns how many processes run at the end. */
static unsigned play(int seed)
{
    static void (*const events[])(struct model *) = {add_worker, add_app, add_driver, end_process};
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func(g_free);
    struct model model = {seed, random, rig, nodes, jobs, tasks};

    rig->settings->spread_out_apps = below(&model, 2);
    rig->settings->spread_out_drivers = below(&model, 2);
    rig->settings->worker_policy = below(&model, POLICY_WORKER_ID + 1);
    rig->settings->max_executor_retries = -1;
    rig_elect(rig);
    for (int i = 0; i < EVENTS; i++) {
        events[below(&model, G_N_ELEMENTS(events))](&model);
        take_orders(&model);
        check_nothing_that_fits_waits(&model);
    }
    check_totals(&model);
    return tasks->len;
}

TEST(the_invariants_hold)
{
    unsigned running = 0;
    for (int seed = 0; seed < SEEDS; seed++)
        running += play(seed);
    assert_true(running > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_invariants_hold)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "actors/workload.h"

#include "actors/queue_orders.h"

enum {
    MEMORY_STEP_MB = 512,
    MAX_LIVE_DRIVERS = 8,
};

uint16_t workload_port(struct world *world)
{
    return RNG_PICK(&world->rng, 7001, 7001, 7001, 7002);
}

Fs__Endpoint workload_endpoint(const struct node *node)
{
    Fs__Endpoint endpoint = *PB(Endpoint, .host = node->machine->name, .port = node->port);
    if (node->class->is_spark) {
        endpoint.spark_reference = (ProtobufCBinaryData){1, (uint8_t *)"r"};
        endpoint.spark_dialect = SPARK_DIALECT;
    }
    return endpoint;
}

struct worker_facts *workload_worker(struct node *node, const char *id)
{
    struct rng *rng = &node->world->rng;
    Fs__ResourceAddresses *gpus =
        PB(ResourceAddresses, .name = GPU, .addresses = (char *[]){"0", "1", "2"});
    gpus->n_addresses = node->world->scenario.has_gpus ? rng_between(rng, 0, 3) : 0;
    Fs__Allocation *capacity =
        PB(Allocation, .n_resources = gpus->n_addresses > 0, .resources = &gpus);
    capacity->cores = rng_between(rng, 2, 8);
    capacity->memory_mb = rng_between(rng, 3, 12) * MEMORY_STEP_MB;
    Fs__Endpoint endpoint = workload_endpoint(node);
    Fs__SparkRelease *releases[] = {
        PB(SparkRelease, .version = "4.0.1", .scala_version = "2.13"),
        PB(SparkRelease, .version = SPARK_VERSION, .scala_version = "2.13")};
    size_t n_releases = node->class->is_spark ? 0 : RNG_PICK(rng, 0, 0, 0, 1, 2, 2, 2, 2);
    return ledger_add_worker(node, PB(WorkerDescription, .id = (char *)id, .endpoint = &endpoint,
                                      .capacity = capacity, .spark_releases = releases,
                                      .n_spark_releases = n_releases,
                                      .process_id = node->class->is_spark ? 0 : rng_next(rng)));
}

/* ---- Work ---- */

static Fs__Command draw_command(struct world *world, bool is_spark)
{
    static char *const arguments[] = {"work"};
    Fs__Command command = *PB(Command, .main_class = is_spark ? "Main" : NULL, .n_arguments = 1,
                              .arguments = (char **)arguments);
    queue_orders_name_queue(world, &command);
    return command;
}

static Fs__Profile draw_profile(struct world *world, uint32_t id, Fs__ResourceAmount **gpu)
{
    Fs__Profile profile = *PB(Profile, .id = id, .resources = gpu);
    profile.cores = rng_between(&world->rng, id == 0 ? 0 : 1, 2);
    profile.memory_mb = rng_between(&world->rng, 1, 3) * MEMORY_STEP_MB;
    profile.n_resources = world->scenario.has_gpus && rng_one_in(&world->rng, 2);
    return profile;
}

static char *new_name(const struct world *world)
{
    return g_strdup_printf("job%u", world->ledger->submissions->len + 1);
}

struct submission *workload_app(struct node *client)
{
    struct world *world = client->world;
    struct rng *rng = &world->rng;
    bool is_spark = client->class->is_spark;
    Fs__ResourceAmount *gpu = PB(ResourceAmount, .name = GPU, .amount = 1);
    Fs__Profile first = draw_profile(world, 0, &gpu);
    Fs__Profile second = draw_profile(world, 1, &gpu);
    first.target = RNG_PICK(rng, 0, 1, 2, 3, is_spark ? INT32_MAX : 4);
    bool is_greedy = world->scenario.has_queues && !rng_one_in(rng, 3);
    if (is_greedy)
        first.target = 8;
    Fs__Command command = draw_command(world, is_spark);
    g_autofree char *name = new_name(world);

    Fs__ApplicationDescription *app =
        PB(ApplicationDescription, .name = name, .default_profile = &first, .command = &command,
           .spark_description = {is_spark, (uint8_t *)"d"});
    app->max_cores = is_greedy ? 0 : RNG_PICK(rng, 0, 0, 2, 4);
    app->run_to_completion = !is_spark && rng_one_in(rng, 3);
    return ledger_add_app(client, app, &second);
}

/* ---- Requests ---- */

struct request *request_new(struct world *world, const void *body)
{
    struct request *request = WORLD_NEW(world, struct request);
    request->body = world_keep(world, pb_copy(body), pb_free);
    return request;
}

struct request *requests_take(GPtrArray *requests, uint64_t id)
{
    FOR_EACH_VALUE (struct request, request, requests) {
        if (request->id == id) {
            g_ptr_array_remove(requests, request);
            return request;
        }
    }
    return NULL;
}

static struct request *ask_about(struct entry *entry, const void *body)
{
    struct request *request = request_new(entry->submission->client->world, body);
    request->entry = entry;
    return request;
}

static struct request *request_executors(struct entry *app, struct rng *rng)
{
    struct targets targets = {0};
    targets.of[0] = rng_between(rng, 0, 5);
    targets.of[1] = RNG_PICK(rng, 0, 0, 0, 1, 2);
    g_array_append_val(app->targets, targets);

    Fs__Profile profiles[PROFILES] = {*app->submission->profiles[0], *app->submission->profiles[1]};
    for (int id = 0; id < PROFILES; id++)
        profiles[id].target = targets.of[id];
    struct request *request =
        ask_about(app, PB(RequestExecutors, .app_id = app->id, .n_profiles = PROFILES,
                          .profiles = (Fs__Profile *[]){&profiles[0], &profiles[1]}));
    request->targets = app->targets->len - 1;
    return request;
}

static struct request *kill_executor(struct entry *app)
{
    FOR_EACH_VALUE (struct run, run, app->runs) {
        if (run->app_heard_start && !run->app_heard_end && !run->kill_asked) {
            run->kill_asked = true;
            return ask_about(app, PB(KillExecutors, .app_id = app->id, .n_executor_ids = 1,
                                     .executor_ids = &run->number));
        }
    }
    return NULL;
}

struct request *workload_app_request(struct entry *app)
{
    struct rng *rng = &app->submission->client->world->rng;
    if (app->unregistering)
        return NULL;
    if (rng_one_in(rng, 8)) {
        app->unregistering = true;
        return ask_about(app, PB(UnregisterApplication, .app_id = app->id));
    }
    return rng_one_in(rng, 3) ? kill_executor(app) : request_executors(app, rng);
}

static struct request *submit_driver(struct node *client)
{
    struct world *world = client->world;
    Fs__ResourceAmount *gpu = PB(ResourceAmount, .name = GPU, .amount = 1);
    Fs__Profile size = draw_profile(world, 1, &gpu);
    Fs__Command command = draw_command(world, rng_one_in(&world->rng, 2));
    g_autofree char *name = new_name(world);
    Fs__DriverDescription *driver =
        PB(DriverDescription, .name = name, .cores = size.cores, .memory_mb = size.memory_mb,
           .n_resources = size.n_resources, .resources = &gpu, .command = &command,
           .spark_dialect = SPARK_DIALECT, .supervise = rng_one_in(&world->rng, 2));
    struct request *request =
        request_new(world, PB(RequestSubmitDriver, .token = name, .description = driver));
    request->submission = ledger_add_driver(client, driver);
    return request;
}

/* One of the latest items of @array, or NULL. */
static void *draw_recent(struct world *world, GPtrArray *array)
{
    if (array->len == 0)
        return NULL;
    return array->pdata[array->len - 1 - rng_magnitude(&world->rng, array->len - 1)];
}

struct request *workload_submitter_request(struct node *client)
{
    struct world *world = client->world;
    unsigned live = 0;
    FOR_EACH_VALUE (struct entry, entry, world->ledger->entries)
        live += entry->live && entry->submission->driver;
    if (live < MAX_LIVE_DRIVERS && !rng_one_in(&world->rng, 3))
        return submit_driver(client);

    struct entry *entry = draw_recent(world, world->ledger->entries);
    if (!entry || !entry->submission->driver)
        return NULL;
    if (rng_one_in(&world->rng, 2))
        return ask_about(entry, PB(RequestDriverStatus, .driver_id = entry->id));
    entry->kill_asked = true;
    return ask_about(entry, PB(RequestKillDriver, .driver_id = entry->id));
}

/* ---- Operators ---- */

bool workload_sends_sigpwr(struct worker_facts *worker)
{
    if (!rng_one_in(&worker->node->world->rng, 16))
        return false;
    worker->decommission_asked = true;
    return true;
}

/* @worker is NULL unless the order is about one. */
static struct request *give_order(struct world *world, struct worker_facts *worker,
                                  const void *body)
{
    struct request *request = request_new(world, body);
    request->worker = worker;
    ledger_open_order(world, request);
    return request;
}

/* A host has one such order open at a time, so the oracle knows which state must result. */
struct request *workload_toggle_drain(struct world *world, struct worker_facts *worker)
{
    struct rng *rng = &world->rng;
    const struct machine *host = worker->node->machine;
    if (!worker->stored || drain_is_open(host))
        return NULL;
    if (!worker->drain_promised) {
        worker->drain_epoch = ledger_term(world)->epoch;
        worker->restarted_since_drain = worker->returning;
    }

    /* At times a drained worker is drained again, with another deadline or to keep the drain. */
    bool is_drained = worker->drain_promised || host_is_kept(host);
    Fs__RequestDrain *order = PB(RequestDrain, .worker_id = worker->description->id,
                                 .drained = !is_drained || rng_one_in(rng, 5));
    int64_t timeout_ms = world->scenario.master_settings->worker_timeout_ms;
    if (order->drained && rng_one_in(rng, 2))
        order->deadline_in_ms = 1 + rng_magnitude(rng, 2 * timeout_ms);
    order->keep = order->drained && rng_one_in(rng, 4);
    return give_order(world, worker, order);
}

struct request *workload_operator_order(struct world *world)
{
    if (world->scenario.has_short_history && rng_one_in(&world->rng, 4))
        return give_order(world, NULL, PB(RequestClearHistory));
    if (rng_one_in(&world->rng, 6))
        return give_order(world, NULL, PB(RequestKillAllDrivers));
    struct worker_facts *worker = draw_recent(world, world->ledger->workers);
    if (!worker || !worker->stored)
        return NULL;
    if (!rng_one_in(&world->rng, 4))
        return workload_toggle_drain(world, worker);
    return give_order(world, worker,
                      PB(DecommissionWorkersOnHosts, .n_hosts = 1,
                         .hosts = &worker->description->endpoint->host));
}

struct request *workload_follow_up(struct node *client, const struct request *answered)
{
    struct world *world = client->world;
    if (world->faults_stopped)
        return NULL;
    if (request_is(answered, RequestKillAllDrivers))
        return submit_driver(client);
    if (request_is(answered, RequestDrain) && rng_one_in(&world->rng, 3))
        return workload_toggle_drain(world, answered->worker);
    return NULL;
}

static struct request *ask_for_state(struct world *world, const struct entry *entry)
{
    switch (rng_between(&world->rng, 0, 2)) {
    case 0:
        return request_new(world, PB(RequestMasterState, .reasons = 10));
    case 1:
        return request_new(world, PB(RequestDetails, .id = entry ? entry->id : "worker"));
    default:
        return request_new(world, PB(RequestEvents));
    }
}

struct request *workload_operator_request(struct node *client)
{
    struct world *world = client->world;
    struct entry *entry = draw_recent(world, world->ledger->entries);
    if (rng_one_in(&world->rng, 2))
        return workload_operator_order(world);
    if (!entry || !entry->submission->app || rng_one_in(&world->rng, 2))
        return ask_for_state(world, entry);
    entry->kill_asked = true;
    return ask_about(entry, PB(RequestKillApplication, .app_id = entry->id));
}

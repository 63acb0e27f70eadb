#include "actors/workload.h"

enum {
    MEMORY_STEP_MB = 512,
    MAX_LIVE_DRIVERS = 8,
};

uint16_t workload_port(struct world *world)
{
    return DICE_PICK(&world->dice, 7001, 7001, 7001, 7002);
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
    struct dice *dice = &node->world->dice;
    Fs__ResourceAddresses *gpus =
        PB(ResourceAddresses, .name = GPU, .addresses = (char *[]){"0", "1", "2"});
    gpus->n_addresses = node->world->shape.has_gpus ? dice_between(dice, 0, 3) : 0;
    Fs__Allocation *capacity =
        PB(Allocation, .n_resources = gpus->n_addresses > 0, .resources = &gpus);
    capacity->cores = dice_between(dice, 2, 8);
    capacity->memory_mb = dice_between(dice, 3, 12) * MEMORY_STEP_MB;
    Fs__Endpoint endpoint = workload_endpoint(node);
    return ledger_add_worker(node, PB(WorkerDescription, .id = (char *)id, .endpoint = &endpoint,
                                      .capacity = capacity,
                                      .process_id = node->class->is_spark ? 0 : dice_throw(dice)));
}

/* ---- Work ---- */

static Fs__Command draw_command(bool is_spark)
{
    static char *const arguments[] = {"work"};
    return *PB(Command, .main_class = is_spark ? "Main" : NULL, .n_arguments = 1,
               .arguments = (char **)arguments);
}

static Fs__Profile draw_profile(struct world *world, uint32_t id, Fs__ResourceAmount **gpu)
{
    Fs__Profile profile = *PB(Profile, .id = id, .resources = gpu);
    profile.cores = dice_between(&world->dice, id == 0 ? 0 : 1, 2);
    profile.memory_mb = dice_between(&world->dice, 1, 3) * MEMORY_STEP_MB;
    profile.n_resources = world->shape.has_gpus && dice_one_in(&world->dice, 2);
    return profile;
}

static char *new_name(const struct world *world)
{
    return g_strdup_printf("job%u", world->ledger->orders->len + 1);
}

struct order *workload_app(struct node *client)
{
    struct world *world = client->world;
    struct dice *dice = &world->dice;
    bool is_spark = client->class->is_spark;
    Fs__ResourceAmount *gpu = PB(ResourceAmount, .name = GPU, .amount = 1);
    Fs__Profile first = draw_profile(world, 0, &gpu);
    Fs__Profile second = draw_profile(world, 1, &gpu);
    first.target = DICE_PICK(dice, 0, 1, 2, 3, is_spark ? INT32_MAX : 4);
    Fs__Command command = draw_command(is_spark);
    g_autofree char *name = new_name(world);

    Fs__ApplicationDescription *app =
        PB(ApplicationDescription, .name = name, .default_profile = &first, .command = &command,
           .spark_description = {is_spark, (uint8_t *)"d"});
    app->max_cores = DICE_PICK(dice, 0, 0, 2, 4);
    app->run_to_completion = !is_spark && dice_one_in(dice, 3);
    return ledger_add_app(client, app, &second);
}

/* ---- Questions ---- */

struct question *question_new(struct world *world, const void *body)
{
    struct question *question = WORLD_NEW(world, struct question);
    question->body = world_keep(world, pb_copy(body), pb_free);
    return question;
}

struct question *questions_take(GPtrArray *questions, uint64_t id)
{
    FOR_EACH_VALUE (struct question, question, questions) {
        if (question->id == id) {
            g_ptr_array_remove(questions, question);
            return question;
        }
    }
    return NULL;
}

static struct question *ask_about(struct entry *entry, const void *body)
{
    struct question *question = question_new(entry->order->client->world, body);
    question->entry = entry;
    return question;
}

static struct question *request_executors(struct entry *app, struct dice *dice)
{
    struct targets targets = {0};
    targets.of[0] = dice_between(dice, 0, 5);
    targets.of[1] = DICE_PICK(dice, 0, 0, 0, 1, 2);
    g_array_append_val(app->targets, targets);

    Fs__Profile profiles[PROFILES] = {*app->order->profiles[0], *app->order->profiles[1]};
    for (int id = 0; id < PROFILES; id++)
        profiles[id].target = targets.of[id];
    struct question *question =
        ask_about(app, PB(RequestExecutors, .app_id = app->id, .n_profiles = PROFILES,
                          .profiles = (Fs__Profile *[]){&profiles[0], &profiles[1]}));
    question->targets = app->targets->len - 1;
    return question;
}

static struct question *kill_executor(struct entry *app)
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

struct question *workload_app_question(struct entry *app)
{
    struct dice *dice = &app->order->client->world->dice;
    if (app->unregistering)
        return NULL;
    if (dice_one_in(dice, 8)) {
        app->unregistering = true;
        return ask_about(app, PB(UnregisterApplication, .app_id = app->id));
    }
    return dice_one_in(dice, 3) ? kill_executor(app) : request_executors(app, dice);
}

static struct question *submit_driver(struct node *client)
{
    struct world *world = client->world;
    Fs__ResourceAmount *gpu = PB(ResourceAmount, .name = GPU, .amount = 1);
    Fs__Profile size = draw_profile(world, 1, &gpu);
    Fs__Command command = draw_command(dice_one_in(&world->dice, 2));
    g_autofree char *name = new_name(world);
    Fs__DriverDescription *driver =
        PB(DriverDescription, .name = name, .cores = size.cores, .memory_mb = size.memory_mb,
           .n_resources = size.n_resources, .resources = &gpu, .command = &command,
           .spark_dialect = SPARK_DIALECT, .supervise = dice_one_in(&world->dice, 2));
    struct question *question =
        question_new(world, PB(RequestSubmitDriver, .token = name, .description = driver));
    question->order = ledger_add_driver(client, driver);
    return question;
}

/* One of the latest items of @array, or NULL. */
static void *draw_recent(struct world *world, GPtrArray *array)
{
    if (array->len == 0)
        return NULL;
    return array->pdata[array->len - 1 - dice_magnitude(&world->dice, array->len - 1)];
}

struct question *workload_submitter_question(struct node *client)
{
    struct world *world = client->world;
    unsigned live = 0;
    FOR_EACH_VALUE (struct entry, entry, world->ledger->entries)
        live += entry->live && entry->order->driver;
    if (live < MAX_LIVE_DRIVERS && !dice_one_in(&world->dice, 3))
        return submit_driver(client);

    struct entry *entry = draw_recent(world, world->ledger->entries);
    if (!entry || !entry->order->driver)
        return NULL;
    if (dice_one_in(&world->dice, 2))
        return ask_about(entry, PB(RequestDriverStatus, .driver_id = entry->id));
    entry->kill_asked = true;
    return ask_about(entry, PB(RequestKillDriver, .driver_id = entry->id));
}

/* ---- Operators ---- */

bool workload_sends_sigpwr(struct worker_facts *worker)
{
    if (!dice_one_in(&worker->node->world->dice, 16))
        return false;
    worker->decommission_asked = true;
    return true;
}

/* @worker is NULL unless the order is about one. */
static struct question *give_order(struct world *world, struct worker_facts *worker,
                                   const void *body)
{
    struct question *question = question_new(world, body);
    question->worker = worker;
    ledger_open_order(world, question);
    return question;
}

/* One at a time for each worker, so that it is clear which came last. */
static struct question *toggle_drain(struct world *world, struct worker_facts *worker)
{
    if (drain_is_open(worker))
        return NULL;
    if (!worker->drain_promised && worker->stored)
        worker->drain_epoch = ledger_term(world)->epoch;
    return give_order(
        world, worker,
        PB(RequestDrain, .worker_id = worker->description->id, .drained = !worker->drain_promised));
}

struct question *workload_operator_order(struct world *world)
{
    if (world->shape.has_short_history && dice_one_in(&world->dice, 4))
        return give_order(world, NULL, PB(RequestClearHistory));
    if (dice_one_in(&world->dice, 6))
        return give_order(world, NULL, PB(RequestKillAllDrivers));
    struct worker_facts *worker = draw_recent(world, world->ledger->workers);
    if (!worker || !worker->stored)
        return NULL;
    if (!dice_one_in(&world->dice, 4))
        return toggle_drain(world, worker);
    return give_order(world, worker,
                      PB(DecommissionWorkersOnHosts, .n_hosts = 1,
                         .hosts = &worker->description->endpoint->host));
}

struct question *workload_follow_up(struct node *client, const struct question *answered)
{
    struct world *world = client->world;
    if (world->calm)
        return NULL;
    if (question_is(answered, RequestKillAllDrivers))
        return submit_driver(client);
    if (question_is(answered, RequestDrain) && dice_one_in(&world->dice, 4))
        return toggle_drain(world, answered->worker);
    return NULL;
}

static struct question *look_around(struct world *world, const struct entry *entry)
{
    switch (dice_between(&world->dice, 0, 2)) {
    case 0:
        return question_new(world, PB(RequestMasterState, .reasons = 10));
    case 1:
        return question_new(world, PB(RequestDetails, .id = entry ? entry->id : "worker"));
    default:
        return question_new(world, PB(RequestEvents));
    }
}

struct question *workload_operator_question(struct node *client)
{
    struct world *world = client->world;
    struct entry *entry = draw_recent(world, world->ledger->entries);
    if (dice_one_in(&world->dice, 2))
        return workload_operator_order(world);
    if (!entry || !entry->order->app || dice_one_in(&world->dice, 2))
        return look_around(world, entry);
    entry->kill_asked = true;
    return ask_about(entry, PB(RequestKillApplication, .app_id = entry->id));
}

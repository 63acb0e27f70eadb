#include "invariants/ledger.h"

static GHashTable *new_table(struct world *world, GHashFunc hash, GEqualFunc equal)
{
    return world_keep(world, g_hash_table_new(hash, equal), (GDestroyNotify)g_hash_table_unref);
}

static void ledger_free(void *data)
{
    struct ledger *ledger = data;
    g_clear_pointer(&ledger->last_commit, g_ptr_array_unref);
    g_free(ledger);
}

/* From text to a message, or NULL. It owns both. */
static GHashTable *new_owning_table(struct world *world)
{
    return world_keep(world, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pb_free),
                      (GDestroyNotify)g_hash_table_unref);
}

void ledger_begin(struct world *world)
{
    world->ledger = world_keep(world, g_new(struct ledger, 1), ledger_free);
    *world->ledger = (struct ledger){
        .submissions_by_name = new_table(world, g_str_hash, g_str_equal),
        .entries_by_id = new_table(world, g_str_hash, g_str_equal),
        .submissions = world_array(world),
        .entries = world_array(world),
        .workers = world_array(world),
        .masters = world_array(world),
        .terms = world_array(world),
        .open_orders = world_array(world),
        .usage = new_table(world, g_str_hash, g_str_equal),
        .sequences = new_table(world, NULL, NULL),
        .event_pages = new_owning_table(world),
        .ended_executors = new_owning_table(world),
        .order_events = new_owning_table(world),
    };
}

static void *keep_copy(struct world *world, const void *message)
{
    return world_keep(world, pb_copy(message), pb_free);
}

static struct submission *add_submission(struct node *client, const char *name)
{
    struct world *world = client->world;
    struct submission *submission = WORLD_NEW(world, struct submission);
    *submission = (struct submission){.client = client,
                                      .name = world_keep(world, g_strdup(name), g_free),
                                      .entries = world_array(world)};
    g_ptr_array_add(world->ledger->submissions, submission);
    g_hash_table_insert(world->ledger->submissions_by_name, (char *)submission->name, submission);
    return submission;
}

struct submission *ledger_add_app(struct node *client,
                                  const Fs__ApplicationDescription *description,
                                  const Fs__Profile *second_profile)
{
    struct submission *submission = add_submission(client, description->name);
    submission->app = keep_copy(client->world, description);
    submission->profiles[0] = submission->app->default_profile;
    submission->profiles[1] = keep_copy(client->world, second_profile);
    return submission;
}

struct submission *ledger_add_driver(struct node *client, const Fs__DriverDescription *description)
{
    struct submission *submission = add_submission(client, description->name);
    submission->driver = keep_copy(client->world, description);
    submission->kill_all_asked =
        ledger_has_open_order(client->world, PB_DESCRIPTOR_RequestKillAllDrivers);
    return submission;
}

static bool decommissions(const struct request *request, const struct worker_facts *worker)
{
    return request_is(request, DecommissionWorkersOnHosts) &&
           request->worker->node->machine == worker->node->machine;
}

/* Undoing a deadline moves the executors that were warned of it at once. */
static void note_deadline(const struct request *request, struct worker_facts *worker)
{
    if (!request_is(request, RequestDrain) ||
        request->worker->node->machine != worker->node->machine)
        return;
    const Fs__RequestDrain *order = request->body;
    bool is_named = g_str_equal(order->worker_id, worker->description->id);
    if (order->drained ? is_named && order->deadline_in_ms : worker->may_move_from_ms != NEVER)
        worker->may_move_from_ms = MIN(worker->may_move_from_ms,
                                       world_now_ms(worker->node->world) + order->deadline_in_ms);
}

struct worker_facts *ledger_add_worker(struct node *node, const Fs__WorkerDescription *description)
{
    struct world *world = node->world;
    struct worker_facts *worker = WORLD_NEW(world, struct worker_facts);
    *worker = (struct worker_facts){.node = node,
                                    .description = keep_copy(world, description),
                                    .runs = world_array(world),
                                    .heard_ms = world_now_ms(world),
                                    .may_move_from_ms = NEVER};
    FOR_EACH_VALUE (struct request, request, world->ledger->open_orders) {
        worker->decommission_asked |= decommissions(request, worker);
        note_deadline(request, worker);
    }
    g_ptr_array_add(world->ledger->workers, worker);
    return worker;
}

void ledger_add_master(struct node *node, uint64_t process_id, int64_t leader_timeout_ms)
{
    struct master_facts *master = WORLD_NEW(node->world, struct master_facts);
    *master = (struct master_facts){node, process_id, .leader_timeout_ms = leader_timeout_ms};
    g_ptr_array_add(node->world->ledger->masters, master);
}

struct entry *ledger_add_entry(struct submission *submission, const char *id)
{
    struct world *world = submission->client->world;
    struct entry *entry = WORLD_NEW(world, struct entry);
    *entry = (struct entry){
        .id = world_keep(world, g_strdup(id), g_free),
        .submission = submission,
        .live = true,
        .remembered = true,
        .end_state = -1,
        .runs = world_array(world),
        .targets = world_keep(world, g_array_new(FALSE, FALSE, sizeof(struct targets)),
                              (GDestroyNotify)g_array_unref),
        .stored_targets = {{submission->app ? submission->app->default_profile->target : 0}},
    };
    g_ptr_array_add(submission->entries, entry);
    g_array_append_val(entry->targets, entry->stored_targets);
    g_ptr_array_add(world->ledger->entries, entry);
    g_hash_table_insert(world->ledger->entries_by_id, entry->id, entry);
    return entry;
}

void ledger_open_order(struct world *world, struct request *request)
{
    struct ledger *ledger = world->ledger;
    g_ptr_array_add(ledger->open_orders, request);
    request->earlier_entries = ledger->entries->len;
    FOR_EACH_VALUE (struct worker_facts, worker, ledger->workers) {
        worker->decommission_asked |= decommissions(request, worker);
        note_deadline(request, worker);
    }
    FOR_EACH_VALUE (struct submission, submission, ledger->submissions)
        submission->kill_all_asked |=
            submission->driver && request_is(request, RequestKillAllDrivers);
}

bool ledger_has_open_order(const struct world *world, const ProtobufCMessageDescriptor *type)
{
    FOR_EACH_VALUE (struct request, request, world->ledger->open_orders) {
        if (request_type(request) == type)
            return true;
    }
    return false;
}

const Fs__RequestMove *open_move(const struct entry *entry)
{
    FOR_EACH_VALUE (struct request, request,
                    entry->submission->client->world->ledger->open_orders) {
        if (request_is(request, RequestMove) && request->entry == entry)
            return request->body;
    }
    return NULL;
}

bool drain_is_open(const struct machine *host)
{
    FOR_EACH_VALUE (struct request, request, host->world->ledger->open_orders) {
        if (request_is(request, RequestDrain) && request->worker->node->machine == host)
            return true;
    }
    return false;
}

bool host_is_kept(const struct machine *host)
{
    return host->world->ledger->kept_hosts & host->bit;
}

static uint64_t silent_epoch(const struct worker_facts *worker)
{
    const struct world *world = worker->node->world;
    const struct term *term = ledger_term(world);
    bool is_silent = term && world_now_ms(world) - MAX(worker->heard_ms, term->from_ms) >=
                                 world->scenario.master_settings->worker_timeout_ms;
    return is_silent ? term->epoch : worker->silent_epoch;
}

bool worker_was_silent(const struct worker_facts *worker, uint64_t epoch)
{
    return silent_epoch(worker) >= MAX(epoch, 1);
}

void ledger_note_restart(struct worker_facts *worker, int64_t gap_ms)
{
    worker->away = worker->returning = worker->restarted = worker->restarted_since_drain = true;
    worker->away_ms += gap_ms;
}

static void note_heartbeat(struct worker_facts *worker)
{
    const struct world *world = worker->node->world;
    worker->silent_epoch = silent_epoch(worker);
    worker->longest_silence_ms =
        MAX(worker->longest_silence_ms, world_now_ms(world) - worker->heard_ms);
    worker->heard_ms = world_now_ms(world);
}

/* A stock worker does not number the launches of a driver, so any number matches. */
static void note_report(const struct node *worker, const Fs__ProcessId *id,
                        const Fs__ProcessStatus *status)
{
    const struct entry *entry = ledger_entry(worker->world, id->owner);
    /* [A stock worker keeps no report], and a supervised driver's is lost at a change of link. */
    if (id->driver && entry->submission->driver->supervise &&
        ledger_worker(worker)->new_link != NO_LINK)
        return;
    FOR_EACH_VALUE (struct run, run, entry->runs) {
        /* A list that has come since the end may be from a newer link, and have overtaken this. */
        if (process_has_ended(status) && run->worker && run->worker->node == worker &&
            run->worker->listed_ms <= run->started_ms + run->age_ms &&
            (id->driver || id->number == run->number))
            run->end_reported_in = ledger_term(worker->world);
    }
}

void note_message(const struct node *sender, const struct node *receiver, link_id link,
                  GBytes *packed)
{
    const struct term *term = ledger_term(sender->world);
    bool is_stock = sender->machine->role == HOSTS_SPARK_WORKER;
    if (!(is_stock || sender->machine->role == HOSTS_NATIVE_WORKER) || !term ||
        receiver != term->leader)
        return;
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, packed, NULL);
    /* [Silent peers]: a worker that has yet to register with this leader is still reconnecting. */
    if (!is_stock && message->body_case == FS__MESSAGE__BODY_HEARTBEAT &&
        ledger_worker(sender)->registered_epoch == term->epoch)
        note_heartbeat(ledger_worker(sender));
    if (is_stock && message->body_case == FS__MESSAGE__BODY_EXECUTOR_STATE_CHANGED)
        note_report(sender, message->executor_state_changed->id,
                    message->executor_state_changed->status);
    if (is_stock && message->body_case == FS__MESSAGE__BODY_DRIVER_STATE_CHANGED)
        note_report(sender, message->driver_state_changed->id,
                    message->driver_state_changed->status);
    if (is_stock && message->body_case == FS__MESSAGE__BODY_REGISTER_WORKER)
        ledger_worker(sender)->new_link = link;
    if (message->body_case == FS__MESSAGE__BODY_WORKER_LATEST_STATE ||
        message->body_case == FS__MESSAGE__BODY_WORKER_SCHEDULER_STATE_RESPONSE) {
        if (ledger_worker(sender)->new_link == link)
            ledger_worker(sender)->new_link = NO_LINK;
        ledger_worker(sender)->listed_ms = world_now_ms(sender->world);
    }
}

void ledger_add_term(struct node *leader, uint64_t epoch)
{
    struct world *world = leader->world;
    FOR_EACH_VALUE (struct worker_facts, worker, world->ledger->workers) {
        worker->silent_epoch = silent_epoch(worker);
        worker->new_link = NO_LINK;
    }
    GPtrArray *terms = world->ledger->terms;
    if (terms->len > 0)
        ((struct term *)terms->pdata[terms->len - 1])->until_ms = world_now_ms(world);
    struct term *term = WORLD_NEW(world, struct term);
    *term = (struct term){leader, epoch, world_now_ms(world), NEVER};
    g_ptr_array_add(terms, term);
}

struct submission *ledger_submission(const struct world *world, const char *name)
{
    return g_hash_table_lookup(world->ledger->submissions_by_name, name);
}

struct entry *ledger_entry(const struct world *world, const char *id)
{
    return g_hash_table_lookup(world->ledger->entries_by_id, id);
}

struct worker_facts *ledger_worker(const struct node *node)
{
    FOR_EACH_VALUE (struct worker_facts, worker, node->world->ledger->workers) {
        if (worker->node == node)
            return worker;
    }
    return NULL;
}

struct master_facts *ledger_master(const struct node *node)
{
    FOR_EACH_VALUE (struct master_facts, master, node->world->ledger->masters) {
        if (master->node == node)
            return master;
    }
    return NULL;
}

const struct term *ledger_term(const struct world *world)
{
    GPtrArray *terms = world->ledger->terms;
    return terms->len > 0 ? terms->pdata[terms->len - 1] : NULL;
}

struct run *entry_run(struct entry *entry, uint32_t number)
{
    FOR_EACH_VALUE (struct run, run, entry->runs) {
        if (run->number == number)
            return run;
    }
    struct run *run = WORLD_NEW(entry->submission->client->world, struct run);
    *run = (struct run){.entry = entry, .number = number};
    g_ptr_array_add(entry->runs, run);
    return run;
}

bool entry_keeps_targets(const struct entry *entry)
{
    for (unsigned i = entry->promised_targets; i < entry->targets->len; i++) {
        const struct targets *asked = &g_array_index(entry->targets, struct targets, i);
        if (memcmp(asked, &entry->stored_targets, sizeof *asked) == 0)
            return true;
    }
    return false;
}

#include "actors/queue_orders.h"

#include "actors/workload.h"

static char *draw_name(struct rng *rng)
{
    static char *const names[] = {"default", "a", "b", "b/c"};
    return names[rng_between(rng, 0, G_N_ELEMENTS(names) - 1)];
}

void queue_orders_name_queue(struct world *world, Fs__Command *command)
{
    if (!world->scenario.has_queues)
        return;
    char *name = draw_name(&world->rng);
    char *priority = rng_one_in(&world->rng, 4) ? "1" : "0";
    Fs__Variable *variables[] = {PB(Variable, .name = QUEUE_VARIABLE, .value = name),
                                 PB(Variable, .name = PRIORITY_VARIABLE, .value = priority)};
    const Fs__Command *kept = world_keep(
        world, pb_copy(PB(Command, .n_environment = 2, .environment = variables)), pb_free);
    command->n_environment = kept->n_environment;
    command->environment = kept->environment;
}

static void draw_queue(GString *text, struct rng *rng, const char *name)
{
    static const char *const lines[] = {
        "order fair",      "order fair",  "preemptible false", "guarantee.cores 2",
        "guarantee.gpu 1", "max.cores 3", "max.memory 2g",     "max.apps 1",
    };
    g_string_append_printf(text, "queue.%s.weight %d\n", name, rng_between(rng, 1, 3));
    while (rng_one_in(rng, 2))
        g_string_append_printf(text, "queue.%s.%s\n", name,
                               lines[rng_between(rng, 0, G_N_ELEMENTS(lines) - 1)]);
}

/* Every file has the queues that jobs name, so that none is refused. */
static GString *draw_file(struct rng *rng)
{
    GString *text = g_string_new(NULL);
    draw_queue(text, rng, "default");
    draw_queue(text, rng, "a");
    draw_queue(text, rng, "b");
    draw_queue(text, rng, "b/c");
    if (rng_one_in(rng, 2))
        draw_queue(text, rng, PASSING_QUEUE);
    if (!rng_one_in(rng, 6))
        g_string_append_printf(text, "preemption.after %dms\n", RNG_PICK(rng, 0, 100, 2000));
    g_string_append_printf(text, "preemption.grace %dms\n", RNG_PICK(rng, 0, 500, 3000));
    if (rng_one_in(rng, 4))
        g_string_append(text, "drivers.maxShare 0.25\n");
    return text;
}

static struct request *open_order(struct world *world, struct entry *entry, const void *body)
{
    struct request *request = request_new(world, body);
    request->entry = entry;
    ledger_open_order(world, request);
    return request;
}

/* The file, and each job, has one order open at a time, so the oracle knows what must result. */
struct request *queue_orders_draw(struct world *world)
{
    struct rng *rng = &world->rng;
    GPtrArray *entries = world->ledger->entries;
    bool has_file = world->ledger->queue_file != NULL;
    if (has_file && entries->len > 0 && !rng_one_in(rng, 3)) {
        struct entry *entry = entries->pdata[rng_between(rng, 0, entries->len - 1)];
        Fs__RequestMove *move = PB(RequestMove, .id = entry->id, .sets_priority = true);
        move->queue = rng_one_in(rng, 4) ? PASSING_QUEUE : draw_name(rng);
        move->priority = rng_between(rng, -1, 2);
        return open_move(entry) ? NULL : open_order(world, entry, move);
    }
    if (ledger_has_open_order(world, PB_DESCRIPTOR_RequestApplyQueues))
        return NULL;
    if (has_file && rng_one_in(rng, 4))
        return open_order(world, NULL, PB(RequestApplyQueues, .clear = true));
    g_autoptr(GString) text = draw_file(rng);
    Fs__QueueText *file = PB(QueueText, .text = {text->len, (uint8_t *)text->str});
    return open_order(world, NULL, PB(RequestApplyQueues, .file = file));
}

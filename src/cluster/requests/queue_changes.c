#include "cluster/requests/queue_changes.h"

static void put(GTree *values, const char *queue, const char *key, const char *resource,
                char *value)
{
    char *name = queue ? g_strconcat("queue.", queue, ".", key, resource, NULL) : g_strdup(key);
    g_tree_replace(values, name, value);
}

static void put_amounts(GTree *values, const char *queue, const char *key,
                        Fs__Amount *const *amounts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double value = amounts[i]->value;
        bool is_memory = g_str_equal(amounts[i]->name, "memory");
        put(values, queue, key, amounts[i]->name,
            is_memory && fmod(value, 1024) == 0
                ? g_strdup_printf("%.0fg", value / 1024)
                : g_strdup_printf("%.0f%s", value, is_memory ? "m" : ""));
    }
}

static void put_queue(GTree *values, const Fs__QueueSettings *queue)
{
    const char *name = queue->name;
    if (queue->weight != 1)
        put(values, name, "weight", "", g_strdup_printf("%g", queue->weight));
    put_amounts(values, name, "guarantee.", queue->guarantee, queue->n_guarantee);
    put_amounts(values, name, "max.", queue->max, queue->n_max);
    if (queue->fair)
        put(values, name, "order", "", g_strdup("fair"));
    if (!queue->preemptible)
        put(values, name, "preemptible", "", g_strdup("false"));
    g_autoptr(GString) users = g_string_new(NULL);
    for (size_t i = 0; i < queue->n_users; i++)
        g_string_append_printf(users, ",%s", queue->users[i]);
    if (users->len > 0)
        put(values, name, "users", "", g_strdup(users->str + 1));
}

static bool takes_work(const struct queues *queues, const char *name)
{
    const struct queue *queue = queue_find(queues, name);
    return queue && !queue->settings->removed;
}

/* The settings that are not at their defaults, of the queues that @proposed has. */
static GTree *values_of(const Fs__QueueFile *file, const struct queues *proposed)
{
    GTree *values = string_tree_new(g_free, g_free);
    if (!file)
        return values;
    if (file->preempts) {
        put(values, NULL, "preemption.after", "",
            g_strdup_printf("%gs", (double)file->preemption_after_ms / 1000));
        put(values, NULL, "preemption.grace", "",
            g_strdup_printf("%gs", (double)file->preemption_grace_ms / 1000));
    }
    if (file->drivers_max_share != 1)
        put(values, NULL, "drivers.maxShare", "", g_strdup_printf("%g", file->drivers_max_share));
    for (size_t i = 0; i < file->n_queues; i++) {
        if (takes_work(proposed, file->queues[i]->name))
            put_queue(values, file->queues[i]);
    }
    return values;
}

static void add_changed_values(GPtrArray *changes, const struct queues *applied,
                               const struct queues *proposed)
{
    g_autoptr(GTree) old = values_of(applied->file, proposed);
    g_autoptr(GTree) new = values_of(proposed->file, proposed);
    FOR_EACH_NODE (node, new) {
        const char *key = g_tree_node_key(node);
        const char *value = g_tree_node_value(node);
        const char *before = g_tree_lookup(old, key);
        if (!before)
            g_ptr_array_add(changes, g_strdup_printf("%s is set to %s", key, value));
        else if (!g_str_equal(before, value))
            g_ptr_array_add(changes, g_strdup_printf("%s goes from %s to %s", key, before, value));
        g_tree_remove(old, key);
    }
    FOR_EACH_NODE (node, old)
        g_ptr_array_add(changes,
                        g_strdup_printf("%s is no longer %s", (char *)g_tree_node_key(node),
                                        (char *)g_tree_node_value(node)));
}

static void add_changed_queues(GPtrArray *changes, const struct queues *applied,
                               const struct queues *proposed)
{
    for (size_t i = 0; i < proposed->file->n_queues; i++) {
        const char *name = proposed->file->queues[i]->name;
        if (takes_work(proposed, name) && !takes_work(applied, name) &&
            !g_str_equal(name, DEFAULT_QUEUE))
            g_ptr_array_add(changes, g_strdup_printf("queue %s is added", name));
    }
    for (size_t i = 0; applied->file && i < applied->file->n_queues; i++) {
        const char *name = applied->file->queues[i]->name;
        if (takes_work(applied, name) && !takes_work(proposed, name))
            g_ptr_array_add(
                changes,
                g_strdup_printf("queue %s is removed%s", name,
                                queue_find(proposed, name) ? ", and its work may finish" : ""));
    }
}

/* What is legal, but probably not meant. */
static void add_doubts(GPtrArray *changes, const struct shares *shares)
{
    struct amounts guaranteed = {0};
    FOR_EACH_VALUE (struct share, share, shares->of_queues->children)
        amounts_add(&guaranteed, &share->queue->guarantee, !share->queue->settings->removed);
    for (enum amount i = 0; i < SHARED_AMOUNTS; i++) {
        const char *name = shares->queues->amount_names[i];
        if (name && i > AMOUNT_GPUS && shares->capacity.of[i] == 0)
            g_ptr_array_add(changes,
                            g_strdup_printf("note: no worker has a resource named %s", name));
        else if (guaranteed.of[i] > shares->capacity.of[i])
            g_ptr_array_add(
                changes, g_strdup_printf("note: the guarantees of %s add up to %.0f%s, but the "
                                         "cluster has %.0f",
                                         name, guaranteed.of[i], i == AMOUNT_MEMORY ? " MiB" : "",
                                         shares->capacity.of[i]));
    }
}

/* A queue's own guarantee has been checked against its cap, but not those of its children. */
static void add_capped_guarantees(GPtrArray *changes, const struct queues *queues)
{
    FOR_EACH_VALUE (struct queue, queue, queues->list) {
        enum amount amount = amounts_excess(&queue->guarantee, &queue->max);
        if (amount != AMOUNT_COUNT)
            g_ptr_array_add(
                changes,
                g_strdup_printf("note: the queues under %s are guaranteed more than its max.%s",
                                queue->settings->name, queues->amount_names[amount]));
    }
}

GPtrArray *list_changes(const struct queues *applied, const struct shares *proposed)
{
    GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);
    add_changed_queues(changes, applied, proposed->queues);
    add_changed_values(changes, applied, proposed->queues);
    add_doubts(changes, proposed);
    add_capped_guarantees(changes, proposed->queues);
    if (!applied->file && !proposed->queues->file->preempts)
        g_ptr_array_add(
            changes,
            g_strdup("note: preemption.after is not set, so work that runs keeps what it has"));
    return changes;
}

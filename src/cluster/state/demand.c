#include "cluster/state/demand.h"

#include "cluster/state/app.h"

struct demand *demand_new(struct app *app, const Fs__Profile *profile)
{
    struct demand *demand = g_new(struct demand, 1);
    *demand = (struct demand){.app = app, .profile = pb_copy(profile)};
    return demand;
}

void demand_free(struct demand *demand)
{
    demand_update(demand, false);
    pb_free(demand->profile);
    g_free(demand);
}

struct executor_request demand_executor_request(const struct demand *demand)
{
    const struct app *app = demand->app;
    const Fs__ApplicationDescription *description = app->record->description;
    const Fs__Profile *profile = demand->profile;
    const Fs__Profile *fallback = description->default_profile;
    int32_t cores = profile->cores ? profile->cores : fallback->cores;
    int32_t memory_mb = profile->memory_mb ? profile->memory_mb : fallback->memory_mb;

    struct executor_request appetite = {
        .step = {MAX(cores, 1), memory_mb ? memory_mb : DEFAULT_MEMORY_MB, profile->n_resources,
                 profile->resources, .spark = *description->command->main_class,
                 .dialect = description->spark_description.len ? app->record->driver->spark_dialect
                                                               : NULL},
        .fixed_cores = cores != 0,
        .executors = profile->target - demand->executors,
    };
    if (profile->id == 0)
        appetite.executors -= app->completed_executors;
    appetite.steps = (app_max_cores(app) - app->cores) / appetite.step.cores;
    if (appetite.fixed_cores || appetite.executors <= 0)
        appetite.steps = MIN(appetite.steps, appetite.executors);
    return appetite;
}

/* ---- Lines ---- */

static int compare_demands(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const struct demand *left = a;
    const struct demand *right = b;
    return left->app == right->app
               ? COMPARE(left->profile->id, right->profile->id)
               : COMPARE(left->app->record->sequence, right->app->record->sequence);
}

/* Equal for two needs just if the same workers have room for them. */
static char *shape_of(const struct need *need)
{
    GString *shape = g_string_new(NULL);
    g_string_printf(shape, "%d %d %d", need->cores, need->memory_mb, need->spark);
    for (size_t i = 0; i < need->n_resources; i++) {
        const Fs__ResourceAmount *resource = need->resources[i];
        g_string_append_printf(shape, " %d %zu:%s", resource->amount, strlen(resource->name),
                               resource->name);
    }
    if (need->dialect)
        g_string_append_printf(shape, "/%s", need->dialect);
    return g_string_free(shape, FALSE);
}

/* To be called when the line has changed. Frees it if it is empty. */
static void repost(struct cluster *cluster, struct demand_line *line)
{
    g_clear_pointer(&line->entry, g_sequence_remove);
    if (!g_sequence_is_empty(line->demands)) {
        struct demand *head = g_sequence_get(g_sequence_get_begin_iter(line->demands));
        line->entry = g_sequence_insert_sorted(cluster->line_heads, head, compare_demands, NULL);
        return;
    }
    g_hash_table_remove(cluster->lines_by_shape, line->shape);
    g_sequence_free(line->demands);
    g_free(line->shape);
    g_free(line);
}

static void join_line(struct cluster *cluster, struct demand *demand, const struct need *need)
{
    g_autofree char *shape = shape_of(need);
    struct demand_line *line = g_hash_table_lookup(cluster->lines_by_shape, shape);
    if (!line) {
        line = g_new(struct demand_line, 1);
        *line =
            (struct demand_line){.shape = g_steal_pointer(&shape), .demands = g_sequence_new(NULL)};
        g_hash_table_insert(cluster->lines_by_shape, line->shape, line);
    }
    demand->line = line;
    demand->place = g_sequence_insert_sorted(line->demands, demand, compare_demands, NULL);
    repost(cluster, line);
    cluster->needs_scheduling = true;
}

void demand_update(struct demand *demand, bool served)
{
    struct cluster *cluster = demand->app->peer.cluster;
    struct executor_request appetite =
        served ? demand_executor_request(demand) : (struct executor_request){0};
    if (appetite.steps > 0 && !demand->line) {
        join_line(cluster, demand, &appetite.step);
    } else if (appetite.steps <= 0 && demand->line) {
        g_clear_pointer(&demand->place, g_sequence_remove);
        repost(cluster, g_steal_pointer(&demand->line));
    }
}

struct demand *demand_next(const struct cluster *cluster, const struct demand *last)
{
    GSequenceIter *next =
        last ? g_sequence_search(cluster->line_heads, (void *)last, compare_demands, NULL)
             : g_sequence_get_begin_iter(cluster->line_heads);
    return g_sequence_iter_is_end(next) ? NULL : g_sequence_get(next);
}

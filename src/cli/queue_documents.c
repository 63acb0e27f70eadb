#include "cli/queue_documents.h"

#include "base/collections.h"
#include "base/units.h"
#include "runner/names.h"
#include "web/message_json.h"

#define NOTE_PREFIX "note: "
#define HOUR_S 3600.0

/* {"cores": 40, "memory_mb": 2048, "gpu": 1} */
static json_t *amounts_of(Fs__Amount *const *amounts, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        const char *name = amounts[i]->name;
        json_object_set_new(object, g_str_equal(name, "memory") ? "memory_mb" : name,
                            number_json(amounts[i]->value));
    }
    return object;
}

/* clang-format off */

static json_t *queue_document(const Fs__QueueSummary *queue)
{
    const Fs__QueueSettings *settings = queue->settings;
    json_t *users = json_array();
    for (size_t i = 0; i < settings->n_users; i++)
        json_array_append_new(users, json_string(settings->users[i]));
    return json_pack("{ss so so so ss so sb sb so so so so sI sI sI so? sI}",
        "name", settings->name,
        "weight", number_json(settings->weight),
        "guarantee", amounts_of(settings->guarantee, settings->n_guarantee),
        "max", amounts_of(settings->max, settings->n_max),
        "order", settings->fair ? "fair" : "fifo",
        "users", users,
        "preemptible", settings->preemptible,
        "removed", settings->removed,
        "used", amounts_of(queue->used, queue->n_used),
        "fair", amounts_of(queue->fair, queue->n_fair),
        "used_share", number_json(queue->used_share),
        "fair_share", number_json(queue->fair_share),
        "running", (json_int_t)queue->running,
        "apps_waiting", (json_int_t)queue->waiting_apps,
        "drivers_waiting", (json_int_t)queue->waiting_drivers,
        "longest_wait_ms", queue->longest_wait_ms ? json_integer(queue->longest_wait_ms) : NULL,
        "preemptions", (json_int_t)queue->preemptions);
}

json_t *queues_document(const Fs__QueuesResponse *response)
{
    const Fs__QueueFile *file = response->file;
    json_t *queues = json_array();
    for (size_t i = 0; i < response->n_queues; i++)
        json_array_append_new(queues, queue_document(response->queues[i]));
    return json_pack("{sb so? so? so? so so}",
        "has_file", response->has_file,
        "preemption_after_ms", file->preempts ? json_integer(file->preemption_after_ms) : NULL,
        "preemption_grace_ms", file->preempts ? json_integer(file->preemption_grace_ms) : NULL,
        "drivers_max_share", response->has_file ? number_json(file->drivers_max_share) : NULL,
        "capacity", amounts_of(response->capacity, response->n_capacity),
        "queues", queues);
}

static json_t *preempted_document(const Fs__Placement *executor)
{
    const Fs__Process *process = executor->process;
    g_autofree char *id = process_name(process->id);
    return json_pack("{ss ss si si ss}",
        "id", id,
        "worker", executor->worker_id,
        "cores", process->allocation->cores,
        "memory_mb", process->allocation->memory_mb,
        "preempted_for", process->preempted_for);
}

/* clang-format on */

json_t *changes_document(const Fs__QueuesResponse *response, bool applied)
{
    json_t *changes = json_array();
    json_t *notes = json_array();
    for (size_t i = 0; i < response->n_changes; i++) {
        const char *text = response->changes[i];
        if (g_str_has_prefix(text, NOTE_PREFIX))
            json_array_append_new(notes, json_string(text + strlen(NOTE_PREFIX)));
        else
            json_array_append_new(changes, json_string(text));
    }
    json_t *preempted = json_array();
    for (size_t i = 0; i < response->n_preempted; i++)
        json_array_append_new(preempted, preempted_document(response->preempted[i]));
    return json_pack("{sb so so so so}", "applied", applied, "changes", changes, "notes", notes,
                     "preempted", preempted, "result", queues_document(response));
}

/* ---- Usage ---- */

static int compare_names(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const Fs__UsageRow *left = a;
    const Fs__UsageRow *right = b;
    int order = g_strcmp0(left->queue, right->queue);
    return order ? order : g_strcmp0(left->user, right->user);
}

static int compare_use(const void *a, const void *b)
{
    return COMPARE((*(Fs__UsageRow *const *)b)->core_seconds,
                   (*(Fs__UsageRow *const *)a)->core_seconds);
}

static json_t *usage_row_document(const Fs__UsageRow *row)
{
    return json_pack("{ss? ss? sf sf sf}", "queue", row->queue, "user",
                     row->user && *row->user ? row->user : NULL, "core_hours",
                     row->core_seconds / HOUR_S, "memory_gib_hours",
                     row->memory_mb_seconds / KIB / HOUR_S, "gpu_hours", row->gpu_seconds / HOUR_S);
}

json_t *usage_document(const Fs__UsageResponse *response, bool by_queue, bool by_user)
{
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GTree) by_names = g_tree_new_with_data(compare_names, NULL);
    for (size_t i = 0; i < response->n_rows; i++) {
        const Fs__UsageRow *row = response->rows[i];
        const Fs__UsageRow *names =
            PB(UsageRow, .queue = by_queue ? row->queue : NULL, .user = by_user ? row->user : NULL);
        Fs__UsageRow *sum = g_tree_lookup(by_names, names);
        if (!sum) {
            sum = g_memdup2(names, sizeof *names);
            g_ptr_array_add(sums, sum);
            g_tree_insert(by_names, sum, sum);
        }
        sum->core_seconds += row->core_seconds;
        sum->memory_mb_seconds += row->memory_mb_seconds;
        sum->gpu_seconds += row->gpu_seconds;
    }
    g_ptr_array_sort(sums, compare_use);
    json_t *rows = json_array();
    FOR_EACH_VALUE (const Fs__UsageRow, sum, sums)
        json_array_append_new(rows, usage_row_document(sum));
    return json_pack("{ss so}", "first_day", response->first_day, "rows", rows);
}

#include "cli/queue_tables.h"

#include "cli/table.h"

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* ---- The tree ---- */

static const struct column queue_columns[] = {
    {"Queue", CELL_TEXT, "name", NULL},        {"Weight", CELL_NUMBER, "weight", NULL},
    {"Use", CELL_NUMBER, "use", NULL},         {"Share", CELL_NUMBER, "share", NULL},
    {"Cores", CELL_NUMBER, "cores", NULL},     {"Memory", CELL_MEMORY, "memory_mb", NULL},
    {"GPUs", CELL_NUMBER, "gpu", NULL},        {"Running", CELL_NUMBER, "running", NULL},
    {"Waiting", CELL_NUMBER, "waiting", NULL}, {"Longest", CELL_DURATION, "longest_wait_ms", NULL},
    {"Rules", CELL_REMARK, "rules", NULL},     {0},
};

static json_t *percent(double share)
{
    return json_sprintf(share > 0 && share < 0.0995 ? "%.2g%%" : "%.0f%%", 100 * share);
}

/* "; cap 60 cores, 200 GiB" */
static void append_amounts(GString *text, const char *title, json_t *amounts)
{
    const char *name;
    const json_t *value;
    size_t index = 0;
    json_object_foreach (amounts, name, value) {
        json_int_t amount = json_integer_value(value);
        bool drop_s = amount == 1 && (g_str_equal(name, "cores") || g_str_equal(name, "apps"));
        g_autofree char *words = g_str_equal(name, "memory_mb")
                                     ? format_memory(amount)
                                     : g_strdup_printf("%" JSON_INTEGER_FORMAT " %.*s", amount,
                                                       (int)strlen(name) - drop_s, name);
        if (index++ == 0)
            g_string_append_printf(text, "; %s %s", title, words);
        else
            g_string_append_printf(text, ", %s", words);
    }
}

/* The settings that are not at their defaults, or NULL. */
static json_t *rules_of(const json_t *queue)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (json_is_true(json_object_get(queue, "removed")))
        g_string_append(text, "; removed, and finishing its work");
    append_amounts(text, "guarantee", json_object_get(queue, "guarantee"));
    append_amounts(text, "cap", json_object_get(queue, "max"));
    if (g_str_equal(json_string_value(json_object_get(queue, "order")), "fair"))
        g_string_append(text, "; fair order");
    if (json_is_false(json_object_get(queue, "preemptible")))
        g_string_append(text, "; not preemptible");
    return text->len > 0 ? json_string(text->str + strlen("; ")) : NULL;
}

static json_t *queue_row(const json_t *queue, bool with_rules)
{
    const char *name = json_string_value(json_object_get(queue, "name"));
    int depth = 0;
    for (const char *at = name; *at; at++)
        depth += *at == '/';
    double waiting = number_at(queue, "apps_waiting") + number_at(queue, "drivers_waiting");
    const json_t *used = json_object_get(queue, "used");
    /* clang-format off */
    return json_pack("{so so so so sO* sO* sO* sO sI sO so*}",
        "name", json_sprintf("%*s%s", 2 * depth, "", name),
        "weight", json_sprintf("%g", number_at(queue, "weight")),
        "use", percent(number_at(queue, "used_share")),
        "share", percent(number_at(queue, "fair_share")),
        "cores", json_object_get(used, "cores"),
        "memory_mb", json_object_get(used, "memory_mb"),
        "gpu", json_object_get(used, "gpu"),
        "running", json_object_get(queue, "running"),
        "waiting", (json_int_t)waiting,
        "longest_wait_ms", json_object_get(queue, "longest_wait_ms"),
        "rules", with_rules ? rules_of(queue) : NULL);
    /* clang-format on */
}

char *queues_text(const json_t *document, struct screen screen)
{
    bool has_file = json_is_true(json_object_get(document, "has_file"));
    const json_t *queues = json_object_get(document, "queues");
    g_autoptr(json_t) rows = json_array();
    for (size_t i = 0; i < json_array_size(queues); i++)
        json_array_append_new(rows, queue_row(json_array_get(queues, i), has_file));
    return table_text(queue_columns, rows, screen);
}

/* ---- Usage ---- */

static const struct column usage_columns[] = {
    {"Queue", CELL_NAME, "queue", NULL},
    {"User", CELL_NAME, "user", NULL},
    {"Core-hours", CELL_NUMBER, "core_hours", NULL},
    {"GiB-hours", CELL_NUMBER, "memory_gib_hours", NULL},
    {"GPU-hours", CELL_NUMBER, "gpu_hours", NULL},
    {0},
};

char *usage_text(const json_t *document, struct screen screen)
{
    g_autoptr(json_t) rows = json_deep_copy(json_object_get(document, "rows"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        for (const struct column *column = usage_columns; column->title; column++) {
            double hours = number_at(row, column->key);
            if (column->cell == CELL_NUMBER)
                json_object_set_new(row, column->key,
                                    hours > 0 ? json_sprintf("%.2f", hours) : json_null());
        }
    }
    return table_text(usage_columns, rows, screen);
}

#include "cluster/state/queue_file.h"

#include "base/collections.h"
#include "base/error.h"
#include "base/units.h"
#include "cluster/state/abridge.h"
#include "cluster/state/queue.h"
#include "proto/store.h"
#include "settings/properties.h"

enum {
    MAX_QUEUES = 5000,
    MAX_NAME_SIZE = 128,
    MAX_MISTAKES = 20,
    DEFAULT_GRACE_MS = 60 * 1000,
    LONGEST_MS = 7 * 24 * 3600 * 1000,
};

#define LEAST_WEIGHT 0.01
#define MOST_WEIGHT 10000.0

/* Appends to a repeated field of an owned message. */
#define APPEND(array, count, item) \
    ((array) = g_realloc_n(array, (count) + 1, sizeof(void *)), (array)[(count)++] = (item))

struct reader {
    Fs__QueueFile *file;
    GHashTable *queues;    /* of Fs__QueueSettings, by name */
    GHashTable *users;     /* the name of each one's queue */
    GHashTable *resources; /* the names of those that are counted */
    GHashTable *earlier;   /* of struct property, by key */
};

/* ---- Names ---- */

static bool check_name(const char *name, GError **error)
{
    bool valid = *name && *name != '/' && !g_str_has_suffix(name, "/") && !strstr(name, "//");
    for (const char *at = name; *at; at = g_utf8_next_char(at))
        valid &= g_unichar_isalnum(g_utf8_get_char(at)) || strchr("-_/", *at);
    if (!valid)
        return fail_with(error, "a queue's name is made of letters, digits, - and _, with / "
                                "between a queue and its child");
    return strlen(name) <= MAX_NAME_SIZE ||
           fail_with(error, "a queue's name may have %d bytes at most", MAX_NAME_SIZE);
}

static GHashTable *resource_set_new(void)
{
    GHashTable *resources = string_set_new();
    string_set_add(resources, "gpu");
    return resources;
}

static bool count_resource(GHashTable *resources, const char *name, GError **error)
{
    if (g_strv_contains((const char *[]){"cores", "memory", "apps", NULL}, name) ||
        g_hash_table_contains(resources, name))
        return true;
    if (g_hash_table_size(resources) == MAX_NAMED_RESOURCES)
        return fail_with(error,
                         "a file may name %d resources at most, beside cores, memory and gpu",
                         MAX_NAMED_RESOURCES - 1);
    string_set_add(resources, name);
    return true;
}

/* Any word may be the name of a resource, so a slip would otherwise limit nothing, silently. */
static bool check_spelling(const char *name, GError **error)
{
    static const char *const slips[][2] = {
        {"core", "cores"},   {"cores", "cores"}, {"cpu", "cores"},     {"cpus", "cores"},
        {"vcores", "cores"}, {"mem", "memory"},  {"memory", "memory"}, {"ram", "memory"},
        {"gpu", "gpu"},      {"gpus", "gpu"},    {"app", "apps"},      {"apps", "apps"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(slips); i++) {
        if (g_ascii_strcasecmp(name, slips[i][0]) == 0 && !g_str_equal(name, slips[i][1]))
            return fail_with(error, "write \"%s\" in place of \"%s\"", slips[i][1], name);
    }
    return *name || fail_with(error, "it must end in cores, memory, or a resource such as gpu");
}

/* Adds the queue, after those above it, unless it is there. */
static Fs__QueueSettings *add_queue(struct reader *reader, const char *name)
{
    Fs__QueueSettings *queue = g_hash_table_lookup(reader->queues, name);
    if (queue)
        return queue;
    g_autofree char *parent = g_path_get_dirname(name);
    if (strchr(name, '/'))
        add_queue(reader, parent);
    queue = pb_copy(PB(QueueSettings, .name = (char *)name, .weight = 1, .preemptible = true));
    APPEND(reader->file->queues, reader->file->n_queues, queue);
    g_hash_table_insert(reader->queues, queue->name, queue);
    return queue;
}

/* ---- Values ---- */

static bool parse_number(const char *text, double least, double most, double *value, GError **error)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    return (*text && !*end && *value >= least && *value <= most) ||
           fail_with(error, "\"%s\" is not a number from %g to %g", text, least, most);
}

static bool parse_time(const char *text, int64_t *ms, GError **error)
{
    return parse_duration(text, 1000, ms, error) &&
           (*ms <= LONGEST_MS || fail_with(error, "\"%s\" is longer than 7 days", text));
}

static bool parse_amount(const char *name, const char *text, int64_t *value, GError **error)
{
    if (!g_str_equal(name, "memory") || g_str_equal(text, "0"))
        return parse_integer(text, 0, INT32_MAX, value, error);
    if (*text && !text[strspn(text, G_CSET_DIGITS)])
        return fail_with(error, "\"%s\" needs a unit, as in %sm or %sg", text, text, text);
    return parse_memory(text, MIB, value, error);
}

static bool check_guarantees(const Fs__QueueSettings *queue, const char *name, GError **error)
{
    for (size_t i = 0; i < queue->n_guarantee * queue->n_max; i++) {
        const Fs__Amount *guarantee = queue->guarantee[i / queue->n_max];
        const Fs__Amount *max = queue->max[i % queue->n_max];
        if (g_str_equal(guarantee->name, name) && g_str_equal(max->name, name) &&
            guarantee->value > max->value)
            return fail_with(error, "guarantee.%s is more than max.%s", name, name);
    }
    return true;
}

static bool read_amount(struct reader *reader, Fs__QueueSettings *queue, const char *key,
                        const char *text, GError **error)
{
    char *name = strchr(key, '.') + 1;
    bool is_cap = g_str_has_prefix(key, "max.");
    int64_t value;
    if (!is_cap && g_str_equal(name, "apps"))
        return fail_with(error, "a number of apps cannot be guaranteed");
    if (!check_spelling(name, error) || !parse_amount(name, text, &value, error) ||
        !count_resource(reader->resources, name, error))
        return false;
    Fs__Amount *amount = pb_copy(PB(Amount, .name = name, .value = (double)value));
    if (is_cap)
        APPEND(queue->max, queue->n_max, amount);
    else
        APPEND(queue->guarantee, queue->n_guarantee, amount);
    return check_guarantees(queue, name, error);
}

static bool read_users(struct reader *reader, Fs__QueueSettings *queue, const char *text,
                       GError **error)
{
    g_auto(GStrv) users = g_strsplit(text, ",", -1);
    for (char **at = users; *at; at++) {
        const char *user = g_strstrip(*at);
        const char *other = g_hash_table_lookup(reader->users, user);
        if (strpbrk(user, " \t;\"'"))
            return fail_with(error, "put only commas between users, and no quotes around them");
        if (other && other != queue->name)
            return fail_with(error, "the user %s is already in queue %s", user, other);
        if (*user && !other) {
            APPEND(queue->users, queue->n_users, g_strdup(user));
            g_hash_table_insert(reader->users, g_strdup(user), queue->name);
        }
    }
    return true;
}

/* ---- Keys ---- */

static bool read_queue_key(struct reader *reader, Fs__QueueSettings *queue, const char *key,
                           const char *text, GError **error)
{
    if (g_str_equal(key, "weight"))
        return parse_number(text, LEAST_WEIGHT, MOST_WEIGHT, &queue->weight, error);
    if (g_str_has_prefix(key, "guarantee.") || g_str_has_prefix(key, "max."))
        return read_amount(reader, queue, key, text, error);
    if (g_str_equal(key, "users"))
        return read_users(reader, queue, text, error);
    if (g_str_equal(key, "order")) {
        unsigned order = 0;
        bool valid = parse_choice((const char *[]){"fifo", "fair", NULL}, text, &order, error);
        queue->fair = order == 1;
        return valid;
    }
    if (g_str_equal(key, "preemptible")) {
        bool preemptible = true;
        bool valid = parse_boolean(text, &preemptible, error);
        queue->preemptible = preemptible;
        return valid;
    }
    return fail_with(error, "a queue's keys are weight, guarantee.R, max.R, max.apps, order, users "
                            "and preemptible, and a slash nests queues, as in queue.a/b.weight");
}

static bool read_key(struct reader *reader, const char *key, const char *text, GError **error)
{
    Fs__QueueFile *file = reader->file;
    if (g_str_equal(key, "preemption.after")) {
        file->preempts = g_ascii_strcasecmp(text, "never") != 0;
        return !file->preempts || parse_time(text, &file->preemption_after_ms, error);
    }
    if (g_str_equal(key, "preemption.grace"))
        return parse_time(text, &file->preemption_grace_ms, error);
    if (g_str_equal(key, "drivers.maxShare"))
        return parse_number(text, 0, 1, &file->drivers_max_share, error);

    g_auto(GStrv) parts = g_strsplit(key, ".", 3);
    if (g_strv_length(parts) < 3 || !g_str_equal(parts[0], "queue"))
        return fail_with(error, "the keys are preemption.after, preemption.grace, "
                                "drivers.maxShare and queue.NAME.KEY");
    return check_name(parts[1], error) &&
           read_queue_key(reader, add_queue(reader, parts[1]), parts[2], text, error);
}

static bool read_property(struct reader *reader, struct property *property, GError **error)
{
    const struct property *earlier = g_hash_table_lookup(reader->earlier, property->key);
    if (property->problem)
        return fail_with(error, "%s", property->problem);
    if (strchr(property->value, '#'))
        return fail_with(error, "a comment needs a line of its own");
    if (earlier)
        return g_str_equal(earlier->value, property->value) ||
               fail_with(error, "line %u gives it another value", earlier->line);
    g_hash_table_insert(reader->earlier, property->key, property);
    return read_key(reader, property->key, property->value, error);
}

static bool read_properties(struct reader *reader, const char *file_name, GPtrArray *properties,
                            GError **error)
{
    g_autoptr(GString) mistakes = g_string_new(NULL);
    unsigned count = 0;
    FOR_EACH_VALUE (struct property, property, properties) {
        g_autoptr(GError) mistake = NULL;
        if (read_property(reader, property, &mistake) || ++count > MAX_MISTAKES)
            continue;
        g_autofree char *key = text_abridge(property->key);
        g_autofree char *why = text_abridge(mistake->message);
        g_string_append_printf(mistakes, "\n%s:%u: %s: %s", file_name, property->line, key, why);
    }
    if (count > MAX_MISTAKES)
        g_string_append_printf(mistakes, "\nand %u more", count - MAX_MISTAKES);
    return count == 0 || fail_with(error, "%s", mistakes->str + 1);
}

Fs__QueueFile *queue_file_parse(const char *file_name, const ProtobufCBinaryData *text,
                                GError **error)
{
    g_autoptr(Fs__QueueFile) file = pb_copy(PB(
        QueueFile, .text = *text, .preemption_grace_ms = DEFAULT_GRACE_MS, .drivers_max_share = 1));
    if (text->len > MAX_RECORD_SIZE / 2) {
        fail_with(error, "%s is larger than %d bytes", file_name, MAX_RECORD_SIZE / 2);
        return NULL;
    }
    g_autoptr(GPtrArray) properties =
        properties_parse(file_name, text->len ? (const char *)text->data : "", text->len, error);
    g_autoptr(GHashTable) queues = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) users = string_set_new();
    g_autoptr(GHashTable) resources = resource_set_new();
    g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
    struct reader reader = {file, queues, users, resources, earlier};
    if (!properties || !read_properties(&reader, file_name, properties, error))
        return NULL;
    add_queue(&reader, DEFAULT_QUEUE);
    return queue_file_check(file, error) ? g_steal_pointer(&file) : NULL;
}

/* ---- Checking a file that was stored, or that has gained removed queues ---- */

static bool check_amounts(GHashTable *resources, Fs__Amount *const *amounts, size_t count,
                          GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!(amounts[i]->value >= 0 && amounts[i]->value <= INT32_MAX))
            return fail_with(error, "an amount of %s is out of range", amounts[i]->name);
        if (!count_resource(resources, amounts[i]->name, error))
            return false;
    }
    return true;
}

bool queue_file_check(const Fs__QueueFile *file, GError **error)
{
    if (file->n_queues > MAX_QUEUES || pb_size(file) > MAX_RECORD_SIZE - 1000)
        return fail_with(error, "it is too large: there may be %d queues, in 1 MB", MAX_QUEUES);
    g_autoptr(GHashTable) names = string_set_new();
    g_autoptr(GHashTable) resources = resource_set_new();
    bool valid = (uint64_t)file->preemption_after_ms <= LONGEST_MS &&
                 (uint64_t)file->preemption_grace_ms <= LONGEST_MS && file->drivers_max_share >= 0;
    for (size_t i = 0; i < file->n_queues; i++) {
        const Fs__QueueSettings *queue = file->queues[i];
        if (!check_name(queue->name, error) ||
            !check_amounts(resources, queue->guarantee, queue->n_guarantee, error) ||
            !check_amounts(resources, queue->max, queue->n_max, error))
            return false;
        g_autofree char *parent = g_path_get_dirname(queue->name);
        valid &= (!strchr(queue->name, '/') || g_hash_table_contains(names, parent)) &&
                 queue->weight >= LEAST_WEIGHT && queue->weight <= MOST_WEIGHT &&
                 g_hash_table_add(names, g_strdup(queue->name));
    }
    return (valid && g_hash_table_contains(names, DEFAULT_QUEUE)) ||
           fail_with(error, "its queues do not form a tree, or a number is out of range");
}

#include "cluster/requests/queue_choice.h"

#include "base/error.h"
#include "base/units.h"

enum {
    MAX_NAME_LENGTH = 128,
    MAX_LIST_SIZE = 500,
};

bool check_queue_name(const struct cluster *cluster, const char *name, GError **error)
{
    const Fs__QueueFile *file = cluster->queues->file;
    const struct queue *queue = queue_find(cluster->queues, name);
    if (queue && !queue->settings->removed)
        return true;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < file->n_queues && known->len <= MAX_LIST_SIZE; i++) {
        if (!file->queues[i]->removed)
            g_string_append_printf(known, ", %s", file->queues[i]->name);
    }
    return fail_with(error, "there is no queue \"%s\"; the queues are %s%s", name, known->str + 2,
                     known->len > MAX_LIST_SIZE ? ", and those that `firesteel queues` shows" : "");
}

/* The caller owns the result. */
static char *named_queue(const Fs__Command *command)
{
    const char *name = command_setting(command, QUEUE_VARIABLE);
    return g_strstrip(g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_NAME_LENGTH + 1)));
}

static Fs__QueueChoice *choose(const struct cluster *cluster, const Fs__Command *command,
                               const char *user, GError **error)
{
    g_autofree char *name = named_queue(command);
    const char *text = command_setting(command, PRIORITY_VARIABLE);
    int64_t priority = 0;
    bool is_number = !*text || parse_integer(text, INT32_MIN, INT32_MAX, &priority, NULL);
    if (!cluster->queues->file)
        return pb_copy(
            PB(QueueChoice, .queue = name, .priority = is_number ? (int32_t)priority : 0));

    if (*name && !check_queue_name(cluster, name, error))
        return NULL;
    if (!is_number) {
        fail_with(error, PRIORITY_VARIABLE " must be a whole number from %d to %d", INT32_MIN,
                  INT32_MAX);
        return NULL;
    }
    return pb_copy(PB(QueueChoice, .queue = queue_for(cluster->queues, name, user)->settings->name,
                      .priority = (int32_t)priority));
}

Fs__QueueChoice *choose_for_driver(const struct cluster *cluster,
                                   const Fs__DriverDescription *description, GError **error)
{
    return choose(cluster, description->command, driver_user(description), error);
}

const struct driver *driver_of_app(const struct cluster *cluster, const Fs__Command *command)
{
    return driver_find(cluster, command_setting(command, DRIVER_ID_VARIABLE));
}

const struct driver *driver_to_count_with(const struct cluster *cluster, const Fs__Command *command)
{
    const struct driver *driver = driver_of_app(cluster, command);
    if (!driver)
        return NULL;
    g_autofree char *own = named_queue(command);
    g_autofree char *drivers = named_queue(driver->record->description->command);
    return !*own || g_str_equal(own, drivers) ? driver : NULL;
}

Fs__QueueChoice *choose_for_app(const struct cluster *cluster,
                                const Fs__ApplicationDescription *description, GError **error)
{
    const struct driver *driver = driver_to_count_with(cluster, description->command);
    return driver ? pb_copy(driver->job.choice)
                  : choose(cluster, description->command, description->user, error);
}

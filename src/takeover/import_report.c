#include "takeover/import_report.h"

#include "base/collections.h"
#include "base/log.h"

static const char *plural(const GPtrArray *items)
{
    return items->len == 1 ? "" : "s";
}

char *import_count(const struct import *import)
{
    return g_strdup_printf("%u worker%s, %u app%s and %u driver%s", import->workers->len,
                           plural(import->workers), import->apps->len, plural(import->apps),
                           import->drivers->len, plural(import->drivers));
}

static void list_driver(const struct import *import, const struct imported_driver *driver,
                        GString *text)
{
    const Fs__DriverDescription *description = driver->record->description;
    g_autofree char *name = text_escape(description->name);
    g_string_append_printf(text, "  %s  %s, %s", driver->record->id, name,
                           description->supervise ? "supervised, " : "");
    if (driver->worker)
        g_string_append_printf(text, "%s on %s\n", PB_STATE_NAME(driver_state, driver->state),
                               driver->worker->id);
    else if (import_leaves_alone(import, driver))
        g_string_append(text, "left alone: it may run on a worker whose record is unreadable\n");
    else
        g_string_append(text, "queued\n");
}

void import_list(const struct import *import, GString *text)
{
    FOR_EACH_VALUE (Fs__WorkerRecord, record, import->workers) {
        const Fs__WorkerDescription *worker = record->description;
        g_string_append_printf(text, "  %s  %d cores, %d MiB\n", worker->id,
                               worker->capacity->cores, worker->capacity->memory_mb);
    }
    FOR_EACH_VALUE (Fs__AppRecord, app, import->apps) {
        g_autofree char *name = text_escape(app->description->name);
        g_string_append_printf(text, "  %s  %s\n", app->id, name);
    }
    FOR_EACH_VALUE (struct imported_driver, driver, import->drivers)
        list_driver(import, driver, text);
}

void import_log_warnings(const struct import *import)
{
    FOR_EACH_VALUE (char, warning, import->warnings)
        g_warning("%s", warning);
}

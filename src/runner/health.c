#include "runner/health.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/error.h"
#include "runner/folder.h"
#include "runner/jvm_command.h"
#include "runner/memfd.h"
#include "runner/spark_homes.h"

/* An executor can do without some of the scratch folders. */
static bool check_scratch_dirs(const struct settings *settings, GError **error)
{
    g_auto(GStrv) folders = g_strsplit(settings->local_dirs, ",", -1);
    for (char **folder = folders; *folder; folder++) {
        if (folder_make_writable(*folder, 0700, folder[1] ? NULL : error))
            return true;
    }
    return false;
}

static bool check_java(GError **error)
{
    g_autofree char *java = own_java_program(error);
    return java && (access(java, X_OK) == 0 || fail_with_errno(error, "cannot run %s", java));
}

static Fs__WorkerDescription *finding(const char *problem, bool launches_nothing)
{
    g_autofree char *text = g_utf8_make_valid(problem, -1);
    return pb_copy(PB(WorkerDescription, .problem = text, .launches_nothing = launches_nothing,
                      .lacks_spark = true));
}

static Fs__WorkerDescription *check_spark(const struct settings *settings)
{
    if (!settings->spark_home && !settings->spark_homes)
        return finding("", false);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) releases = spark_homes_read(settings, &error);
    if (!releases || !host_suits_spark(settings->host, &error) ||
        !check_scratch_dirs(settings, &error))
        return finding(error->message, false);
    g_autofree char *problem = g_utf8_make_valid(check_java(&error) ? "" : error->message, -1);
    return pb_copy(PB(WorkerDescription, .problem = problem, PB_ARRAY(spark_releases, releases)));
}

/* NULL if all is well. */
static Fs__WorkerDescription *check_work_dir(const struct settings *settings)
{
    g_autoptr(GError) error = NULL;
    return folder_make_writable(settings->work_dir, 0777, &error) ? NULL
                                                                  : finding(error->message, true);
}

Fs__WorkerDescription *health_check(const struct settings *settings)
{
    Fs__WorkerDescription *found = check_work_dir(settings);
    return found ? found : check_spark(settings);
}

static bool write_finding(Fs__WorkerDescription *taken)
{
    g_autoptr(Fs__WorkerDescription) found = taken;
    g_autoptr(GBytes) packed = pb_pack(found);
    size_t size;
    const void *data = g_bytes_get_data(packed, &size);
    return pwrite(STDOUT_FILENO, data, size, 0) == (ssize_t)size &&
           ftruncate(STDOUT_FILENO, (off_t)size) == 0;
}

int health_main(void)
{
    g_autoptr(GVariant) packed = memfd_read_variant(STDIN_FILENO, PACKED_SETTINGS, NULL);
    g_autoptr(Settings) settings = packed ? settings_unpack(packed, NULL) : NULL;
    if (!settings || !write_finding(finding("its work folder does not answer", true)))
        return EXIT_FAILURE;
    Fs__WorkerDescription *found = check_work_dir(settings);
    if (!found && write_finding(finding("a scratch folder, Spark or Java does not answer", false)))
        found = check_spark(settings);
    return found && write_finding(found) ? EXIT_SUCCESS : EXIT_FAILURE;
}

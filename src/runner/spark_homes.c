#include "runner/spark_homes.h"

#include "base/error.h"
#include "proto/releases.h"

static GStrv list_homes(const struct settings *settings)
{
    g_autoptr(GStrvBuilder) homes = g_strv_builder_new();
    if (settings->spark_home)
        g_strv_builder_add(homes, settings->spark_home);
    g_auto(GStrv) more = g_strsplit(settings->spark_homes ? settings->spark_homes : "", ",", -1);
    for (char **home = more; *home; home++) {
        if (g_strcmp0(*home, settings->spark_home) != 0)
            g_strv_builder_add(homes, *home);
    }
    return g_strv_builder_end(homes);
}

/* Reads the versions off a name such as spark-core_2.13-4.1.2.jar. They are empty if there is no
 * such jar. */
static Fs__SparkRelease *read_release(const char *home, GError **error)
{
    g_autofree char *path = g_build_filename(home, "jars", NULL);
    g_autoptr(GDir) jars = g_dir_open(path, 0, NULL);
    if (!jars) {
        fail_with_errno(error, "there is no folder %s to read Spark from", path);
        return NULL;
    }
    g_autoptr(GRegex) core =
        g_regex_new("^spark-core_(\\d+\\.\\d+)-(\\d[!-~]*)(?<!-tests|-sources|-javadoc)\\.jar$",
                    G_REGEX_RAW, 0, NULL);
    for (const char *name; (name = g_dir_read_name(jars));) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(core, name, 0, &match))
            continue;
        g_autofree char *scala_version = g_match_info_fetch(match, 1);
        g_autofree char *version = g_match_info_fetch(match, 2);
        return pb_copy(PB(SparkRelease, .version = version, .scala_version = scala_version));
    }
    return pb_copy(PB(SparkRelease));
}

/* The installations that can be used. If any shows its release, those that do not are left out. */
struct installations {
    GPtrArray *homes;
    GPtrArray *releases; /* one for each home, or none at all */
};

static void installations_clear(struct installations *found)
{
    g_clear_pointer(&found->homes, g_ptr_array_unref);
    g_clear_pointer(&found->releases, g_ptr_array_unref);
}

typedef struct installations Installations;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Installations, installations_clear)

static bool find_installations(struct installations *found, const struct settings *settings,
                               GError **error)
{
    *found = (struct installations){g_ptr_array_new_with_free_func(g_free),
                                    g_ptr_array_new_with_free_func(pb_free)};
    g_autoptr(GError) first_failure = NULL;
    const char *unnamed = NULL;
    g_auto(GStrv) homes = list_homes(settings);
    for (char **home = homes; *home; home++) {
        g_autoptr(Fs__SparkRelease) release =
            read_release(*home, first_failure ? NULL : &first_failure);
        if (release && *release->version) {
            g_ptr_array_add(found->homes, g_strdup(*home));
            g_ptr_array_add(found->releases, g_steal_pointer(&release));
        } else if (release && !unnamed) {
            unnamed = *home;
        }
    }
    if (found->homes->len == 0 && unnamed)
        g_ptr_array_add(found->homes, g_strdup(unnamed));
    return found->homes->len > 0 || !first_failure ||
           fail_with(error, "SPARK_HOME holds no Spark: %s", first_failure->message);
}

GPtrArray *spark_homes_read(const struct settings *settings, GError **error)
{
    g_auto(Installations) found = {0};
    return find_installations(&found, settings, error) ? g_steal_pointer(&found.releases) : NULL;
}

static struct wanted_release wanted_by(const Fs__Message *order)
{
    if (order->body_case == FS__MESSAGE__BODY_LAUNCH_DRIVER)
        return release_for_driver(order->launch_driver->description);
    return release_for_app(order->launch_executor->description,
                           order->launch_executor->spark_dialect);
}

bool spark_homes_choose(struct launch_request *request, GError **error)
{
    if (!command_is_jvm(order_command(request->order)))
        return true;
    g_auto(Installations) found = {0};
    if (!find_installations(&found, request->settings, error))
        return false;

    int chosen = 0;
    if (found.releases->len > 0) {
        Fs__SparkRelease **releases = (Fs__SparkRelease **)found.releases->pdata;
        struct wanted_release wanted = wanted_by(request->order);
        chosen = release_choose(releases, found.releases->len, wanted);
        if (chosen < 0) {
            g_autofree char *name = release_describe(wanted);
            return fail_with(error, "this worker has no %s", name);
        }
        g_autofree char *minor = release_minor_version(releases[chosen]->version);
        request->spark_version =
            g_strdup(strlen(wanted.version) > strlen(minor) ? wanted.version : minor);
    }
    if (found.homes->len > 0) {
        g_free(request->settings->spark_home);
        request->settings->spark_home = g_strdup(found.homes->pdata[chosen]);
    }
    return true;
}

void spark_homes_log(const struct settings *settings)
{
    g_auto(GStrv) homes = list_homes(settings);
    if (!homes[0])
        g_info("SPARK_HOME is not set, so this worker gets none of Spark's executors and drivers");
    for (char **home = homes; *home; home++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Fs__SparkRelease) release = read_release(*home, &error);
        if (error)
            g_warning("%s", error->message);
        else if (*release->version)
            g_info("%s holds Spark %s for Scala %s", *home, release->version,
                   release->scala_version);
        else if (homes[1])
            g_warning("%s has no jars/spark-core_*.jar, so its release is not known", *home);
    }
}

/* firesteel master, firesteel worker, firesteel config */
#include <signal.h>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/terminal.h"
#include "master/daemon.h"
#include "net/certificates.h"
#include "settings/listing.h"
#include "takeover/preview.h"
#include "worker/daemon.h"

static int with_settings(enum daemon daemon, bool (*use)(struct settings *, GError **), char **argv,
                         GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(Settings) settings = settings_load(daemon, argv, environment, error);
    if (!settings)
        return STATUS_USAGE;
    return use(settings, error) ? STATUS_OK : STATUS_FAILED;
}

static void do_nothing(int number G_GNUC_UNUSED)
{
}

/* A SIGHUP must not kill a daemon that is starting or stopping. It is caught and not ignored, since
 * children would inherit that. */
static void disarm_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, do_nothing);
}

static int run_master(char **argv, GError **error)
{
    disarm_signals();
    return with_settings(DAEMON_MASTER, master_run, argv, error);
}

static int run_worker(char **argv, GError **error)
{
    disarm_signals();
    return with_settings(DAEMON_WORKER, worker_run, argv, error);
}

static bool print_settings(struct settings *settings, GError **error)
{
    /* Only a warning, since the settings may be meant for another host. */
    g_autoptr(GError) problem = NULL;
    if (!certificates_check(settings, &problem))
        g_warning("%s", problem->message);
    print_text(settings_describe(settings));
    if (!settings->take_over_from_spark)
        return true;
    g_autofree char *preview = takeover_preview(settings, error);
    if (preview)
        print_text(g_strconcat("\n", preview, NULL));
    return preview != NULL;
}

static int show_config(char **argv, GError **error)
{
    if (g_strcmp0(argv[1], command_master.name) == 0)
        return with_settings(DAEMON_MASTER, print_settings, argv + 1, error);
    if (g_strcmp0(argv[1], command_worker.name) == 0)
        return with_settings(DAEMON_WORKER, print_settings, argv + 1, error);
    fail_with(error, "say whose settings: firesteel config master|worker [ARGUMENT...]");
    return STATUS_USAGE;
}

const struct command command_master = {
    .name = "master",
    .summary = "Run a master",
    .main = run_master,
};

const struct command command_worker = {
    .name = "worker",
    .summary = "Run a worker",
    .main = run_worker,
};

const struct command command_config = {
    .name = "config",
    .summary = "Print a daemon's settings, and where each came from",
    .usage = {"master|worker [ARGUMENT...]"},
    .details = "It takes that daemon's arguments and environment, and starts nothing. With\n"
               "spark.firesteel.takeOverFromSpark, it also lists what a master would take over.",
    .example = "firesteel config master --properties-file /etc/firesteel/firesteel.conf",
    .main = show_config,
};

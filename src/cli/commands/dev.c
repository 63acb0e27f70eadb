/* firesteel dev */
#include <errno.h>
#include <signal.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/dev_cluster.h"
#include "cli/terminal.h"
#include "client/client.h"
#include "runner/child.h"
#include "runner/folder.h"
#include "settings/secrets.h"

enum {
    FOR_EVER = -1,
    POLL_MS = 10,
    STOPPING_MS = 20 * 1000,
};

struct dev {
    struct dev_cluster *cluster;
    struct firesteel *client;
    const struct dev_daemon *leader; /* the last leader that we have printed */
    struct dev_daemon *stopping;
    bool had_secret; /* in the environment */
    bool interrupted;
};

static void on_signal(evutil_socket_t number, short what G_GNUC_UNUSED, void *context)
{
    struct dev *dev = context;
    dev->interrupted |= number != SIGCHLD; /* which only has to wake the loop */
}

static struct dev_daemon *find_ended(const struct dev *dev)
{
    for (int i = 0; i < DEV_DAEMONS; i++) {
        struct dev_daemon *daemon = &dev->cluster->daemons[i];
        if (daemon->pid && child_has_ended(daemon->pid))
            return daemon;
    }
    return NULL;
}

/* Returns the leader if it differs from the one that we printed last, or else NULL. */
static const struct dev_daemon *find_new_leader(const struct dev *dev)
{
    const Fs__Message *announcement = client_leader(dev->client);
    for (int i = 0; announcement && i < DEV_MASTERS; i++) {
        const struct dev_daemon *master = &dev->cluster->daemons[i];
        if (master != dev->leader && master->pid &&
            g_str_equal(master->url, announcement->master_changed->url))
            return master;
    }
    return NULL;
}

static bool has_changed(struct firesteel *client G_GNUC_UNUSED, void *context)
{
    const struct dev *dev = context;
    return dev->interrupted || find_ended(dev) || find_new_leader(dev);
}

static void reap(struct dev_daemon *daemon)
{
    child_reap(daemon->pid);
    daemon->pid = 0;
}

/* ---- Starting ---- */

static bool is_ready(struct dev *dev, firesteel_request *request)
{
    g_autoptr(Fs__Message) answer = client_take(dev->client, *request);
    if (answer || !*request)
        *request = client_ask(dev->client, PB(RequestMasterState, .brief = true));
    return answer && answer->body_case == FS__MESSAGE__BODY_MASTER_STATE_RESPONSE &&
           answer->master_state_response->totals->alive_workers > 0;
}

/* Returns once a master leads and the worker has registered. It also returns true after Ctrl-C. */
static bool start(struct dev *dev, GError **error)
{
    for (int i = 0; i < DEV_DAEMONS; i++) {
        if (!dev_cluster_start(dev->cluster, &dev->cluster->daemons[i], error))
            return false;
    }
    for (firesteel_request request = 0;
         !dev->interrupted && !(is_ready(dev, &request) && dev->leader);) {
        client_run_until(dev->client, has_changed, dev, POLL_MS);
        const struct dev_daemon *leader = find_new_leader(dev);
        dev->leader = leader ? leader : dev->leader;
        const struct dev_daemon *ended = find_ended(dev);
        if (ended) {
            g_autofree char *reason = dev_cluster_last_log_line(dev->cluster, ended);
            return fail_with(error, "%s could not start: %s", ended->name, reason);
        }
    }
    return true;
}

static void print_instructions(const struct dev *dev)
{
    const struct dev_cluster *cluster = dev->cluster;
    GString *text = g_string_new("Three masters and a worker are running.\n\n");
    for (int i = 0; i < DEV_DAEMONS; i++) {
        const struct dev_daemon *daemon = &cluster->daemons[i];
        g_string_append_printf(text, "  %-8s  pid %-7d  %s%s\n", daemon->name, daemon->pid,
                               daemon->web_url, daemon == dev->leader ? "  leads" : "");
    }
    /* The suggested commands name the program as the user typed it, since it may not be on PATH. */
    const char *typed = program_invocation_name;
    bool is_plain = g_regex_match_simple("^[\\w./-]+$", typed, G_REGEX_RAW, 0);
    g_autofree char *program = is_plain ? g_strdup(typed) : g_shell_quote(typed);
    g_string_append(text, "\nIn another terminal, try:\n\n");
    if (dev->had_secret)
        g_string_append(text, "  unset " SECRET_VARIABLE " " SECRET_FILE_VARIABLE "\n");
    g_string_append_printf(text,
                           "  export FIRESTEEL_MASTER=%s\n"
                           "  %s run --executors 2 -- echo hello\n"
                           "  %s submit -- sleep 600\n"
                           "  kill -9 %d    # the leader\n"
                           "  %s status\n"
                           "  %s drivers\n\n",
                           cluster->url, program, program, dev->leader->pid, program, program);
    const char *spark_home = g_getenv("SPARK_HOME");
    g_string_append(text, spark_home && *spark_home
                              ? "For Spark, use spark-submit --master $FIRESTEEL_MASTER.\n"
                              : "For Spark jobs, set SPARK_HOME and start again.\n");
    g_string_append_printf(text, "The logs are in %s. Ctrl-C stops it all, and deletes that.\n",
                           cluster->folder);
    print_text(g_string_free(text, FALSE));
}

/* ---- Running ---- */

static bool any_master_runs(const struct dev_cluster *cluster)
{
    for (int i = 0; i < DEV_MASTERS; i++) {
        if (cluster->daemons[i].pid)
            return true;
    }
    return false;
}

static bool report_changes(struct dev *dev, GError **error)
{
    while (!dev->interrupted) {
        for (struct dev_daemon *ended; (ended = find_ended(dev));) {
            print_text(g_strdup_printf("%s has ended.\n", ended->name));
            reap(ended);
        }
        if (!any_master_runs(dev->cluster))
            return fail_with(error, "no master is left");
        const struct dev_daemon *leader = find_new_leader(dev);
        if (leader) {
            dev->leader = leader;
            print_text(g_strdup_printf("%s leads now: pid %d, %s\n", leader->name, leader->pid,
                                       leader->web_url));
        }
        client_run_until(dev->client, has_changed, dev, FOR_EVER);
    }
    return true;
}

/* ---- Stopping ---- */

static bool has_stopped(struct firesteel *client G_GNUC_UNUSED, void *context)
{
    const struct dev *dev = context;
    return dev->interrupted || child_has_ended(dev->stopping->pid);
}

/* Stops the worker first, while there is still a leader for it to report to. A second Ctrl-C kills
 * the rest without waiting. */
static void stop(struct dev *dev)
{
    dev->interrupted = false;
    for (int i = DEV_WORKER; i >= 0; i--) {
        struct dev_daemon *daemon = dev->stopping = &dev->cluster->daemons[i];
        if (!daemon->pid)
            continue;
        kill(daemon->pid, SIGCONT);
        kill(daemon->pid, SIGTERM);
        client_run_until(dev->client, has_stopped, dev, STOPPING_MS);
        kill(daemon->pid, SIGKILL);
        reap(daemon);
    }
}

static bool run_cluster(struct dev_cluster *cluster, GError **error)
{
    /* These daemons have no secret, so one in the environment belongs to another cluster. It is
     * removed, because a client with a secret refuses a master that has none. */
    bool had_secret = g_getenv(SECRET_VARIABLE) || g_getenv(SECRET_FILE_VARIABLE);
    g_unsetenv(SECRET_VARIABLE);
    g_unsetenv(SECRET_FILE_VARIABLE);
    g_autofree char *refusal = NULL;
    g_autoptr(Firesteel) client = firesteel_connect(cluster->url, NULL, &refusal);
    if (!client)
        return fail_with(error, "%s", refusal);
    struct dev dev = {cluster, client, .had_secret = had_secret};
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};
    g_autoptr(GPtrArray) watches = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        g_ptr_array_add(watches, loop_on_signal(client->loop, signals[i], on_signal, &dev));

    bool started = start(&dev, error);
    if (started && !dev.interrupted)
        print_instructions(&dev);
    bool served = started && report_changes(&dev, error);
    stop(&dev);
    return served;
}

static int run_dev(char **argv, GError **error)
{
    if (argv[1]) {
        fail_with(error, "unexpected argument %s: dev takes none", argv[1]);
        return STATUS_USAGE;
    }
    log_nothing();
    g_auto(DevCluster) cluster;
    if (!dev_cluster_init(&cluster, error))
        return STATUS_FAILED;
    if (!run_cluster(&cluster, error)) {
        print_note("the logs stay in %s", cluster.folder);
        return STATUS_FAILED;
    }
    folder_delete_unless_locked(cluster.folder);
    return STATUS_OK;
}

const struct command command_dev = {
    .name = "dev",
    .summary = "Run three masters and a worker here, to try things out",
    .details = "They run until Ctrl-C, and nothing is kept afterwards. They read none of your\n"
               "settings. Spark jobs need SPARK_HOME. Their embedded store replaces a leader\n"
               "that is killed, but not one that is frozen.",
    .example = "firesteel dev",
    .main = run_dev,
};

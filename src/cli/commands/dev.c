/* firesteel dev */
#include <errno.h>
#include <signal.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/sandbox.h"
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
    struct sandbox *sandbox;
    struct firesteel *client;
    const struct member *leader; /* the last that we have named */
    struct member *stopping;
    bool had_secret; /* in the environment */
    bool interrupted;
};

static void on_signal(evutil_socket_t number, short what G_GNUC_UNUSED, void *context)
{
    struct dev *dev = context;
    dev->interrupted |= number != SIGCHLD; /* which only has to wake the loop */
}

static struct member *find_ended(const struct dev *dev)
{
    for (int i = 0; i < SANDBOX_MEMBERS; i++) {
        struct member *member = &dev->sandbox->members[i];
        if (member->pid && child_has_ended(member->pid))
            return member;
    }
    return NULL;
}

/* NULL unless a master leads that we have not yet named. */
static const struct member *find_new_leader(const struct dev *dev)
{
    const Fs__Message *claim = client_leader(dev->client);
    for (int i = 0; claim && i < SANDBOX_MASTERS; i++) {
        const struct member *master = &dev->sandbox->members[i];
        if (master != dev->leader && master->pid &&
            g_str_equal(master->url, claim->master_changed->url))
            return master;
    }
    return NULL;
}

static bool has_news(struct firesteel *client G_GNUC_UNUSED, void *context)
{
    const struct dev *dev = context;
    return dev->interrupted || find_ended(dev) || find_new_leader(dev);
}

static void reap(struct member *member)
{
    child_reap(member->pid);
    member->pid = 0;
}

/* ---- Starting ---- */

static bool is_ready(struct dev *dev, firesteel_request *question)
{
    g_autoptr(Fs__Message) answer = client_take(dev->client, *question);
    if (answer || !*question)
        *question = client_ask(dev->client, PB(RequestMasterState, .brief = true));
    return answer && answer->body_case == FS__MESSAGE__BODY_MASTER_STATE_RESPONSE &&
           answer->master_state_response->totals->alive_workers > 0;
}

/* It is no failure to be interrupted. */
static bool start(struct dev *dev, GError **error)
{
    for (int i = 0; i < SANDBOX_MEMBERS; i++) {
        if (!sandbox_start(dev->sandbox, &dev->sandbox->members[i], error))
            return false;
    }
    for (firesteel_request question = 0;
         !dev->interrupted && !(is_ready(dev, &question) && dev->leader);) {
        client_run_until(dev->client, has_news, dev, POLL_MS);
        const struct member *leader = find_new_leader(dev);
        dev->leader = leader ? leader : dev->leader;
        const struct member *ended = find_ended(dev);
        if (ended) {
            g_autofree char *reason = sandbox_last_words(dev->sandbox, ended);
            return fail_with(error, "%s could not start: %s", ended->name, reason);
        }
    }
    return true;
}

static void print_welcome(const struct dev *dev)
{
    const struct sandbox *sandbox = dev->sandbox;
    GString *text = g_string_new("Three masters and a worker are running.\n\n");
    for (int i = 0; i < SANDBOX_MEMBERS; i++) {
        const struct member *member = &sandbox->members[i];
        g_string_append_printf(text, "  %-8s  pid %-7d  %s%s\n", member->name, member->pid,
                               member->web_url, member == dev->leader ? "  leads" : "");
    }
    /* As it was typed, so that these work before it is installed. */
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
                           sandbox->url, program, program, dev->leader->pid, program, program);
    const char *spark_home = g_getenv("SPARK_HOME");
    g_string_append(text, spark_home && *spark_home
                              ? "For Spark, use spark-submit --master $FIRESTEEL_MASTER.\n"
                              : "For Spark jobs, set SPARK_HOME and start again.\n");
    g_string_append_printf(text, "The logs are in %s. Ctrl-C stops it all, and deletes that.\n",
                           sandbox->folder);
    print_text(g_string_free(text, FALSE));
}

/* ---- Running ---- */

static bool any_master_runs(const struct sandbox *sandbox)
{
    for (int i = 0; i < SANDBOX_MASTERS; i++) {
        if (sandbox->members[i].pid)
            return true;
    }
    return false;
}

static bool narrate(struct dev *dev, GError **error)
{
    while (!dev->interrupted) {
        for (struct member *ended; (ended = find_ended(dev));) {
            print_text(g_strdup_printf("%s has ended.\n", ended->name));
            reap(ended);
        }
        if (!any_master_runs(dev->sandbox))
            return fail_with(error, "no master is left");
        const struct member *leader = find_new_leader(dev);
        if (leader) {
            dev->leader = leader;
            print_text(g_strdup_printf("%s leads now: pid %d, %s\n", leader->name, leader->pid,
                                       leader->web_url));
        }
        client_run_until(dev->client, has_news, dev, FOR_EVER);
    }
    return true;
}

/* ---- Stopping ---- */

static bool has_stopped(struct firesteel *client G_GNUC_UNUSED, void *context)
{
    const struct dev *dev = context;
    return dev->interrupted || child_has_ended(dev->stopping->pid);
}

/* The worker goes first, while a leader can hear of it. Another Ctrl-C ends the waiting. */
static void stop(struct dev *dev)
{
    dev->interrupted = false;
    for (int i = SANDBOX_WORKER; i >= 0; i--) {
        struct member *member = dev->stopping = &dev->sandbox->members[i];
        if (!member->pid)
            continue;
        kill(member->pid, SIGCONT);
        kill(member->pid, SIGTERM);
        client_run_until(dev->client, has_stopped, dev, STOPPING_MS);
        kill(member->pid, SIGKILL);
        reap(member);
    }
}

static bool host(struct sandbox *sandbox, GError **error)
{
    /* A secret would be another cluster's, and a client that has one speaks to no master without.
     */
    bool had_secret = g_getenv(SECRET_VARIABLE) || g_getenv(SECRET_FILE_VARIABLE);
    g_unsetenv(SECRET_VARIABLE);
    g_unsetenv(SECRET_FILE_VARIABLE);
    g_autofree char *refusal = NULL;
    g_autoptr(Firesteel) client = firesteel_connect(sandbox->url, NULL, &refusal);
    if (!client)
        return fail_with(error, "%s", refusal);
    struct dev dev = {sandbox, client, .had_secret = had_secret};
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};
    g_autoptr(GPtrArray) watches = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        g_ptr_array_add(watches, loop_on_signal(client->loop, signals[i], on_signal, &dev));

    bool started = start(&dev, error);
    if (started && !dev.interrupted)
        print_welcome(&dev);
    bool served = started && narrate(&dev, error);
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
    g_auto(Sandbox) sandbox;
    if (!sandbox_init(&sandbox, error))
        return STATUS_FAILED;
    if (!host(&sandbox, error)) {
        print_note("the logs stay in %s", sandbox.folder);
        return STATUS_FAILED;
    }
    folder_delete_unclaimed(sandbox.folder);
    return STATUS_OK;
}

const struct command command_dev = {
    .name = "dev",
    .summary = "Run three masters and a worker here, to try things out",
    .details = "They run until Ctrl-C, and nothing is kept afterwards. They read none of your\n"
               "settings. Spark jobs need SPARK_HOME.",
    .example = "firesteel dev",
    .main = run_dev,
};

/* shepherd.c - the process between the worker and one executor or driver.
 *
 * Its stdin holds the assignment, and its stdout is the channel to the worker. SIGTERM asks it to
 * kill: until the process starts that simply ends the shepherd, however stuck it is. The worker's
 * death sends it too. It is a subreaper, so orphans become its children, and once it has no child
 * the whole tree is gone. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/instant.h"
#include "base/log.h"
#include "runner/channel.h"
#include "runner/disk_reader_child.h"
#include "runner/process_tree.h"
#include "runner/runner.h"
#include "runner/start.h"
#include "runner/sweep.h"

enum {
    ASSIGNMENT_FD = STDIN_FILENO,
    CHANNEL_FD = STDOUT_FILENO,
    LEFTOVER_WAIT_MS = 1000,
    EXECUTOR_KILL_WAIT_MS = 10 * 1000,
};

struct shepherd {
    struct start *start;
    uint64_t tree_tag;
    int signal_fd;
    int64_t kill_wait_ms;
    pid_t child; /* 0 once it has ended */
    int exit_code;
    int64_t sigkill_due_ms; /* NEVER until SIGTERM has been sent */
};

static int64_t now_ms(void)
{
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

static bool catch_signals(struct shepherd *shepherd, GError **error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    shepherd->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return shepherd->signal_fd >= 0 || fail_with_errno(error, "cannot watch for signals");
}

/* Blocked, not ignored, so that our children start afresh. */
static void survive_failed_writes(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static bool worker_has_gone(void)
{
    return poll(&(struct pollfd){.fd = CHANNEL_FD, .events = POLLIN}, 1, 0) > 0;
}

static bool launch(struct shepherd *shepherd, const struct assignment *assignment, GError **error)
{
    shepherd->kill_wait_ms = order_process(assignment->order)->id->driver
                                 ? assignment->settings->driver_terminate_timeout_ms
                                 : EXECUTOR_KILL_WAIT_MS;
    shepherd->start = start_prepare(assignment, error);
    if (!shepherd->start || !catch_signals(shepherd, error))
        return false;
    shepherd->child = start_process(shepherd->start, error);
    return shepherd->child > 0;
}

/* Only the first call counts, so that a tree which is shutting down keeps the time it was given. */
static void terminate_tree(struct shepherd *shepherd, int64_t wait_ms)
{
    if (shepherd->sigkill_due_ms != NEVER)
        return;
    process_tree_signal(getpid(), shepherd->tree_tag, SIGTERM);
    shepherd->sigkill_due_ms = now_ms() + MIN(wait_ms, G_MAXINT);
}

/* Collects the children that have ended, and returns whether any is left. */
static bool reap(struct shepherd *shepherd)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != shepherd->child)
            continue;
        shepherd->child = 0;
        shepherd->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return pid == 0;
}

/* Sleeps until something happens, and returns whether that calls for a kill. */
static bool await_event(struct shepherd *shepherd)
{
    const struct start *start = shepherd->start;
    struct pollfd watched[] = {
        {.fd = shepherd->signal_fd, .events = POLLIN},
        {.fd = output_read_end(start->stdout_log), .events = POLLIN},
        {.fd = output_read_end(start->stderr_log), .events = POLLIN},
    };
    int64_t due_ms = shepherd->sigkill_due_ms;
    poll(watched, G_N_ELEMENTS(watched), due_ms == NEVER ? -1 : (int)MAX(due_ms - now_ms(), 0));

    /* Whatever woke us: the end of a gzip is work for them too. */
    output_pump(start->stdout_log);
    output_pump(start->stderr_log);
    struct signalfd_siginfo caught;
    return watched[0].revents && read(shepherd->signal_fd, &caught, sizeof caught) > 0 &&
           caught.ssi_signo == SIGTERM;
}

static void tend(struct shepherd *shepherd)
{
    while (reap(shepherd)) {
        if (!shepherd->child)
            terminate_tree(shepherd, LEFTOVER_WAIT_MS);
        if (now_ms() >= shepherd->sigkill_due_ms) {
            process_tree_signal(getpid(), shepherd->tree_tag, SIGKILL);
            shepherd->sigkill_due_ms = now_ms() + KILL_AGAIN_MS;
        }
        if (await_event(shepherd))
            terminate_tree(shepherd, shepherd->kill_wait_ms);
    }
}

static void report_failure(const GError *error)
{
    channel_send(CHANNEL_FD, PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_FAILED,
                                .message = error->message));
}

static void send_scratch_claims(const struct start *start)
{
    for (unsigned disk = 0; disk < start->scratch_claims->len; disk++) {
        int claim = g_array_index(start->scratch_claims, int, disk);
        if (claim >= 0)
            channel_send_claim(CHANNEL_FD, disk, claim);
    }
}

static bool run(const struct assignment *assignment)
{
    struct shepherd shepherd = {.tree_tag = assignment->tree_tag, .sigkill_due_ms = NEVER};
    process_tree_set_tag(assignment->tree_tag);
    g_autoptr(GError) error = NULL;
    bool started = launch(&shepherd, assignment, &error);
    if (started) {
        send_scratch_claims(shepherd.start);
        channel_send(CHANNEL_FD, PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_RUNNING));
        tend(&shepherd);
    }
    g_clear_pointer(&shepherd.start, start_free);
    if (!started) {
        report_failure(error);
        return false;
    }
    g_autofree char *message = g_strdup_printf("Command exited with code %d", shepherd.exit_code);
    channel_send(CHANNEL_FD,
                 PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_EXITED,
                    .exit_code_known = true, .exit_code = shepherd.exit_code, .message = message));
    return true;
}

int shepherd_main(char **argv)
{
    log_to_stderr();
    prctl(PR_SET_NAME, "shepherd"); /* or `top` would call it "exe" */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    survive_failed_writes();
    if (g_strcmp0(argv[1], SWEEP_LABEL) == 0)
        return sweep_main();
    if (g_strcmp0(argv[1], DISK_READER_LABEL) == 0)
        return disk_reader_main(argv[2]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (worker_has_gone())
        return EXIT_FAILURE;

    g_autoptr(GError) error = NULL;
    g_autoptr(Assignment) assignment = assignment_read(ASSIGNMENT_FD, &error);
    if (!assignment) {
        report_failure(error);
        return EXIT_FAILURE;
    }
    bool ran = run(assignment);
    /* The last shepherd of a killed worker finds its scratch folders unclaimed. */
    if (worker_has_gone())
        sweep_scratch(assignment->settings);
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}

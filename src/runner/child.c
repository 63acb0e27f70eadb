#include "runner/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

pid_t child_spawn(const char *program, char **argv, int stdin_fd, int stdout_fd, GError **error)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, stdin_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, stdout_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    pid_t pid;
    int failure = posix_spawn(&pid, program, &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (!failure)
        return pid;
    errno = failure;
    fail_with_errno(error, "cannot run %s", program);
    return -1;
}

pid_t child_spawn_self(const char *label, const char *argument, int stdin_fd, int stdout_fd,
                       GError **error)
{
    char *argv[] = {"firesteel", "shepherd", (char *)label, (char *)argument, NULL};
    return child_spawn("/proc/self/exe", argv, stdin_fd, stdout_fd, error);
}

void child_setup(void *options)
{
    const struct child_options *wanted = options;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != wanted->parent)
        _exit(EXIT_FAILURE);
    if (wanted->stdin_fd >= 0)
        dup2(wanted->stdin_fd, STDIN_FILENO);
}

bool child_has_ended(pid_t pid)
{
    siginfo_t ending = {0};
    return waitid(P_PID, pid, &ending, WEXITED | WNOHANG | WNOWAIT) != 0 || ending.si_pid != 0;
}

void child_reap(pid_t pid)
{
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

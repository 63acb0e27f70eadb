/* main.c - picks the subcommand, and turns its result into a message and an exit status. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/problems.h"
#include "cli/commands/commands.h"
#include "cli/invocation.h"
#include "cli/spark_env.h"
#include "loop/loop.h"
#include "runner/runner.h"

/* Each peer takes a descriptor, and the usual soft limit is 1,024. A JVM does the same. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Opens /dev/null in place of a closed stdin, stdout or stderr. Otherwise a socket could get that
 * number, and our output would be written to it. */
static void fill_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

static int invoke(const struct command *command, char **argv, GError **error)
{
    log_nothing();
    g_auto(Invocation) invocation = {.command = command};
    if (!arguments_parse(&invocation.arguments, command, argv, error))
        return STATUS_USAGE;
    if (flag_is_set(&invocation.arguments, "help")) {
        print_text(command_help(command));
        return STATUS_OK;
    }
    if (!command->offline && !invocation_connect(&invocation, error))
        return STATUS_USAGE;
    int status = command->run(&invocation, error);
    return invocation.leaderless ? STATUS_NO_LEADER : status;
}

/* For a command that parses its own arguments. -h asks for help only as the first of them, because
 * later it may be a daemon's short form of --host. */
static int run_own_main(const struct command *command, char **argv, GError **error)
{
    bool wants_help =
        g_strcmp0(argv[1], "-h") == 0 || g_strv_contains((const char **)argv, "--help");
    if (!wants_help || !command->details)
        return spark_env_load(argv, error) ? command->main(argv, error) : STATUS_USAGE;
    print_text(command_help(command));
    return STATUS_OK;
}

static int dispatch(char **argv)
{
    const struct command *command = command_find(*argv);
    if (!command) {
        print_note("%s %s; see firesteel --help",
                   **argv == '-' ? "a command must come before" : "unknown command", *argv);
        return STATUS_USAGE;
    }
    log_to_stderr();
    loop_take_over_log();
    fill_standard_descriptors();
    allow_all_descriptors();
    g_autoptr(GError) error = NULL;
    int status = (command->main ? run_own_main : invoke)(command, argv, &error);
    g_auto(GStrv) problems = error ? problems_list(error) : NULL;
    for (char **problem = problems; problem && *problem; problem++)
        print_note("%s", *problem);
    if (status == STATUS_OK && ferror(stdout)) {
        print_note("the output could not be written");
        return STATUS_FAILED;
    }
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], "shepherd"))
        return shepherd_main(argv + 1);
    if (argc == 3 && g_str_equal(argv[1], "complete"))
        return complete_main(argv[2]);
    if (argc == 3 && g_str_equal(argv[1], "help"))
        return dispatch((char *[]){argv[2], "--help", NULL});
    if (argc > 1 && g_str_equal(argv[1], "--version")) {
        puts("firesteel " FIRESTEEL_VERSION);
        return STATUS_OK;
    }
    if (argc > 1 && !g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1]))
        return dispatch(argv + 1);
    g_autofree char *help = commands_help();
    fputs(help, argc > 1 ? stdout : stderr);
    return argc > 1 ? STATUS_OK : STATUS_USAGE;
}

#include "cli/commands/commands.h"

const struct command *const commands[] = {
    &command_dev,
    &command_master,
    &command_worker,
    &command_config,
    &command_token,
    &command_run,
    &command_submit,
    &command_status,
    &command_workers,
    &command_apps,
    &command_drivers,
    &command_queues,
    &command_show,
    &command_explain,
    &command_logs,
    &command_events,
    &command_usage,
    &command_store,
    &command_kill,
    &command_move,
    &command_drain,
    &command_step_down,
    NULL,
};

static const struct {
    const struct command *first;
    const char *title;
} groups[] = {
    {&command_dev, "Run a cluster"},
    {&command_run, "Give it work"},
    {&command_status, "Look at it"},
    {&command_kill, "Steer it"},
};

const struct command *command_find(const char *name)
{
    const struct command *const *command = commands;
    while (*command && !g_str_equal((*command)->name, name))
        command++;
    return *command;
}

char *commands_help(void)
{
    GString *help =
        g_string_new("Usage: firesteel COMMAND [OPTION...]\n\n"
                     "A highly available cluster manager for Apache Spark and other programs.\n");
    size_t group = 0;
    for (const struct command *const *command = commands; *command; command++) {
        if (group < G_N_ELEMENTS(groups) && groups[group].first == *command)
            g_string_append_printf(help, "\n%s:\n", groups[group++].title);
        g_string_append_printf(help, "  %-11s%s\n", (*command)->name, (*command)->summary);
    }
    g_string_append(help, "\nEach command takes --help. Those that talk to a cluster take its URL "
                          "from\n--master or FIRESTEEL_MASTER.\n");
    return g_string_free(help, FALSE);
}

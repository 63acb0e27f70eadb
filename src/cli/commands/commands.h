/* commands.h - the subcommands that users type. */
#pragma once

#include "cli/command.h"

extern const struct command command_apps, command_config, command_dev, command_drain,
    command_drivers, command_events, command_explain, command_kill, command_logs, command_master,
    command_move, command_queues, command_run, command_show, command_status, command_step_down,
    command_store, command_submit, command_token, command_usage, command_worker, command_workers;

/* In the order of --help. Ends with NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name);

/* The text of `firesteel --help`. */
char *commands_help(void);

/* `firesteel complete TEXT` prints the words that could end that command line, for a shell. */
int complete_main(const char *text);

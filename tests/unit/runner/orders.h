/* orders.h - builds the ids, commands and launch messages for the runner's tests. */
#pragma once

#include "proto/codec.h"

#define EXECUTOR(app, n) PB(ProcessId, .owner = (app), .number = (n))
#define DRIVER(name) PB(ProcessId, .driver = true, .owner = (name))
#define VARIABLE(n, v) PB(Variable, .name = (n), .value = (v))

/* Sets a repeated field inside PB(). */
#define LIST(field, Type, ...) \
    .field = (Type[]){__VA_ARGS__}, .n_##field = sizeof((Type[]){__VA_ARGS__}) / sizeof(Type)
#define ARGUMENTS(...) LIST(arguments, char *, __VA_ARGS__)
#define ENVIRONMENT(...) LIST(environment, Fs__Variable *, __VA_ARGS__)

#define WORKER                                                                \
    PB(WorkerDescription, .id = "worker-1", .web_ui_url = "http://node:8081", \
       .endpoint = PB(Endpoint, .host = "node", .port = 7078), .capacity = PB(Allocation))

#define ALLOCATION PB(Allocation, .cores = 2, .memory_mb = 512)

/* Packs a LaunchDriver or a LaunchExecutor, with the resource profile id 5. */
static inline GBytes *pack_order(Fs__ProcessId *id, Fs__Command *command,
                                 Fs__Allocation *allocation)
{
    Fs__Process *process = PB(Process, .id = id, .profile_id = 5, .allocation = allocation);
    Fs__LaunchDriver *driver = PB(LaunchDriver, .process = process,
                                  .description = PB(DriverDescription, .command = command));
    Fs__LaunchExecutor *executor =
        PB(LaunchExecutor, .process = process,
           .description = PB(ApplicationDescription, .command = command));
    return message_pack(id->driver ? (void *)driver : executor, 0, NULL);
}

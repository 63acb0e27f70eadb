/* frames.h - builds the frames that a worker and a driver of Spark 4.1 send to a master.
 * A driver's registration is a recorded one, with the address and the executors' size changed. */
#pragma once

#include "spark/reference.h"

enum {
    EXECUTOR_MEMORY_MB = 512
};

struct recordings {
    struct arena arena;
    const struct java_value *description;
    struct reference *reference;
};

/* The worker or driver that sends a frame. */
struct sender {
    const struct recordings *recordings;
    struct rpc_endpoint self;
    const struct rpc_endpoint *master;
    char *id;  /* a driver has none until it is registered */
    int cores; /* that a worker offers, or a driver wants */
};

struct executor {
    char *app_id;
    int id;
    int cores;
};

void recordings_load(struct recordings *recordings);

/* The caller owns each frame. */
GBytes *frame_check_existence(const struct sender *sender);
GBytes *frame_exists(uint64_t request_id);

GBytes *frame_register_worker(const struct sender *worker);
GBytes *frame_heartbeat(const struct sender *worker);
GBytes *frame_latest_state(const struct sender *worker, GPtrArray *executors);
GBytes *frame_scheduler_state(const struct sender *worker, GPtrArray *executors);
GBytes *frame_executor_state(const struct sender *worker, const struct executor *executor,
                             bool running);

GBytes *frame_register_app(const struct sender *driver);
GBytes *frame_acknowledge_master(const struct sender *driver);
GBytes *frame_unregister_app(const struct sender *driver);

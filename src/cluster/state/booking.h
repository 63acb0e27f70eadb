/* booking.h - the share of a worker that one process holds.
 *
 * A booking lasts from the launch until the worker reports the end, even if the process was told
 * to stop long before, so a worker is never given what it does not have. The worker owns it. */
#pragma once

#include "cluster/state/worker.h"

/* Keeps a worker's record well within the size of a znode. */
enum {
    MAX_BOOKINGS_PER_WORKER = 4096
};

struct booking {
    struct worker *worker;
    Fs__Process *process;
    int64_t since_ms;
    size_t size;            /* of its process, when it was made */
    size_t order_size;      /* of its launch, until the worker has answered that */
    uint64_t made_after;    /* so many announcements to its worker */
    uint64_t last_reported; /* the serial of the last list that held it */

    /* Whom it serves. With neither, the process is unwanted. */
    struct app *app;
    struct driver *driver;
    bool counted; /* towards its app's demand */

    GList worker_node;
    GList app_node;
};

/* What one process needs. */
struct need {
    int32_t cores;
    int32_t memory_mb;
    size_t n_resources;
    Fs__ResourceAmount **resources;
    bool spark;          /* an installation of Spark, to build its JVM from */
    const char *dialect; /* how a stock worker's must start, or NULL if none can run it */
    const char *rerun;   /* the id of a driver that has been placed before, else NULL */
};

enum limit {
    LIMIT_KIND, /* the worker cannot run such a process */
    LIMIT_CORES,
    LIMIT_MEMORY,
    LIMIT_RESOURCE,
    LIMIT_BOOKINGS,
};

/* How many processes fit, and the first thing that keeps out one more. */
struct room {
    int64_t processes;
    enum limit limit;
    const char *resource; /* LIMIT_RESOURCE: the need's own name for it */
};

/* In what @worker has free, and in all that it has. */
struct room booking_room(const struct worker *worker, const struct need *need);
struct room booking_room_when_idle(const struct worker *worker, const struct need *need);

/* Books a new process, for which there must be room, on the first free resource addresses. */
struct booking *booking_make(struct worker *worker, const Fs__ProcessId *id, uint32_t profile_id,
                             const struct need *need);

/* Sends the order. A worker gets no more while it has many bytes of those to answer. */
void booking_order_launch(struct booking *booking, const void *order);
void booking_on_reported(struct booking *booking);

/* Books a process that has its allocation already. */
struct booking *booking_restore(struct worker *worker, const Fs__Process *process);

struct booking *booking_find(const struct worker *worker, const Fs__ProcessId *id);

/* The caller owns the result. */
Fs__Placement *booking_placement(const struct booking *booking, const Fs__ProcessStatus *status);

/* Gives the share back. An app or a driver that it served must have let go of it. */
void booking_release(struct booking *booking);

/* What no booking holds. The caller owns the result. */
Fs__Allocation *booking_remainder(const struct worker *worker);

/* ledger.h - the oracle's record of what has really happened: what was asked for, what was stored,
 * and what ran. It is kept outside the daemons, and their claims are checked against it. */
#pragma once

#include "proto/codec.h"
#include "world/node.h"

enum {
    PROFILES = 2
};

#define GPU "gpu"
#define PASSING_QUEUE "z" /* only some files have it, and only a move leads there */

/* An app or a driver, as its client asked for it. */
struct submission {
    struct node *client;
    const char *name;
    Fs__ApplicationDescription *app; /* one of these two is NULL */
    Fs__DriverDescription *driver;
    Fs__Profile *profiles[PROFILES]; /* of an app; only the first is in its description */
    bool kill_all_asked; /* an order to kill all drivers may reach the leader after it */
    GPtrArray *entries;  /* more than one only if the leader could not recognise a repeat */
};

struct targets {
    int32_t of[PROFILES];
};

/* A submission as a leader has stored it, under one id. */
struct entry {
    char *id;
    struct submission *submission;
    bool live;       /* it is in the store, and has not ended */
    bool remembered; /* the store has a record of it, live or ended */
    int end_state;   /* as in its history record; -1 until there is one */
    uint32_t placed; /* how many executor ids or driver placements the store has used up */
    uint32_t completed;
    uint32_t restarts; /* of a driver, as stored */
    GPtrArray *runs;
    const Fs__QueueChoice *choice; /* as stored; NULL in a scenario without queues */

    bool unregistering;
    bool kill_asked;
    bool kill_stored;
    bool kill_promised;

    GArray *targets; /* each that was asked for, in order */
    unsigned promised_targets;
    struct targets stored_targets;
};

/* An executor, or one placement of a driver. */
struct run {
    struct entry *entry;
    uint32_t number;
    struct worker_facts *worker; /* NULL until one has launched it */
    Fs__Process *process;
    uint64_t epoch; /* of the leader that placed it */
    bool late;      /* a stock worker got the launch on an old link, or from a deposed leader */

    bool on_machine;
    bool started;
    bool succeeded;
    bool failed; /* it ended by itself, with an exit code other than 0 */
    bool failed_to_start;
    bool may_be_tried_again; /* its last start failed for a reason that may pass */
    uint32_t failures;       /* of the attempts that ran */
    int64_t started_ms;
    int64_t age_ms;                     /* at its end */
    const struct term *end_reported_in; /* whose leader got its end from a stock worker, or NULL */

    bool kill_asked;
    bool kill_promised;
    bool preempted;
    int64_t kill_at_wall_ms; /* if it is preempted */
    bool taken;              /* an executor that is killed for a drain or a preemption alone */
    bool app_heard_start;
    bool app_heard_warning;
    bool app_heard_end;
};

/* One worker process. */
struct worker_facts {
    struct node *node;
    Fs__WorkerDescription *description;
    GPtrArray *runs;   /* those on the machine */
    bool stored;       /* the record under its id is of this process */
    bool stored_alive; /* and does not say that it is DEAD */
    bool stopping;
    link_id new_link;          /* a stock worker has registered on it, and sent no list there yet */
    int64_t listed_ms;         /* when a leader last got a stock worker's list */
    uint64_t registered_epoch; /* of the last RegisteredWorker that it got, if it is native */

    /* Of its restarts under running work, through which it stays the same worker */
    bool away;
    bool returning; /* it is away, or has yet to register since */
    bool restarted;
    bool restarted_since_drain;
    int64_t away_ms; /* in all */

    /* Of a native worker's heartbeats, as the leader of the time received them */
    int64_t heard_ms;
    int64_t longest_silence_ms;
    uint64_t silent_epoch; /* the last in which none came for a whole timeout; 0 if none */

    bool decommission_asked;
    bool decommission_stored;
    uint64_t decommission_epoch; /* in which that was confirmed; 0 until then */
    bool drain_stored;
    bool drain_promised;
    uint64_t drain_epoch; /* in which the last drain was asked for */
    bool keep_stored;
    bool deadline_stored;
    bool deadline_promised;
    int64_t may_move_from_ms; /* when an order first lets a leader move its work, or NEVER */
};

struct challenge {
    int64_t posted_ms;
    int64_t suspect_busy_ms; /* node_busy_ms() of the suspect at that time */
};

/* One master process. */
struct master_facts {
    struct node *node;
    uint64_t process_id;
    int64_t leader_timeout_ms;  /* as configured */
    struct challenge challenge; /* the last that it has posted; all zeros if none */
};

/* A request that a client has made. */
struct request {
    uint64_t id;
    void *body;
    struct submission *submission; /* what it submits, */
    struct entry *entry;           /* or the app or driver that it is about, */
    struct worker_facts *worker;   /* or the worker */
    unsigned targets;              /* the index of those that it asks for */
    unsigned earlier_entries; /* of an operator's order: how many there were when it was given */
};

#define request_type(request) (((const ProtobufCMessage *)(request)->body)->descriptor)
#define request_is(request, Type) (request_type(request) == PB_DESCRIPTOR_##Type)

struct term {
    struct node *leader;
    uint64_t epoch;
    int64_t from_ms;
    int64_t until_ms;
};

struct ledger {
    GHashTable *submissions_by_name;
    GHashTable *entries_by_id;
    GPtrArray *submissions; /* these five oldest first */
    GPtrArray *entries;
    GPtrArray *workers;
    GPtrArray *masters;
    GPtrArray *terms;
    GHashTable *sequences;  /* each that an app or a driver was stored with */
    GPtrArray *last_commit; /* the ops of the last multi that a leader had applied */
    unsigned elections;
    GPtrArray *open_orders;    /* of struct request: those of operators that have no answer yet */
    bool keeps_native_workers; /* for now, nothing excuses giving one up */
    machine_set kept_hosts;    /* whose kept drain is promised */

    const Fs__QueueFile *queue_file; /* as stored, or NULL */
    int64_t requeued_wall_ms;        /* when a file or a move was last stored */
    int64_t preempted_ms;            /* when a preemption was, or 0 */
    GHashTable *usage;               /* the stored core-seconds, by day */

    GHashTable *event_pages;     /* each Fs__EventsRecord as stored, by id */
    GHashTable *ended_executors; /* the same for Fs__EndedExecutorsRecord */
    GHashTable *order_events;    /* "KIND SUBJECT" of each that was ever stored */
};

void ledger_begin(struct world *world);

/* These copy the descriptions. */
struct submission *ledger_add_app(struct node *client,
                                  const Fs__ApplicationDescription *description,
                                  const Fs__Profile *second_profile);
struct submission *ledger_add_driver(struct node *client, const Fs__DriverDescription *description);
struct worker_facts *ledger_add_worker(struct node *node, const Fs__WorkerDescription *description);

void ledger_add_master(struct node *node, uint64_t process_id, int64_t leader_timeout_ms);
struct entry *ledger_add_entry(struct submission *submission, const char *id);
void ledger_add_term(struct node *leader, uint64_t epoch);

/* An operator gives an order, which may be carried out at any time until it is answered. */
void ledger_open_order(struct world *world, struct request *request);
bool ledger_has_open_order(const struct world *world, const ProtobufCMessageDescriptor *type);

/* The order to move @entry that has no answer yet, or NULL. */
const Fs__RequestMove *open_move(const struct entry *entry);

/* Whether an order to drain or undrain a worker on @host has no answer yet. */
bool drain_is_open(const struct machine *host);

bool host_is_kept(const struct machine *host);

void ledger_note_restart(struct worker_facts *worker, int64_t gap_ms);
void note_message(const struct node *sender, const struct node *receiver, link_id link,
                  GBytes *packed);

/* Whether a leader of @epoch or later has had no heartbeat of @worker for a whole timeout. */
bool worker_was_silent(const struct worker_facts *worker, uint64_t epoch);

/* NULL if there is none. */
struct submission *ledger_submission(const struct world *world, const char *name);
struct entry *ledger_entry(const struct world *world, const char *id);
struct worker_facts *ledger_worker(const struct node *node);
struct master_facts *ledger_master(const struct node *node);
const struct term *ledger_term(const struct world *world);

/* Adds the run if it is new. */
struct run *entry_run(struct entry *entry, uint32_t number);

/* Whether the store holds targets that are no older than the last ones acknowledged. */
bool entry_keeps_targets(const struct entry *entry);

static inline bool worker_is(const struct worker_facts *worker, const Fs__WorkerDescription *other)
{
    return other->process_id == worker->description->process_id &&
           g_str_equal(other->id, worker->description->id);
}

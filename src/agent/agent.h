/* agent.h - all that a worker decides, with no I/O and no clock.
 *
 * It obeys the leader, and needs none to keep its processes running. It remembers each end until a
 * leader has acknowledged it, so the list that it registers with is the whole truth: what is not
 * in it never started here. */
#pragma once

#include "agent/roster.h"
#include "client/follower.h"
#include "settings/settings.h"

struct agent;

enum action_kind {
    ACTION_LAUNCH,
    ACTION_KILL,
    ACTION_CLEANUP_APP, /* the id's owner has ended, and its scratch files can go */
};

/* Something to be done on the machine. runner.h says what comes of each. */
struct action {
    enum action_kind kind;
    Fs__ProcessId *id;
    GBytes *order; /* ACTION_LAUNCH: the leader's message */
};

void action_free(struct action *action);

/* The caller carries these out after each call below. All zeros is an empty one. */
struct agent_effects {
    struct traffic traffic;
    GQueue actions;
};

/* All three arguments must outlive the agent. It starts to dial the masters at once. */
struct agent *agent_new(const struct settings *settings, const Fs__WorkerDescription *self,
                        struct agent_effects *effects);

/* Drops the effects that were not carried out, too. */
void agent_free(struct agent *agent);

void agent_on_link(struct agent *agent, int64_t now_ms, const struct link_event *event);
void agent_on_process(struct agent *agent, int64_t now_ms, const Fs__ProcessId *id,
                      const Fs__ProcessStatus *status);
void agent_on_time(struct agent *agent, int64_t now_ms);
int64_t agent_deadline_ms(const struct agent *agent);

/* Tells this leader and all later ones to send no new work. What runs goes on. */
void agent_decommission(struct agent *agent);

/* Kills every process and reports it LOST, so that the leader can place it elsewhere. */
void agent_stop(struct agent *agent, int64_t now_ms);

/* Nothing runs, and the leader has heard so or has had its chance to. */
bool agent_has_stopped(const struct agent *agent);

/* Borrowed from the agent, until the next call that changes it. */
struct agent_view {
    const Fs__MasterChanged *leader; /* NULL unless it has accepted our registration */
    bool decommissioned;
    bool stopping;
    const struct roster *roster;
};

struct agent_view agent_view(const struct agent *agent);

/* The ids of the apps and drivers that have been here and are not over, for the caller to own. */
GStrv agent_active_ids(const struct agent *agent);

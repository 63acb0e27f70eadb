/* queue_rules.h - checks the rules of sharing at each decision of a rig's leader.
 *
 * The linker sends the scheduler's calls here. The checks read the leader's bookings and claims,
 * and add them up afresh against the tree that the test has drawn. Only the fair shares are the
 * leader's own, since test_shares.c checks those. */
#pragma once

#include "cluster/scheduler/shares.h"
#include "tests/unit/cluster/random_tree.h"

struct rules {
    /* The test keeps these up to date. */
    uint32_t seed;
    GString *file;
    struct tree tree;
    struct vector capacity;
    double drivers_share;
    bool demand_is_steady; /* and no process ends by itself */

    struct cluster *cluster; /* as of the last step */
    unsigned launches;
    unsigned preemptions;
    GHashTable *owed;    /* by claimant: since when its victims are warned, with no launch for it */
    GHashTable *starved; /* by job: since when it has had nothing of its share */
};

/* One at a time is checked, from this call on. */
struct rules *rules_new(uint32_t seed);
void rules_free(struct rules *rules);

#define RULE(rules, holds, format, ...)                                            \
    do {                                                                           \
        if (!(holds))                                                              \
            rules_fail(rules, g_strdup_printf(format __VA_OPT__(, ) __VA_ARGS__)); \
    } while (0)
void rules_fail(const struct rules *rules, char *why);

/* Each that had others preempted for it @ms ago has got a process since. */
void check_claimants_were_served(const struct rules *rules, int64_t ms);

/* Nothing waits under its share that one more preemption would let run. */
void check_nothing_is_left_to_preempt(const struct rules *rules);

/* No job has had nothing of its share for @ms. To be called every second. */
void check_nobody_starves(struct rules *rules, int64_t ms);

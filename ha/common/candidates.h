/* line.h - the masters that stand for election, as the names of their nodes tell them:
 * PROCESS.ATTEMPT@HOST:PORT,WEB_URL-SEQUENCE, with the URL escaped. Other names are ignored. */
#pragma once

#include "proto/codec.h"

struct election_node {
    char *name;
    Fs__Candidate *candidate;
    uint32_t attempt;
    int64_t sequence;
};

/* A master's attempts up to this one were proved dead. */
struct dead_master {
    uint64_t process_id;
    uint32_t attempt;
};

struct candidates {
    GPtrArray *nodes;            /* first in line first */
    struct dead_master dead[16]; /* the latest ones */
    unsigned dead_count;
};

void candidates_init(struct candidates *candidates);
void candidates_clear(struct candidates *candidates);

/* What a node is created as, for ZooKeeper to append the sequence number. */
char *candidates_node_prefix(const Fs__Candidate *candidate, uint32_t attempt);

/* Returns whether any name is new that does not belong to the process @own_id. */
bool candidates_update(struct candidates *candidates, char **names, size_t count, uint64_t own_id);

const struct election_node *candidates_find(const struct candidates *candidates,
                                            uint64_t process_id, uint32_t attempt);

/* A master is condemned once only. If it stands again the proof was wrong, and could be again. */
void candidates_mark_dead(struct candidates *candidates, uint64_t process_id);
bool candidates_is_dead(const struct candidates *candidates, const struct election_node *node);

/* Whether @leader, who once led, is known to do so no more: it is dead, or has stood again. */
bool candidates_is_present_or_dead(const struct candidates *candidates,
                                   const Fs__Candidate *leader);

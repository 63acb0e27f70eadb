/* commit.h - store, then tell.
 *
 * Whoever changes the books touches the records that hold the change, and tells whom it concerns.
 * One commit is in flight at a time. It takes each touched record as it then stands, however often
 * that was touched, and its success releases all that was told before it began. So every promise
 * and every order is backed by the store, and by proof that we still led after making it. */
#pragma once

#include "base/traffic.h"
#include "proto/store.h"

struct cluster;
struct request;

struct commit {
    GHashTable *dirty[FOLDER_COUNT];      /* by id: the packed record, or NULL to pack it later */
    GHashTable *unreadable[FOLDER_COUNT]; /* sets of ids that are never written or removed */
    unsigned unreadable_records;
    bool any_dirty;
    bool committing;
    int64_t commit_began_ms;  /* on the steady clock */
    struct traffic next;      /* waits for a commit to begin */
    struct traffic in_flight; /* waits for the one that has */
};

void commit_init(struct commit *commit);
void commit_clear(struct commit *commit);

/* The next commit writes this record, or removes it if the books no longer have it. */
void mark_dirty(struct cluster *cluster, enum folder folder, const char *id);

/* The same for a description under a new id. It is packed now, since a commit can hold thousands.
 */
void mark_new(struct cluster *cluster, enum folder folder, const char *id, const void *record);

void mark_unreadable(struct cluster *cluster, enum folder folder, const char *id);
bool record_is_unreadable(const struct cluster *cluster, enum folder folder, const char *id);

/* What concerns such a process is left as it is, for a leader that can read its owner's record. */
bool owner_is_unreadable(const struct cluster *cluster, const Fs__ProcessId *id);

/* Begins a commit, if one is needed and none is in flight. */
void commit_begin(struct cluster *cluster);
void commit_on_success(struct cluster *cluster);

/* Sends a message after the next commit. Does nothing for NO_LINK. */
void send_after_commit(struct cluster *cluster, link_id link, const void *body);
void reply_after_commit(const struct request *request, const void *body);

/* For an answer that promises nothing: a refusal, or a look at the books. */
void reply_at_once(const struct request *request, const void *body);

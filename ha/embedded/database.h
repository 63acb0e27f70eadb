/* database.h - the records in one SQLite file. A commit is on disk, whole, before it returns.
 *
 *     records (folder, id, value)   the same keys and bytes as in ZooKeeper
 *     epoch (store, counter)        one row, which each commit checks */
#pragma once

#include "proto/store.h"

struct database;

/* With @for_writing, creates the file and its tables if they are missing. */
struct database *database_open(const char *path, bool for_writing, GError **error);
void database_close(struct database *database);
typedef struct database Database;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

/* Raises the stored epoch, which makes every commit of an earlier leader fail, and copies it to
 * @epoch. A store that has no epoch yet takes its id from @epoch. */
bool database_claim(struct database *database, Fs__Epoch *epoch, GError **error);

/* Returns an array of struct record. */
GPtrArray *database_load(struct database *database, GError **error);

/* Fails unless @epoch is still the latest, and the file has not been removed or replaced. */
bool database_check_fence(const struct database *database, const Fs__Epoch *epoch, GError **error);

/* Writes @records in one transaction, if database_check_fence() passes. A failure leaves the
 * transaction open, so the caller must then close the database. */
bool database_commit(struct database *database, const Fs__Epoch *epoch, GPtrArray *records,
                     GError **error);

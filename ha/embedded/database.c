#include "ha/embedded/database.h"

#include <sqlite3.h>

#include "base/collections.h"
#include "base/error.h"

enum {
    SCHEMA_VERSION = 1, /* stored as the file's user_version */
    BUSY_TIMEOUT_MS = 1000,
};

struct database {
    char *path;
    sqlite3 *sqlite;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static bool fail(const struct database *database, GError **error)
{
    return fail_with(error, "%s: %s", database->path, sqlite3_errmsg(database->sqlite));
}

static bool run(const struct database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail(database, error);
}

/* Returns NULL on failure. Callers need not check, because stepping NULL reports the error. */
static sqlite3_stmt *prepare(const struct database *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database->sqlite, sql, -1, &statement, NULL);
    return statement;
}

static bool step(const struct database *database, sqlite3_stmt *statement, int expected,
                 GError **error)
{
    return sqlite3_step(statement) == expected || fail(database, error);
}

static bool check_schema_version(const struct database *database, GError **error)
{
    g_autoptr(sqlite3_stmt) version = prepare(database, "PRAGMA user_version");
    return step(database, version, SQLITE_ROW, error) &&
           (sqlite3_column_int(version, 0) <= SCHEMA_VERSION ||
            fail_with(error, "%s was written by a later release", database->path));
}

static bool create_tables(const struct database *database, GError **error)
{
    return run(
        database,
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "BEGIN IMMEDIATE;"
        "CREATE TABLE IF NOT EXISTS records (folder TEXT NOT NULL, id TEXT NOT NULL,"
        "    value BLOB NOT NULL, PRIMARY KEY (folder, id));"
        "CREATE TABLE IF NOT EXISTS epoch (store INTEGER PRIMARY KEY, counter INTEGER NOT NULL);"
        "PRAGMA user_version = 1;"
        "COMMIT",
        error);
}

struct database *database_open(const char *path, bool for_writing, GError **error)
{
    g_autoptr(Database) database = g_new0(struct database, 1);
    database->path = g_strdup(path);
    int mode = for_writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(path, &database->sqlite, mode, NULL) != SQLITE_OK) {
        fail(database, error);
        return NULL;
    }
    sqlite3_busy_timeout(database->sqlite, BUSY_TIMEOUT_MS);
    bool usable =
        check_schema_version(database, error) && (!for_writing || create_tables(database, error));
    return usable ? g_steal_pointer(&database) : NULL;
}

/* Closing also rolls back a transaction that a failure has left open. */
void database_close(struct database *database)
{
    sqlite3_close(database->sqlite);
    g_free(database->path);
    g_free(database);
}

bool database_claim(struct database *database, Fs__Epoch *epoch, GError **error)
{
    g_autoptr(sqlite3_stmt) claim = prepare(
        database, "INSERT INTO epoch VALUES (coalesce((SELECT store FROM epoch), ?), 1)"
                  "    ON CONFLICT DO UPDATE SET counter = counter + 1 RETURNING store, counter");
    sqlite3_bind_int64(claim, 1, (int64_t)epoch->store);
    if (!step(database, claim, SQLITE_ROW, error))
        return false;
    epoch->store = sqlite3_column_int64(claim, 0);
    epoch->counter = sqlite3_column_int64(claim, 1);
    return step(database, claim, SQLITE_DONE, error);
}

GPtrArray *database_load(struct database *database, GError **error)
{
    g_autoptr(GPtrArray) records = records_new();
    g_autoptr(sqlite3_stmt) rows = prepare(database, "SELECT folder, id, value FROM records");
    int result;
    while ((result = sqlite3_step(rows)) == SQLITE_ROW) {
        for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
            if (g_strcmp0((const char *)sqlite3_column_text(rows, 0), folder_name(folder)) != 0)
                continue;
            const void *value = sqlite3_column_blob(rows, 2);
            records_add(records, folder, (const char *)sqlite3_column_text(rows, 1),
                        g_bytes_new(value, sqlite3_column_bytes(rows, 2)));
        }
    }
    return result == SQLITE_DONE || fail(database, error) ? g_steal_pointer(&records) : NULL;
}

bool database_check_fence(const struct database *database, const Fs__Epoch *epoch, GError **error)
{
    int moved = 0;
    sqlite3_file_control(database->sqlite, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved)
        return fail_with(error, "%s has been removed or replaced", database->path);
    g_autoptr(sqlite3_stmt) latest =
        prepare(database, "SELECT max(counter) FROM epoch WHERE store = ?");
    sqlite3_bind_int64(latest, 1, (int64_t)epoch->store);
    return step(database, latest, SQLITE_ROW, error) &&
           ((uint64_t)sqlite3_column_int64(latest, 0) == epoch->counter ||
            fail_with(error, "the epoch in %s is no longer ours", database->path));
}

static bool write_records(const struct database *database, GPtrArray *records, GError **error)
{
    g_autoptr(sqlite3_stmt) put = prepare(database, "REPLACE INTO records VALUES (?, ?, ?)");
    g_autoptr(sqlite3_stmt) drop =
        prepare(database, "DELETE FROM records WHERE folder = ? AND id = ?");
    FOR_EACH_VALUE (struct record, record, records) {
        sqlite3_stmt *statement = record->value ? put : drop;
        sqlite3_reset(statement);
        sqlite3_bind_text(statement, 1, folder_name(record->folder), -1, SQLITE_STATIC);
        sqlite3_bind_text(statement, 2, record->id, -1, SQLITE_STATIC);
        if (record->value)
            sqlite3_bind_blob64(statement, 3, g_bytes_get_data(record->value, NULL),
                                g_bytes_get_size(record->value), SQLITE_STATIC);
        if (!step(database, statement, SQLITE_DONE, error))
            return false;
    }
    return true;
}

bool database_commit(struct database *database, const Fs__Epoch *epoch, GPtrArray *records,
                     GError **error)
{
    return run(database, "BEGIN IMMEDIATE", error) &&
           database_check_fence(database, epoch, error) &&
           write_records(database, records, error) && run(database, "COMMIT", error);
}

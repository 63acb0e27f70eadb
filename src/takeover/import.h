/* import.h - a Spark cluster as its records and its workers' pages show it, and the records of ours
 * that stand for it. Add all of Spark's records first, and then the pages. */
#pragma once

#include "proto/store.h"
#include "settings/settings.h"

/* Executor ids of an imported app go on from here. Spark does not store its counter, and the ids
 * of the executors that have ended may be higher than those of all that still run. */
enum {
    FIRST_EXECUTOR_ID_AFTER_IMPORT = 1000 * 1000
};

struct imported_driver {
    Fs__DriverRecord *record;
    const Fs__WorkerDescription *worker; /* whose page lists it, or NULL */
    Fs__DriverState state;               /* as that page gives it, or else SUBMITTED */
};

struct import {
    const struct settings *settings;
    GPtrArray *apps;    /* of Fs__AppRecord */
    GPtrArray *drivers; /* of struct imported_driver */
    GHashTable *drivers_by_id;
    GPtrArray *workers; /* of Fs__WorkerRecord */

    /* Of struct record, one for each of Spark's that cannot be read. A leader cannot read these
     * either, and so leaves their processes alone. */
    GPtrArray *unreadable;
    bool has_unreadable_worker;
    bool has_unreadable_page;
    GPtrArray *warnings; /* lines for the operator */
};

/* Borrows @settings, which say what secrets are masked. */
struct import *import_new(const struct settings *settings);
void import_free(struct import *import);
typedef struct import Import;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

/* @name is the znode's. @value is NULL if ZooKeeper does not let us read it. */
void import_add_record(struct import *import, const char *name, GBytes *value);

/* Either @page is that of @worker, one of the import's, or @problem says why there is none. */
void import_add_page(struct import *import, const Fs__WorkerDescription *worker, const char *page,
                     size_t size, const char *problem);

/* Puts the apps and the drivers in the order of their arrival, and the workers in that of their
 * ids. Call it once all is added, and before the import is reported or converted. */
void import_finish(struct import *import);

/* Whether @driver may run on a worker that we cannot call, and so is neither started nor killed. */
bool import_leaves_alone(const struct import *import, const struct imported_driver *driver);

/* All that is to be stored, as an array of struct record. The record of next ids is the last. */
GPtrArray *import_to_records(const struct import *import, int64_t wall_ms);

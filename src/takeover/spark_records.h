/* spark_records.h - reads what Spark's ZooKeeperPersistenceEngine has stored: under master_status,
 * one znode for each app, driver and worker, which holds an ApplicationInfo, a DriverInfo or a
 * WorkerInfo as a Java object stream. */
#pragma once

#include "base/keyring.h"
#include "proto/store.h"

/* Below spark.deploy.zookeeper.dir. */
#define SPARK_RECORDS_FOLDER "/master_status"

/* Returns the id in the znode's @name, and sets @folder to where we store its kind. Returns NULL
 * for any other name, which Spark ignores too. */
const char *spark_record_id(const char *name, enum folder *folder);

/* Converts @value to the AppRecord, DriverRecord or WorkerRecord that belongs in @folder, with the
 * secrets of @keyring masked. Fails unless a leader could load the result, which the caller owns.
 */
void *spark_record_read(enum folder folder, const char *id, GBytes *value,
                        const struct keyring *keyring, GError **error);

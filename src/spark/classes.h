/* classes.h - the Spark classes that we read or write, and their ids (serialVersionUIDs).
 * A JVM refuses a class whose id differs from its own, so we must send the ids of the peer's
 * version. The ids in its messages show which version that is. */
#pragma once

#include <stdint.h>

/* A family is a group of Spark versions in which all of these classes have the same ids. The
 * numbers are in stored records, so never change one. */
enum spark_family {
    SPARK_3_3 = 0, /* Scala 2.12 */
    SPARK_3_4 = 1, /* and 3.5; Scala 2.12 */
    SPARK_4_0 = 2, /* and 4.1; Scala 2.13 */
    SPARK_FAMILIES,
};

#define SUPPORTED_SPARK "Spark 3.3 to 4.1 is supported (3.x with Scala 2.12, 4.x with Scala 2.13)"

/* A set of families is a bit mask. */
#define FAMILY_BIT(family) (1U << (family))
#define ANY_FAMILY (FAMILY_BIT(SPARK_FAMILIES) - 1)

enum spark_class {
    CLASS_APPLICATION_DESCRIPTION,
    CLASS_APPLICATION_FINISHED,
    CLASS_APPLICATION_REMOVED,
    CLASS_CHECK_EXISTENCE,
    CLASS_COMMAND,
    CLASS_DECOMMISSION_WORKER,
    CLASS_DRIVER_DESCRIPTION,
    CLASS_DRIVER_STATE,
    CLASS_DRIVER_STATE_CHANGED,
    CLASS_DRIVER_STATUS_RESPONSE,
    CLASS_EXECUTOR_ADDED,
    CLASS_EXECUTOR_STATE,
    CLASS_EXECUTOR_STATE_CHANGED,
    CLASS_EXECUTOR_UPDATED,
    CLASS_HEARTBEAT,
    CLASS_KILL_DRIVER,
    CLASS_KILL_DRIVER_RESPONSE,
    CLASS_KILL_EXECUTOR,
    CLASS_KILL_EXECUTORS,
    CLASS_LAUNCH_DRIVER,
    CLASS_LAUNCH_EXECUTOR,
    CLASS_MASTER_CHANGED,
    CLASS_MASTER_CHANGE_ACKNOWLEDGED,
    CLASS_MASTER_IN_STANDBY,
    CLASS_RECONNECT_WORKER,
    CLASS_REGISTERED_APPLICATION,
    CLASS_REGISTERED_WORKER,
    CLASS_REGISTER_APPLICATION,
    CLASS_REGISTER_WORKER,
    CLASS_REGISTER_WORKER_FAILED,
    CLASS_REQUEST_DRIVER_STATUS,
    CLASS_REQUEST_EXECUTORS,
    CLASS_REQUEST_KILL_DRIVER,
    CLASS_REQUEST_SUBMIT_DRIVER,
    CLASS_RESOURCE_INFORMATION,
    CLASS_RESOURCE_REQUIREMENT,
    CLASS_SUBMIT_DRIVER_RESPONSE,
    CLASS_UNREGISTER_APPLICATION,
    CLASS_WORKER_DECOMMISSIONING,
    CLASS_WORKER_LATEST_STATE,
    CLASS_WORKER_REMOVED,
    CLASS_WORKER_SCHEDULER_STATE_RESPONSE,
};

const char *spark_class_name(enum spark_class class);
int64_t spark_class_id(enum spark_class class, enum spark_family family);

/* The set of families in which @class has @id. */
unsigned spark_class_families(enum spark_class class, int64_t id);

/* The newest in the set @families, which must not be empty. */
enum spark_family spark_newest_family(unsigned families);

/* "2.12" or "2.13". A dialect (see reference_dialect()) starts with this. */
const char *spark_scala_version(enum spark_family family);

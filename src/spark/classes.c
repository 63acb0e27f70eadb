#include "spark/classes.h"

#include <glib.h>

#define SPARK "org.apache.spark."
#define DEPLOY SPARK "deploy."
#define MESSAGES DEPLOY "DeployMessages$"

/* For a class that Spark 3.4 did not change. */
#define BY_SCALA(in_2_12, in_2_13) .ids = {in_2_12, in_2_12, in_2_13}

/* The ids are what the JDK's serialver prints for Spark's jars. */
static const struct {
    const char *name;
    int64_t ids[SPARK_FAMILIES];
} classes[] = {
    [CLASS_APPLICATION_DESCRIPTION] = {DEPLOY "ApplicationDescription",
                                       {1574364215946805297, -6826680068825109317,
                                        -2632783909929761209}},
    [CLASS_APPLICATION_FINISHED] = {MESSAGES "ApplicationFinished",
                                    BY_SCALA(-1110854882082877299, -4605583667110307807)},
    [CLASS_APPLICATION_REMOVED] = {MESSAGES "ApplicationRemoved",
                                   BY_SCALA(-2193879537607548452, -551990914494718686)},
    [CLASS_CHECK_EXISTENCE] = {SPARK "rpc.netty.RpcEndpointVerifier$CheckExistence",
                               BY_SCALA(7789290765573734431, 5378738997755484868)},
    [CLASS_COMMAND] = {DEPLOY "Command", BY_SCALA(-7098307370860582211, 8406518256943838952)},
    [CLASS_DECOMMISSION_WORKER] = {MESSAGES "DecommissionWorker$",
                                   BY_SCALA(424737475903659043, 6969892687848485145)},
    [CLASS_DRIVER_DESCRIPTION] = {DEPLOY "DriverDescription",
                                  BY_SCALA(6857588364864877158, -809178530656055453)},
    [CLASS_DRIVER_STATE] = {DEPLOY "master.DriverState$",
                            BY_SCALA(-9100895842830691601, -1220316901146488549)},
    [CLASS_DRIVER_STATE_CHANGED] = {MESSAGES "DriverStateChanged",
                                    BY_SCALA(-8251670405306024888, -8449820785438919136)},
    [CLASS_DRIVER_STATUS_RESPONSE] = {MESSAGES "DriverStatusResponse",
                                      BY_SCALA(-3465802222189996071, -4025416254008241436)},
    [CLASS_EXECUTOR_ADDED] = {MESSAGES "ExecutorAdded",
                              BY_SCALA(-5916818324565015877, -249263137093654894)},
    [CLASS_EXECUTOR_STATE] = {DEPLOY "ExecutorState$",
                              BY_SCALA(-5815532128903053669, -8560923695513481875)},
    [CLASS_EXECUTOR_STATE_CHANGED] = {MESSAGES "ExecutorStateChanged",
                                      BY_SCALA(598573664597499922, -8088587685683531104)},
    [CLASS_EXECUTOR_UPDATED] = {MESSAGES "ExecutorUpdated",
                                BY_SCALA(-1971851081955655249, 7366624812085443383)},
    [CLASS_HEARTBEAT] = {MESSAGES "Heartbeat", BY_SCALA(5048299117639018539, -5233196306810399467)},
    [CLASS_KILL_DRIVER] = {MESSAGES "KillDriver",
                           BY_SCALA(5427866380509360776, 7880461073620246646)},
    [CLASS_KILL_DRIVER_RESPONSE] = {MESSAGES "KillDriverResponse",
                                    BY_SCALA(-5685580032327227420, 7353456796753276811)},
    [CLASS_KILL_EXECUTOR] = {MESSAGES "KillExecutor",
                             BY_SCALA(-1454737241013568120, 927374272032173679)},
    [CLASS_KILL_EXECUTORS] = {MESSAGES "KillExecutors",
                              BY_SCALA(-3955979353196882338, 9133637256198584554)},
    [CLASS_LAUNCH_DRIVER] = {MESSAGES "LaunchDriver",
                             BY_SCALA(-8932256009393220852, -1395589387083976052)},
    [CLASS_LAUNCH_EXECUTOR] = {MESSAGES "LaunchExecutor",
                               {8577367506417202309, -7825761391187547385, -1708518885666390927}},
    [CLASS_MASTER_CHANGED] = {MESSAGES "MasterChanged",
                              BY_SCALA(3319114490576369105, 425198687439047197)},
    [CLASS_MASTER_CHANGE_ACKNOWLEDGED] = {MESSAGES "MasterChangeAcknowledged",
                                          BY_SCALA(-1383577790594576537, 4447603314273774296)},
    [CLASS_MASTER_IN_STANDBY] = {MESSAGES "MasterInStandby$",
                                 BY_SCALA(2104352117297495945, -527424385773528579)},
    [CLASS_RECONNECT_WORKER] = {MESSAGES "ReconnectWorker",
                                BY_SCALA(-9122754900339729833, -2009857930057535479)},
    [CLASS_REGISTERED_APPLICATION] = {MESSAGES "RegisteredApplication",
                                      BY_SCALA(5278639749174223007, -6901749326309445091)},
    [CLASS_REGISTERED_WORKER] = {MESSAGES "RegisteredWorker",
                                 BY_SCALA(-6583824506050423131, 4494326790182535375)},
    [CLASS_REGISTER_APPLICATION] = {MESSAGES "RegisterApplication",
                                    BY_SCALA(-5495080032843259921, 1314361325537467148)},
    [CLASS_REGISTER_WORKER] = {MESSAGES "RegisterWorker",
                               BY_SCALA(2340739175558496895, 3085801672543586679)},
    [CLASS_REGISTER_WORKER_FAILED] = {MESSAGES "RegisterWorkerFailed",
                                      BY_SCALA(1611824441154345931, -1260050193667886756)},
    [CLASS_REQUEST_DRIVER_STATUS] = {MESSAGES "RequestDriverStatus",
                                     BY_SCALA(-5846948205890614879, -1863272440264723007)},
    [CLASS_REQUEST_EXECUTORS] = {MESSAGES "RequestExecutors",
                                 {-797605926471212175, 1498232161328921434, 7425611577559342961}},
    [CLASS_REQUEST_KILL_DRIVER] = {MESSAGES "RequestKillDriver",
                                   BY_SCALA(7763132472584695338, -6009959939375207245)},
    [CLASS_REQUEST_SUBMIT_DRIVER] = {MESSAGES "RequestSubmitDriver",
                                     BY_SCALA(2086705296795265444, -4723813690162202536)},
    [CLASS_RESOURCE_INFORMATION] = {SPARK "resource.ResourceInformation",
                                    {-4343349369397465599, -3226867054569247154,
                                     1962992342603777426}},
    [CLASS_RESOURCE_REQUIREMENT] = {SPARK "resource.ResourceRequirement",
                                    BY_SCALA(-294983194822912093, 8620403987018219005)},
    [CLASS_SUBMIT_DRIVER_RESPONSE] = {MESSAGES "SubmitDriverResponse",
                                      BY_SCALA(-80670711167889761, 1264692137852214334)},
    [CLASS_UNREGISTER_APPLICATION] = {MESSAGES "UnregisterApplication",
                                      BY_SCALA(78849718616371197, -8390152732535815425)},
    [CLASS_WORKER_DECOMMISSIONING] = {MESSAGES "WorkerDecommissioning",
                                      BY_SCALA(1162011726282573694, 8969258284774933843)},
    [CLASS_WORKER_LATEST_STATE] = {MESSAGES "WorkerLatestState",
                                   BY_SCALA(4188474217440943790, -6850897349328470644)},
    [CLASS_WORKER_REMOVED] = {MESSAGES "WorkerRemoved",
                              BY_SCALA(-1226921232618907123, 4786945831378396219)},
    [CLASS_WORKER_SCHEDULER_STATE_RESPONSE] = {MESSAGES "WorkerSchedulerStateResponse",
                                               BY_SCALA(1156382645110166268, -8020849573893123207)},
};

const char *spark_class_name(enum spark_class class)
{
    return classes[class].name;
}

int64_t spark_class_id(enum spark_class class, enum spark_family family)
{
    return classes[class].ids[family];
}

unsigned spark_class_families(enum spark_class class, int64_t id)
{
    unsigned families = 0;
    for (enum spark_family family = 0; family < SPARK_FAMILIES; family++) {
        if (classes[class].ids[family] == id)
            families |= FAMILY_BIT(family);
    }
    return families;
}

enum spark_family spark_newest_family(unsigned families)
{
    return (enum spark_family)g_bit_nth_msf(families, -1);
}

const char *spark_scala_version(enum spark_family family)
{
    return family < SPARK_4_0 ? "2.12" : "2.13";
}

/* dev_cluster.h - the daemons of `firesteel dev`. They are child processes on loopback that share a
 * temporary folder, take none of the user's settings, and die with this process however it ends. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    DEV_MASTERS = 3,
    DEV_WORKER = DEV_MASTERS, /* its index */
    DEV_DAEMONS,
};

struct dev_daemon {
    char name[sizeof "master-1"];
    uint16_t port; /* a master's only, like the next two */
    uint16_t rest_port;
    char *url;
    uint16_t web_port;
    char *web_url;
    GPid pid; /* 0 before it starts, and once it is reaped */
};

struct dev_cluster {
    char *folder;
    char *url;
    struct dev_daemon daemons[DEV_DAEMONS];
    GArray *held_ports; /* of descriptors */
};

/* Chooses the ports and makes the folder. @cluster must be cleared even after a failure. */
bool dev_cluster_init(struct dev_cluster *cluster, GError **error);

/* Leaves the folder where it is. */
void dev_cluster_clear(struct dev_cluster *cluster);
typedef struct dev_cluster DevCluster;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DevCluster, dev_cluster_clear)

bool dev_cluster_start(const struct dev_cluster *cluster, struct dev_daemon *daemon,
                       GError **error);

/* The last line of its log. */
char *dev_cluster_last_log_line(const struct dev_cluster *cluster, const struct dev_daemon *daemon);

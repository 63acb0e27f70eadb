/* fields.h - struct settings, with a typed field for each row of table.c.
 *
 * Settings change only in a reload (see reload.h). Text that is unset is NULL, and the other
 * daemon's fields are zero. A GTree holds a family of keys, such as spark.hadoop.*: it maps the
 * part of each key that the star matches to the value, both as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/keyring.h"

enum daemon {
    DAEMON_MASTER = 1,
    DAEMON_WORKER = 2,
};

enum recovery_mode {
    RECOVERY_NONE,
    RECOVERY_ZOOKEEPER,
    RECOVERY_FILESYSTEM, /* both of these are our embedded store */
    RECOVERY_ROCKSDB,
};

extern const char *const recovery_modes[]; /* their names */

enum worker_policy {
    POLICY_CORES_FREE_DESC,
    POLICY_CORES_FREE_ASC,
    POLICY_MEMORY_FREE_DESC,
    POLICY_MEMORY_FREE_ASC,
    POLICY_WORKER_ID,
};

/* Who may decommission workers through the web port. */
enum decommission_mode {
    DECOMMISSION_LOCAL,
    DECOMMISSION_ALLOW,
    DECOMMISSION_DENY,
};

enum rolling_strategy {
    ROLLING_OFF,
    ROLLING_SIZE,
    ROLLING_TIME,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): one instance, so ordered by topic */
struct settings {
    /* Both daemons */
    char *host;
    char *bind_host;
    int64_t port; /* 0 for any that is free */
    int64_t web_port;
    int64_t port_retries;
    char *public_host; /* for web URLs; the host unless SPARK_PUBLIC_DNS is set */
    bool allow_unauthenticated;
    int64_t worker_timeout_ms;
    bool decommission_enabled;
    char *redaction_regex;
    bool reverse_proxy;
    char *reverse_proxy_url; /* without a final slash, so it may be empty */

    bool authenticate;
    char *secret; /* from whichever source; NULL unless we authenticate */
    char *secret_file;
    char *accepted_secrets_file;
    struct keyring keyring; /* the secret, and then those of that file */
    bool encrypt;
    int64_t auth_engine_version;
    bool sasl_fallback;
    char *https_certificate;
    char *https_key;
    bool ssl_enabled;
    bool rpc_ssl_enabled;
    GTree *rpc_ssl; /* see ssl_options.h */
    bool web_ssl_enabled;
    int64_t web_ssl_port;
    GTree *web_ssl;
    bool public_metrics;
    int64_t max_connections;
    int64_t handshake_timeout_ms;

    /* Master */
    enum recovery_mode recovery_mode;
    char *zookeeper_url; /* "host:port,host:port"; NULL in other modes */
    char *zookeeper_dir; /* with the URL's chroot in front and no final slash: "" is the root */
    bool take_over_from_spark;
    char *recovery_directory;
    int64_t session_timeout_ms;
    int64_t recovery_timeout_ms;
    int64_t leader_timeout_ms;
    int64_t recovery_grace_ms;
    int64_t retained_apps;
    int64_t retained_drivers;
    int64_t dead_worker_persistence;
    int64_t max_executor_retries; /* negative for no limit */
    bool spread_out_apps;
    bool spread_out_drivers;
    enum worker_policy worker_policy;
    int64_t default_cores;
    int64_t max_drivers;
    int64_t max_active;
    char *app_id_pattern; /* for id_pattern_format() */
    char *driver_id_pattern;
    bool rest_enabled;
    char *rest_host;
    int64_t rest_port;
    char *rest_trusted_clients; /* see subnets.h */
    bool kill_enabled;
    enum decommission_mode decommission_mode;
    char *ui_title;
    char *history_server_url;

    /* Worker */
    char *master_url;
    char *worker_id_pattern;
    int64_t cores;
    int64_t memory_mb;
    char *spark_home;
    char *spark_homes; /* absolute, separated by commas */
    char *work_dir;    /* absolute */
    char *local_dirs;  /* absolute, separated by commas */
    int64_t driver_terminate_timeout_ms;
    int64_t orphan_timeout_ms;
    bool enforce_limits;
    int64_t max_pids;
    char *decommission_signal; /* as sigabbrev_np() spells it */
    int64_t listed_executors;
    int64_t listed_drivers;

    char *resources_file;
    GTree *resource_amounts;
    GTree *discovery_scripts;

    int64_t fetch_timeout_ms;
    GTree *hadoop_options;
    char *daemon_class_path;

    enum rolling_strategy rolling_strategy;
    int64_t rolling_bytes;
    int64_t rolling_interval_ms;
    int64_t rolled_files_kept; /* all, unless it is positive */
    bool rolling_compression;

    bool cleanup_by_age;
    int64_t cleanup_interval_ms;
    int64_t cleanup_age_ms;
    int64_t work_dir_max_bytes; /* 0 for no cap */

    bool shuffle_enabled;
    int64_t shuffle_port;
    int64_t shuffle_memory_mb;
    GTree *shuffle_options;

    struct setting_origins *origins; /* private */
};

/* settings.h - what a daemon was told, checked and typed.
 *
 * A flag beats one of Spark's variables, which beats a key, which beats the default; but as in
 * Spark, the keys of the web ports beat all. For one key, --conf beats -D options in the
 * environment, which beat the properties file. Once loaded, settings never change. Text that is
 * unset is NULL, and the other daemon's fields are zero. table.c defines each field.
 *
 * A GTree holds a family of keys, such as spark.hadoop.*: it maps what stands for the star to the
 * value, both as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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
    char *public_host; /* for web URLs; the host unless SPARK_PUBLIC_DNS is set */
    bool allow_unauthenticated;
    int64_t worker_timeout_ms;
    bool decommission_enabled;
    char *redaction_regex;

    bool authenticate;
    char *secret; /* from whichever source; NULL unless we authenticate */
    char *secret_file;
    bool encrypt;
    int64_t auth_engine_version;
    bool sasl_fallback;
    char *https_certificate;
    char *https_key;
    bool public_metrics;
    int64_t max_connections;
    int64_t handshake_timeout_ms;

    /* Master */
    enum recovery_mode recovery_mode;
    char *zookeeper_url; /* "host:port,host:port"; NULL in other modes */
    char *zookeeper_dir; /* with the URL's chroot in front and no final slash: "" is the root */
    char *recovery_directory;
    int64_t session_timeout_ms;
    int64_t recovery_timeout_ms;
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
    char *work_dir;   /* absolute */
    char *local_dirs; /* absolute, separated by commas */
    int64_t driver_terminate_timeout_ms;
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

/* Sets each of the daemon's fields to its default, reading no file. */
struct settings *settings_new(enum daemon daemon);

/* Reads the daemon's command line, the files that it names and @environment. argv[0] is skipped.
 * Logs a warning for each key of this daemon that has no effect. --help prints and exits. */
struct settings *settings_load(enum daemon daemon, char **argv, char **environment, GError **error);

/* One aligned line per setting: its name, its value and where that came from. Hides secrets. */
char *settings_describe(const struct settings *settings);

/* A worker's settings, for its own children. The variant is floating. */
#define PACKED_SETTINGS "a(ayay)"
GVariant *settings_pack(const struct settings *settings);
struct settings *settings_unpack(GVariant *packed, GError **error);

/* Appends the Java options by which a JVM of Spark's authenticates and encrypts as this daemon
 * does. The secret is not among them. */
void settings_add_security_options(const struct settings *settings, GPtrArray *options);

/* Whether nobody gave the setting of @key, which must be in the table. */
bool settings_is_default(const struct settings *settings, const char *key);

void settings_free(struct settings *settings);
typedef struct settings Settings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

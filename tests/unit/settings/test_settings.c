#include "settings/settings.h"

#include <glib/gstdio.h>

#include "base/problems.h"
#include "settings/listing.h"
#include "tests/unit/unit.h"

#define FILE_NAME "conf/spark-defaults.conf"
#define WORKER "worker spark://m:1 "
#define ROLLING "spark.executor.logs.rolling."
#define GPU "spark.worker.resource.gpu."
#define HA "master --conf spark.deploy.recoveryMode=zookeeper --conf spark.deploy.zookeeper.url="

/* The command and the environment are split as by a shell. @file is named by SPARK_CONF_DIR. */
struct story {
    const char *command;
    const char *environment;
    const char *file;
    const char *expected;
};

static int enter_scratch_folder(void **state)
{
    *state = g_dir_make_tmp("settings-XXXXXX", NULL);
    return g_chdir(*state) || g_mkdir("conf", 0700);
}

static int remove_scratch_folder(void **state)
{
    g_autofree char *folder = *state;
    g_remove(FILE_NAME);
    return g_rmdir("conf") || g_rmdir(folder);
}

static void note_warning(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                         const char *message, void *warnings)
{
    g_string_append_printf(warnings, "%s\n", message);
}

static struct settings *load(const struct story *story, GString *warnings, GError **error)
{
    g_auto(GStrv) argv = NULL;
    g_auto(GStrv) environment = NULL;
    g_autofree char *variables =
        g_strconcat(story->file ? "SPARK_CONF_DIR=conf " : "LANG=C ", story->environment, NULL);
    assert_true(g_shell_parse_argv(story->command, NULL, &argv, NULL));
    assert_true(g_shell_parse_argv(variables, NULL, &environment, NULL));
    if (story->file)
        assert_true(g_file_set_contents(FILE_NAME, story->file, -1, NULL));

    unsigned handler = g_log_set_handler(NULL, G_LOG_LEVEL_WARNING, note_warning, warnings);
    enum daemon daemon = g_str_equal(argv[0], "master") ? DAEMON_MASTER : DAEMON_WORKER;
    struct settings *settings = settings_load(daemon, argv, environment, error);
    g_log_remove_handler(NULL, handler);
    return settings;
}

/* Each story's expected text must occur in settings_describe(), once runs of spaces are made
 * one. */
static void check_values(const struct story *stories)
{
    g_autoptr(GRegex) padding = g_regex_new(" +", 0, 0, NULL);
    for (const struct story *story = stories; story->command; story++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GString) warnings = g_string_new(NULL);
        g_autoptr(Settings) settings = load(story, warnings, &error);
        if (!settings)
            fail_msg("%s: %s", story->command, error->message);
        g_autofree char *aligned = settings_describe(settings);
        g_autofree char *text = g_regex_replace_literal(padding, aligned, -1, 0, " ", 0, NULL);
        assert_contains(text, story->expected);
        assert_string_equal(warnings->str, "");
    }
}

static void check_errors(const struct story *stories)
{
    for (const struct story *story = stories; story->command; story++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GString) warnings = g_string_new(NULL);
        if (load(story, warnings, &error))
            fail_msg("no error, instead of: %s", story->expected);
        assert_contains(error->message, story->expected);
        assert_null(strchr(error->message, '\n'));
    }
}

TEST(a_masters_defaults_are_sparks)
{
    g_autoptr(Settings) master = settings_new(DAEMON_MASTER);
    assert_string_equal(master->host, "127.0.0.1");
    assert_string_equal(master->public_host, "127.0.0.1");
    assert_int_equal(master->port, 7077);
    assert_int_equal(master->web_port, 8080);
    assert_false(master->allow_unauthenticated);
    assert_int_equal(master->recovery_mode, RECOVERY_NONE);
    assert_null(master->zookeeper_url);
    assert_int_equal(master->worker_timeout_ms, 60000);
    assert_int_equal(master->recovery_timeout_ms, 60000);
    assert_int_equal(master->recovery_grace_ms, 500);
    assert_int_equal(master->session_timeout_ms, 6000);
    assert_int_equal(master->default_cores, INT32_MAX);
    assert_true(master->spread_out_apps);
}

TEST(a_workers_defaults_fit_the_machine)
{
    g_autoptr(Settings) worker = settings_new(DAEMON_WORKER);
    g_autofree char *work = g_canonicalize_filename("work", NULL);
    assert_int_equal(worker->port, 0);
    assert_int_equal(worker->web_port, 8081);
    assert_in_range(worker->cores, 1, g_get_num_processors());
    assert_true(worker->memory_mb >= 1024);
    assert_string_equal(worker->work_dir, work);
    assert_null(worker->spark_home);
    assert_int_equal(worker->driver_terminate_timeout_ms, 10000);
}

TEST(the_strongest_source_wins)
{
    static const struct story stories[] = {
        {"master", "SPARK_CONF_DIR=absent", NULL, "timeout 60s default"},
        {"master", NULL, "spark.worker.timeout 1\nspark.worker.timeout 2", "2s " FILE_NAME ":2"},
        {"master", "SPARK_HOME=.", NULL, "timeout 2s ./" FILE_NAME ":2"},
        {"master --properties-file " FILE_NAME, NULL, NULL, "timeout 2s " FILE_NAME ":2"},
        {"master --properties-file /dev/null", NULL, "spark.worker.timeout 1", "timeout 60s"},
        {"master", "SPARK_DAEMON_JAVA_OPTS='-Xss1m -Dspark.worker.timeout=\"3\"'",
         "spark.worker.timeout 1", "timeout 3s SPARK_DAEMON_JAVA_OPTS"},
        {"master",
         "SPARK_DAEMON_JAVA_OPTS=-Dspark.worker.timeout=3 "
         "SPARK_MASTER_OPTS=-Dspark.worker.timeout=4"
         " SPARK_WORKER_OPTS=-Dspark.worker.timeout=5",
         NULL, "timeout 4s SPARK_MASTER_OPTS"},
        {WORKER "--conf spark.worker.timeout=6 --conf=spark.worker.timeout=7",
         "SPARK_WORKER_OPTS=-Dspark.worker.timeout=5", NULL, "timeout 7s --conf"},
        {"master", "SPARK_MASTER_PORT=1", NULL, "--port 1 SPARK_MASTER_PORT"},
        {"master", "SPARK_MASTER_PORT= SPARK_MASTER_OPTS=' '", NULL, "--port 7077 default"},
        {"master -p 2", "SPARK_MASTER_PORT=1", NULL, "--port 2 --port"},
        {"master --webui-port 2", NULL, "spark.master.ui.port 3", "--webui-port 3"},
        {WORKER "--webui-port 2", NULL, "spark.master.ui.port 3", "--webui-port 2"},
        {"master -h a", "SPARK_MASTER_HOST=b", NULL, "--host a "},
        {"master", "SPARK_MASTER_HOST=b SPARK_LOCAL_HOSTNAME=c", NULL, "--host b "},
        {"master", "SPARK_MASTER_IP=b SPARK_LOCAL_HOSTNAME=c", NULL, "--host b SPARK_MASTER_IP"},
        {"master", "SPARK_MASTER_IP=b SPARK_MASTER_HOST=c", NULL, "--host c "},
        {"master", "SPARK_LOCAL_IP=d", NULL, "--host d "},
        {"master --host a --ip b", NULL, NULL, "--host b "},
        {WORKER "-i a -h b -i c", NULL, NULL, "--host c "},
        {"master", "SPARK_MASTER_OPTS='-D spark.worker.timeout=4'", NULL, "timeout 4s "},
        {WORKER, "SPARK_MASTER_HOST=b SPARK_LOCAL_HOSTNAME=c SPARK_LOCAL_IP=d", NULL, "--host c "},
        {WORKER, "SPARK_LOCAL_DIRS='/a, /b/'", "spark.local.dir /c", "dir /a,/b SPARK_LOCAL_DIRS"},
        {"master", NULL, "spark.deploy.spreadOut FALSE", "spreadOutApps false"},
        {"master", NULL, "spark.deploy.spreadOutApps true\nspark.deploy.spreadOut false",
         "spreadOutApps true"},
        {0},
    };
    check_values(stories);
}

TEST(values_take_their_normal_form)
{
    static const struct story stories[] = {
        {"master --host [::1]", NULL, NULL, "SPARK_PUBLIC_DNS ::1 default"},
        {"master -h 0.0.0.0", "SPARK_MASTER_HOST=:: SPARK_LOCAL_IP=a", NULL,
         "--host a --host\nspark.firesteel.bindAddress 0.0.0.0 default"},
        {WORKER "-h [::]", "SPARK_LOCAL_HOSTNAME=a", NULL, "SPARK_PUBLIC_DNS a default"},
        {"worker a:1,b:2", NULL, NULL, "MASTER_URL spark://a:1,b:2 "},
        {"master", NULL, "spark.worker.timeout 1500ms", "recoveryTimeout 1500ms default"},
        {"master", NULL, "spark.deploy.maxExecutorRetries -1", "maxExecutorRetries -1"},
        {"master", NULL, "spark.deploy.workerSelectionPolicy worker_id", "Policy WORKER_ID"},
        {"worker -m 4G spark://m:1 -c 3", NULL, NULL, "--cores 3 --cores\n--memory 4g"},
        {WORKER, "SPARK_WORKER_MEMORY=2097152", NULL, "--memory 2m"},
        {WORKER, "SPARK_HOME=/absent/", NULL, "--work-dir /absent/work default"},
        {WORKER "-d '/é #1/../w\n'", NULL, NULL, "--work-dir /w\\n --work-dir"},
        {WORKER, NULL, "spark.worker.driverTerminateTimeout 250", "TerminateTimeout 250ms"},
        {WORKER, NULL, ROLLING "strategy\n" ROLLING "maxSize 1536", "off " FILE_NAME ":1"},
        {WORKER, NULL, ROLLING "strategy SIZE\n" ROLLING "maxSize 1536", "maxSize 1536b"},
        {WORKER, NULL, ROLLING "time.interval Hourly", "time.interval 3600s"},
        {WORKER, NULL, "spark.worker.cleanup.appDataTtl 90", "appDataTtl 90s"},
        {WORKER, NULL, "spark.worker.decommission.signal sigusr1", "signal USR1"},
        {WORKER "--conf spark.worker.resource.a.b.amount=3", NULL, GPU "amount 02",
         "resource.a.b.amount 3 --conf\n" GPU "amount 2 " FILE_NAME ":1\n"},
        {WORKER, NULL, "spark.hadoop.fs.x \"a # b\"", "spark.hadoop.fs.x \"a # b\" "},
        {WORKER, NULL, "spark.shuffle.service.port 1", "spark.shuffle.* (unset)"},
        {HA "'a, [::1]:2'", NULL, NULL,
         "url a:2181,[::1]:2 --conf\nspark.deploy.zookeeper.dir /spark"},
        {HA "a:1,b:2/x//y/", NULL, "spark.deploy.zookeeper.dir /z/", "dir /x/y/z "},
        {HA "a:1,b:2/x", NULL, NULL, "url a:1,b:2 "},
        {HA "a/", NULL, "spark.deploy.zookeeper.dir /", "dir (empty)"},
        {"master", NULL,
         "\xef\xbb\xbfspark.deploy.recoveryMode\t=\tzookeeper \r\n"
         "spark.deploy.zookeeper.url: a:1,\\ \r\n    b:2\r\n",
         "url a:1,b:2 "},
        {0},
    };
    check_values(stories);
}

TEST(secrets_are_hidden)
{
    static const struct story stories[] = {
        {WORKER, NULL, "spark.hadoop.fs.s3a.access.key a", "access.key *********(redacted) "},
        {WORKER, NULL, "spark.hadoop.url db?Password=a", "hadoop.url *********(redacted) "},
        {"master", NULL, "spark.redaction.regex title\nspark.master.ui.title a",
         "ui.title *********(redacted) "},
        {WORKER, NULL, "spark.hadoop.fs.defaultFS s3a://me:1@b", "s3a://*********(redacted)@b "},
        {"master", NULL, NULL, "spark.redaction.regex (?i)secret|"},
        {0},
    };
    check_values(stories);
}

TEST(a_workers_children_get_the_same_settings)
{
    static const struct story story = {WORKER "-m 1536m -d '/a b/\xff'", "SPARK_HOME=spark",
                                       "spark.hadoop.secret \u00e9\nspark.hadoop.empty\n" ROLLING
                                       "strategy time\n" ROLLING "maxSize 1025",
                                       NULL};
    g_autoptr(Settings) own = load(&story, NULL, NULL);
    g_autoptr(GVariant) packed = g_variant_ref_sink(settings_pack(own));
    g_autoptr(Settings) child = settings_unpack(packed, NULL);
    g_autoptr(GVariant) again = g_variant_ref_sink(settings_pack(child));
    assert_true(g_variant_equal(packed, again));
    assert_string_equal(child->work_dir, "/a b/\xff");
    assert_string_equal(g_tree_lookup(child->hadoop_options, "secret"), "é");
    assert_int_equal(child->memory_mb, 1536);
    assert_int_equal(child->rolling_bytes, 1025);
    assert_null(child->resources_file);
}

TEST(a_mistake_is_one_line_that_names_it)
{
    static const struct story stories[] = {
        {"master --cores 1", NULL, NULL, "--cores"},
        {WORKER "-c 1 --port", NULL, NULL, "--port"},
        {"master -p 65536", NULL, NULL, "--port: \"65536\" is not a whole number from 0 to 65535"},
        {"master -h 'a\nb'", NULL, NULL, "--host: \"a\\nb\" is not a host"},
        {"master extra", NULL, NULL, "unexpected argument \"extra\""},
        {"worker", NULL, NULL, "MASTER_URL is missing"},
        {"worker m", NULL, NULL, "master URL \"m\" does not start with spark://"},
        {WORKER "spark://n:1", NULL, NULL, "unexpected argument \"spark://n:1\""},
        {WORKER "-c 0", NULL, NULL, "--cores: \"0\""},
        {WORKER "-d ''", NULL, NULL, "--work-dir: no path"},
        {WORKER, "SPARK_WORKER_MEMORY=4096", NULL, "SPARK_WORKER_MEMORY: \"4096\" is 4096 bytes"},
        {WORKER "--conf spark.redaction.regex=(", NULL, NULL, "--conf: spark.redaction.regex: "},
        {WORKER, NULL, GPU "amount 0.5", FILE_NAME ":1: " GPU "amount: \"0.5\" is not a whole"},
        {WORKER, NULL, GPU "discoveryScript \"/a\"", "the quotes"},
        {WORKER, NULL, ROLLING "maxSize 0", "maxSize: \"0\" is too small"},
        {WORKER, NULL, ROLLING "time.interval weekly", "\"weekly\" is not a duration"},
        {WORKER, NULL, "spark.worker.decommission.signal KILL", "use one of PWR, "},
        {"master --conf spark.x", NULL, NULL, "--conf: \"spark.x\" is not spark.KEY=VALUE"},
        {"master --conf spark.authenticate.secret 1", NULL, NULL, "is not spark.KEY=VALUE"},
        {"master", NULL, "spark.deploy.appIdPattern app-%d", "must hold %s and then %d"},
        {"master", NULL, "spark.deploy.appIdPattern a/%s-%d", "an id must"},
        {"master", NULL, "spark.master.ui.title ${spark.a}\nspark.a ${spark.a}${spark.a}",
         ":1: spark.master.ui.title: its ${...} references go round in a circle"},
        {WORKER, "SPARK_WORKER_INSTANCES=2 FIRESTEEL_START_SCRIPT=1",
         "spark.shuffle.service.enabled true", "a host can have one shuffle service"},
        {"master --properties-file absent", NULL, NULL, "absent"},
        {"master", "SPARK_MASTER_OPTS='-Da=\"b'", NULL, "SPARK_MASTER_OPTS: a quote"},
        {"master", "SPARK_MASTER_OPTS=-Dspark.deploy.spreadOut=no", NULL,
         "SPARK_MASTER_OPTS: spark.deploy.spreadOut: \"no\""},
        {"master", NULL, "\nspark.worker.timeout 0", FILE_NAME ":2: spark.worker.timeout: \"0\""},
        {"master", NULL, "spark.deploy.recoveryMode CUSTOM", "use one of NONE, ZOOKEEPER"},
        {"master", NULL, "spark.deploy.recoveryMode rocksdb",
         "needs spark.deploy.recoveryDirectory"},
        {"master", NULL, "spark.deploy.recoveryMode ZOOKEEPER", "needs spark.deploy.zookeeper.url"},
        {"master", NULL, "spark.deploy.recoveryMode \"NONE\"", "the quotes"},
        {"master", NULL, "spark.deploy.zookeeper.dir /a # b", "the comment"},
        {"master", NULL, "spark.deploy.zookeeper.dir a", "must start with /"},
        {HA, NULL, NULL, "spark.deploy.zookeeper.url: no HOST:PORT"},
        {HA "a:x", NULL, NULL, "\"a:x\" is not HOST:PORT"},
        {HA "zk://a", NULL, NULL, "has a scheme"},
        {HA "a/x,b/x", NULL, NULL, "write the chroot once"},
        {HA "a/x/..", NULL, NULL, "forbids the name \"..\""},
        {0},
    };
    check_errors(stories);
}

TEST(one_run_names_every_mistake_and_none_that_follows_from_another)
{
    static const struct story story = {
        "master -p x", NULL,
        "spark.deploy.recoveryMode zk\nspark.deploy.zookeeper.url a\nspark.authenticate true\n"
        "spark.acls.enable true\nspark.ui.filters a.B",
        NULL};
    static const char *const expected[] = {
        "--port: ", ":1: spark.deploy.recoveryMode: ", ":3: spark.authenticate: it needs",
        "add -Dspark.acls.enable=false to SPARK_MASTER_OPTS",
        "add -Dspark.ui.filters= to SPARK_MASTER_OPTS"};
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) warnings = g_string_new(NULL);
    assert_null(load(&story, warnings, &error));
    g_auto(GStrv) problems = problems_list(error);
    assert_int_equal(g_strv_length(problems), G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_contains(problems[i], expected[i]);
    assert_string_equal(warnings->str, "");

    check_values((const struct story[]){
        {"master", "SPARK_MASTER_OPTS='-Dspark.acls.enable=false -Dspark.ui.filters='",
         "spark.acls.enable true\nspark.ui.filters a.B", "--port 7077"},
        {0}});
}

/* Each value is what Spark 4.1.2's SparkConf gave for the same keys and variables. */
TEST(references_are_substituted_as_in_spark)
{
    static const char *const cases[][2] = {
        {"a${env:SITE}b${env:SITE}", "anorthbnorth"},
        {"${env:EMPTY}x", "x"},
        {"${env:NESTED}", "<north>"},
        {"${spark.site}", "north!"},
        {"${spark.hadoop.a}", "h"},
        {"${spark.deploy.recoveryMode}", "NONE"},
        {"${system:site}", "sys"},
        {"${system:java.io.tmpdir}", "/tmp"},
        {"\\\\${env:SITE}", "\\north"},
        {"${env:ABSENT}"},
        {"${SITE}"},
        {"${site}"},
        {"$SITE"},
        {"${env:SITE:-x}"},
        {"${env: SITE}"},
        {"${other:SITE}"},
        {"${env:${env:NAME}}"},
        {"${}"},
        {"${env:}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *file = g_strconcat("spark.site ${env:SITE}!\nspark.loop ${spark.loop}\n"
                                            "spark.hadoop.a h\nspark.master.ui.title ",
                                            cases[i][0], NULL);
        struct story story = {"master",
                              "SITE=north EMPTY= NESTED=<${env:SITE}> NAME=SITE "
                              "SPARK_MASTER_OPTS=-Dsite=sys",
                              file, NULL};
        g_autoptr(GString) warnings = g_string_new(NULL);
        g_autoptr(Settings) settings = load(&story, warnings, NULL);
        assert_string_equal(settings->ui_title, cases[i][1] ? cases[i][1] : cases[i][0]);
    }

    static const struct story story = {
        WORKER, "SITE=north N=7",
        "spark.authenticate true\nspark.authenticate.secret ${env:SITE}\n"
        "spark.local.dir /tmp/${env:SITE}\nspark.hadoop.a ${env:SITE}\n" GPU
        "discoveryScript /${env:SITE}\n"
        "spark.worker.timeout ${env:N}\nspark.shuffle.service.port ${env:N}",
        NULL};
    g_autoptr(GString) warnings = g_string_new(NULL);
    g_autoptr(Settings) worker = load(&story, warnings, NULL);
    assert_string_equal(worker->secret, "${env:SITE}");
    assert_contains(warnings->str, "spark.authenticate.secret keeps its ${...} as text");
    assert_string_equal(worker->local_dirs, "/tmp/${env:SITE}");
    assert_string_equal(g_tree_lookup(worker->hadoop_options, "a"), "${env:SITE}");
    assert_string_equal(g_tree_lookup(worker->discovery_scripts, "gpu"), "/${env:SITE}");
    assert_int_equal(worker->worker_timeout_ms, 7000);
    assert_int_equal(worker->shuffle_port, 7);

    /* Only what the file itself holds can be a stray quote or comment. */
    check_values((const struct story[]){
        {"master", "A='\"a #1'", "spark.master.ui.title ${env:A}", "title \"a #1 "}, {0}});
}

#define SSL_DEFAULTS "spark.ssl.enabled true\nspark.ssl.keyStore /k\n"
#define SSL_RPC                                                          \
    SSL_DEFAULTS "spark.ssl.rpc.enabled true\nspark.authenticate true\n" \
                 "spark.authenticate.secret made-up\n"

TEST(ssl_keys_are_inherited_as_in_spark)
{
    static const struct story stories[] = {
        {"master", NULL, SSL_DEFAULTS, "spark.ssl.standalone.keyStore /k " FILE_NAME ":2"},
        {"master", NULL, SSL_DEFAULTS, "spark.ssl.rpc.enabled false"},
        {"master", NULL, SSL_DEFAULTS, "spark.ssl.standalone.port 8480"},
        {WORKER, NULL, SSL_DEFAULTS, "spark.ssl.standalone.port 8481"},
        {WORKER "--webui-port 0", NULL, SSL_DEFAULTS, "spark.ssl.standalone.port 0"},
        {WORKER "--webui-port 65535", NULL, SSL_DEFAULTS, "spark.ssl.standalone.port 1423"},
        {WORKER, NULL, SSL_RPC "spark.ssl.standalone.keyStore /w", "spark.ssl.rpc.keyStore /k "},
        {WORKER, NULL, SSL_RPC "spark.ssl.standalone.keyStore /w", "standalone.keyStore /w "},
        {WORKER, NULL, SSL_RPC "spark.ssl.keyPassword \"a #\nspark.redaction.regex ^$",
         "spark.ssl.rpc.keyPassword *********(redacted) "},
        {WORKER, "_SPARK_SSL_RPC_KEY_PASSWORD=a", SSL_RPC "spark.ssl.keyPassword b",
         "rpc.keyPassword *********(redacted) _SPARK_SSL_RPC_KEY_PASSWORD"},
        {WORKER, "_SPARK_SSL_RPC_KEY_PASSWORD=a", SSL_RPC "spark.ssl.rpc.keyPassword b",
         "rpc.keyPassword *********(redacted) " FILE_NAME},
        {"master --conf spark.ssl.standalone.enabled=false", NULL,
         "spark.ssl.enabled true\nspark.ssl.historyServer.keyStore /h", "standalone.* (unset)"},
        {WORKER, "A=a", SSL_RPC "spark.ssl.trustStore /${env:A}", "rpc.trustStore /a "},
        {"master", NULL, "spark.ssl.enabled\nspark.ssl.rpc.enabled", "standalone.enabled false"},
        {0},
    };
    check_values(stories);

    static const struct story mistakes[] = {
        {"master", NULL, "spark.ssl.enabled TRUE", "-Dspark.ssl.standalone.enabled=false in"},
        {WORKER, NULL, "spark.ssl.rpc.enabled \"true\"", ":1: spark.ssl.rpc.enabled: the quotes"},
        {WORKER, NULL, "spark.ssl.rpc.enabled true\nspark.ssl.keyStore /k",
         "it needs spark.ssl.rpc.keyStore"},
        {WORKER, NULL, SSL_DEFAULTS "spark.ssl.needClientAuth 1", ":3: spark.ssl.needClientAuth: "},
        {0},
    };
    check_errors(mistakes);
}

TEST(no_ssl_key_is_passed_over_in_silence)
{
    static const struct story stories[] = {
        {"master", NULL, "spark.ssl.keyStore /k", "unless spark.ssl.enabled is true"},
        {"master", NULL, "spark.ssl.rpc.keyStore /k", "unless spark.ssl.rpc.enabled is true"},
        {"master", NULL, "spark.ssl.standalone.port 1", "unless spark.ssl.standalone.enabled"},
        {"master", NULL, SSL_DEFAULTS "spark.ssl.rpc.enabled true", "own links are in clear"},
        {"master", NULL, SSL_RPC "spark.ssl.keyPassword ${env:A}", "keeps its ${...} as text"},
        {"master", NULL, SSL_RPC "spark.ssl.port 1", "spark.ssl.port has no effect"},
        {"master", NULL, SSL_RPC "spark.ssl.rpc.port 1", "rpc.port has no effect"},
        {"master", NULL, SSL_RPC "spark.ssl.keystore /k", "keystore has no effect"},
        {"master", NULL, SSL_RPC "spark.ssl.rpc.keystore /k", "keystore has no effect"},
        {"master", NULL, SSL_RPC "spark.ssl.protocol TLSv1.1", "protocol has no effect"},
        {"master", NULL, SSL_RPC "spark.ssl.keyStoreType BCFKS", "keyStoreType has no effect"},
        {"master", NULL, SSL_RPC "spark.ssl.needClientAuth true", "rpc.needClientAuth has no"},
        {"master", NULL, SSL_RPC "spark.ssl.certChain /c", "are used only together"},
        {"master", NULL, SSL_RPC "spark.ssl.trustStoreReloadingEnabled true", "told to reload"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stories); i++) {
        g_autoptr(GString) warnings = g_string_new(NULL);
        g_autoptr(Settings) settings = load(&stories[i], warnings, NULL);
        assert_non_null(settings);
        assert_contains(warnings->str, stories[i].expected);
    }
}

TEST(protections_that_we_lack_are_refused)
{
    static const struct story stories[] = {
        {"master", NULL, "spark.acls.enable TRUE", ":1: spark.acls.enable: Firesteel does not"},
        {WORKER, NULL, "spark.acls.enable \"true\"", "does not support access control lists"},
        {"master", NULL, "spark.master.rest.filters a.B", "does not support servlet filters"},
        {"master", "SPARK_MASTER_OPTS=-Dzookeeper.client.secure=true", NULL, "TLS to ZooKeeper"},
        {0},
    };
    check_errors(stories);
}

TEST(only_the_daemons_own_unused_keys_get_a_warning)
{
    static const struct story stories[] = {
        {"master", NULL, "spark.master spark://m:1\nspark.executor.memory \"1g\"", ""},
        {"master", NULL, "spark.worker.x 1\nspark.authenticate false\nspark.ui.filters", ""},
        {"master", NULL, "spark.network.crypto.cipher", ""},
        {WORKER, NULL, "spark.deploy.x 1\nspark.firesteel.recoveryGrace bad", ""},
        {"master", NULL, "spark.deploy.recoverymode ZOOKEEPER",
         FILE_NAME ":1: spark.deploy.recoverymode has no effect: Firesteel has no such setting\n"},
        {WORKER "--conf spark.firesteel.x=1", NULL, NULL,
         "--conf: spark.firesteel.x has no effect: Firesteel has no such setting\n"},
        {"master --conf spark.deploy.zookeeper.url=a", NULL, NULL,
         "--conf: spark.deploy.zookeeper.url has no effect unless spark.deploy.recoveryMode is "
         "ZOOKEEPER\n"},
        {"master", "SPARK_MASTER_OPTS=-Dspark.rpc.io.threads=1", "spark.rpc.askTimeout 1",
         "SPARK_MASTER_OPTS: spark.rpc.io.threads has no effect: Firesteel has no such setting\n"},
        {WORKER, "SPARK_WORKER_OPTS='-Xss1m -XX:+UseG1GC --add-opens a/b=c -Da=secret'", NULL,
         "SPARK_WORKER_OPTS: -Da has no effect: the daemon runs in no JVM\n"},
        {"master", "SPARK_MASTER_OPTS=spark.worker.timeout=1", NULL,
         "SPARK_MASTER_OPTS: spark.worker.timeout is ignored: put -D before it\n"},
        {"master", "SPARK_MASTER_PORT=tcp://10.0.0.5:8080 SPARK_WORKER_INSTANCES=2", NULL,
         "SPARK_MASTER_PORT=tcp://10.0.0.5:8080 is ignored: Kubernetes sets it for a service of "
         "that name\n"},
        {WORKER, "SPARK_WORKER_INSTANCES=1 SPARK_MASTER_PORT=tcp://10.0.0.5:8080", NULL, ""},
        {WORKER, "SPARK_WORKER_INSTANCES=2 SPARK_LOG_DIR=a FIRESTEEL_START_SCRIPT=1", NULL, ""},
        {WORKER, "A=b", "spark.local.dir /${env:A}\nspark.hadoop.a ${env:A}\nspark.x ${env:B}",
         FILE_NAME ":1: spark.local.dir keeps its ${...} as text, since Spark does not substitute "
                   "in this key\n"},
        {"master", NULL, "SPARK_MASTER_PORT=1",
         FILE_NAME ":1: SPARK_MASTER_PORT is ignored: keys start with \"spark.\"\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stories); i++) {
        g_autoptr(GString) warnings = g_string_new(NULL);
        g_autoptr(Settings) settings = load(&stories[i], warnings, NULL);
        assert_non_null(settings);
        assert_string_equal(warnings->str, stories[i].expected);
    }
}

/* Spark's keys that have no row and need no refusal. Each must get a warning from its daemon. */
TEST(no_key_of_sparks_daemons_is_passed_over_in_silence)
{
    static const char *const commands[] = {
        "master --conf spark.deploy.recoveryDirectory",
        "master --conf spark.deploy.recoveryMode.factory",
        "master --conf spark.deploy.recoveryCompressionCodec",
        "master --conf spark.deploy.appNumberModulo",
        "master --conf spark.master.rest.maxThreads",
        "master --conf spark.ui.strictTransportSecurity",
        "master --conf spark.master.rest.virtualThread.enabled",
        "master --conf spark.master.ui.visibleEnvVarPrefixes",
        "master --conf spark.master.useAppNameAsAppId.enabled",
        "master --conf spark.master.useDriverIdAsAppName.enabled",
        WORKER "--conf spark.worker.initialRegistrationRetries",
        WORKER "--conf spark.worker.maxRegistrationRetries",
        WORKER "--conf spark.worker.preferConfiguredMasterAddress",
        WORKER "--conf spark.worker.ui.compressedLogFileLengthCacheSize",
        WORKER "--conf spark.worker.resource.gpu.vendor",
        WORKER "--conf spark.worker.executorStateSync.maxAttempts",
        WORKER "--conf spark.storage.cleanupFilesAfterExecutorExit",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *command = g_strconcat(commands[i], "=1", NULL);
        g_autofree char *warning = g_strconcat(strrchr(commands[i], ' '), " has no effect", NULL);
        g_autoptr(GString) warnings = g_string_new(NULL);
        g_autoptr(Settings) settings = load(&(struct story){.command = command}, warnings, NULL);
        assert_contains(warnings->str, warning);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_masters_defaults_are_sparks),
        cmocka_unit_test(a_workers_defaults_fit_the_machine),
        cmocka_unit_test(the_strongest_source_wins),
        cmocka_unit_test(values_take_their_normal_form),
        cmocka_unit_test(secrets_are_hidden),
        cmocka_unit_test(a_workers_children_get_the_same_settings),
        cmocka_unit_test(a_mistake_is_one_line_that_names_it),
        cmocka_unit_test(one_run_names_every_mistake_and_none_that_follows_from_another),
        cmocka_unit_test(references_are_substituted_as_in_spark),
        cmocka_unit_test(ssl_keys_are_inherited_as_in_spark),
        cmocka_unit_test(no_ssl_key_is_passed_over_in_silence),
        cmocka_unit_test(protections_that_we_lack_are_refused),
        cmocka_unit_test(only_the_daemons_own_unused_keys_get_a_warning),
        cmocka_unit_test(no_key_of_sparks_daemons_is_passed_over_in_silence),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}

#include "submission/submitter.h"

/* Executors never get the submitter's values of these, so a job that works needs only the worker's.
 * Folders of settings, such as HADOOP_CONF_DIR, are not here: a job may have its own on a shared
 * disk, so the worker decides. */
static const char *const machine_patterns[] = {
    "SPARK_PUBLIC_DNS",
    "SPARK_LOCAL_DIRS",
    "SPARK_EXECUTOR_DIRS",
    "SPARK_HOME",
    "SPARK_DIST_CLASSPATH",
    "SPARK_SCALA_VERSION",
    "SPARK_ENV_LOADED",
    "HOSTNAME",
    "HOME",
    "PATH",
    "PWD",
    "OLDPWD",
    "TMPDIR",
    "DISPLAY",
    "SSH_*",
    "XDG_*",
    "FIRESTEEL_*",
};

bool variable_is_submitters_address(const char *name)
{
    return g_str_equal(name, "SPARK_LOCAL_IP") || g_str_equal(name, "SPARK_LOCAL_HOSTNAME");
}

static bool chooses_java_for_executors(const Fs__Command *command)
{
    for (size_t i = 0; i < command->n_java_options; i++) {
        if (g_str_has_prefix(command->java_options[i], "-Dspark.executorEnv.JAVA_HOME="))
            return true;
    }
    return false;
}

bool variable_stays_with_submitter(const char *name, const Fs__Command *command)
{
    /* A job that needs another Java than the workers' own needs it for its driver too. */
    if (g_str_equal(name, "JAVA_HOME"))
        return !chooses_java_for_executors(command);
    for (size_t i = 0; i < G_N_ELEMENTS(machine_patterns); i++) {
        if (g_pattern_match_simple(machine_patterns[i], name))
            return true;
    }
    return variable_is_submitters_address(name);
}

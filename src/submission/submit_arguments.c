#include "submission/submit_arguments.h"

#include <glib.h>
#include <string.h>

/* Those of Spark 3.3 to 4.1. */
static const char *const options_with_value[] = {
    "--archives",
    "--class",
    "--conf",
    "-c",
    "--deploy-mode",
    "--driver-class-path",
    "--driver-cores",
    "--driver-default-class-path",
    "--driver-java-options",
    "--driver-library-path",
    "--driver-memory",
    "--exclude-packages",
    "--executor-cores",
    "--executor-memory",
    "--extra-properties-file",
    "--files",
    "--jars",
    "--keytab",
    "--kill",
    "--master",
    "--name",
    "--num-executors",
    "--packages",
    "--principal",
    "--properties-file",
    "--proxy-user",
    "--py-files",
    "--queue",
    "--remote",
    "--repositories",
    "--status",
    "--total-executor-cores",
    NULL,
};

static const char *const switches[] = {
    "--help",    "-h", "--load-spark-defaults", "--supervise", "--usage-error", "--verbose", "-v",
    "--version", NULL,
};

static bool is_application(const char *argument)
{
    return g_str_equal(argument, "{{USER_JAR}}") || g_str_has_suffix(argument, ".py") ||
           g_str_has_suffix(argument, ".jar") || g_str_has_suffix(argument, ".R") ||
           g_str_has_suffix(argument, ".r");
}

bool arguments_name_application(const char *const *arguments)
{
    bool has_class = false;
    for (const char *const *at = arguments; at && *at; at++) {
        if (**at != '-')
            return has_class || is_application(*at);
        g_autofree char *option = g_strndup(*at, strcspn(*at, "="));
        bool takes_value = g_strv_contains(options_with_value, option);
        if (!takes_value && !g_strv_contains(switches, option))
            return false;
        has_class |= g_str_equal(option, "--class");
        if (takes_value && !strchr(*at, '=') && !*++at)
            return false;
    }
    return false;
}

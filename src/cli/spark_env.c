#include "cli/spark_env.h"

#include <unistd.h>

#include "base/error.h"
#include "settings/surroundings.h"

/* Relative to the program's folder, both in the build and once installed. */
#define LOADER "../share/firesteel/sbin/load-spark-env.sh"

bool spark_env_load(char **argv, GError **error)
{
    const char *path = g_getenv(SPARK_ENV_VARIABLE);
    if (!path || !*path)
        return true;
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return false;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *loader = g_canonicalize_filename(LOADER, folder);
    if (access(loader, R_OK) != 0)
        return fail_with_errno(error, SPARK_ENV_VARIABLE " needs %s", loader);

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "bash", "-c", "source \"$0\"; exec \"$@\"", loader, program,
                            NULL);
    g_strv_builder_addv(words, (const char **)argv);
    g_auto(GStrv) command = g_strv_builder_end(words);
    execvp(*command, command);
    return fail_with_errno(error, SPARK_ENV_VARIABLE " needs bash");
}

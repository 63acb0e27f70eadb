#include "spark/module_flags.h"

#define OPEN(package) "--add-opens=" package "=ALL-UNNAMED"

/* These are Spark 3.5's flags, and 3.3 and 3.4 use most of them. The first makes Java 8 ignore the
 * rest. */
static const char *const common_flags[] = {
    "-XX:+IgnoreUnrecognizedVMOptions",
    OPEN("java.base/java.lang"),
    OPEN("java.base/java.lang.invoke"),
    OPEN("java.base/java.lang.reflect"),
    OPEN("java.base/java.io"),
    OPEN("java.base/java.net"),
    OPEN("java.base/java.nio"),
    OPEN("java.base/java.util"),
    OPEN("java.base/java.util.concurrent"),
    OPEN("java.base/java.util.concurrent.atomic"),
    OPEN("java.base/jdk.internal.ref"),
    OPEN("java.base/sun.nio.ch"),
    OPEN("java.base/sun.nio.cs"),
    OPEN("java.base/sun.security.action"),
    OPEN("java.base/sun.util.calendar"),
    OPEN("java.security.jgss/sun.security.krb5"),
    "-Djdk.reflect.useDirectMethodHandle=false",
    NULL,
};

/* These are Spark 4.1's flags, and are harmless to 4.0. They need Java 17, as Spark 4 does. */
static const char *const spark_4_flags[] = {
    "--add-modules=jdk.incubator.vector",
    "--enable-native-access=ALL-UNNAMED",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dio.netty.allocator.type=pooled",
    "-Dio.netty.handler.ssl.defaultEndpointVerificationAlgorithm=NONE",
    NULL,
};

bool command_is_spark_driver(const Fs__Command *command)
{
    return g_str_equal(command->main_class, "org.apache.spark.deploy.worker.DriverWrapper");
}

GStrv java_options_with_module_flags(const Fs__Command *command, bool is_spark_4)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    if (command_is_spark_driver(command)) {
        g_strv_builder_addv(options, (const char **)common_flags);
        if (is_spark_4)
            g_strv_builder_addv(options, (const char **)spark_4_flags);
    }
    for (size_t i = 0; i < command->n_java_options; i++)
        g_strv_builder_add(options, command->java_options[i]);
    return g_strv_builder_end(options);
}

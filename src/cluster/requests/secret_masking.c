#include "cluster/requests/secret_masking.h"

#include "settings/secrets.h"

/* A SparkContext insists on the key, and then prefers the variable. */
#define STAND_IN_OPTION "-D" SECRET_KEY "=unused"

enum {
    UNMISTAKABLE_SIZE = 16,
    /* Between a name and its value: "=", or the tag and the size of a string. */
    MAX_GAP = 3,
};

static bool follows(const char *start, const char *at, const char *name)
{
    size_t reach = MIN((size_t)(at - start), strlen(name) + MAX_GAP);
    return memmem(at - reach, reach, name, strlen(name)) != NULL;
}

/* It works on the packed bytes and keeps every size, which reaches Spark's streams in there too. */
void *copy_without_secret(const void *message, const char *secret)
{
    if (!secret)
        return pb_copy(message);
    size_t size = 0;
    size_t length = strlen(secret);
    char *bytes = g_bytes_unref_to_data(pb_pack(message), &size);
    for (char *at = bytes; (at = memmem(at, bytes + size - at, secret, length)); at++) {
        if (length >= UNMISTAKABLE_SIZE || follows(bytes, at, SECRET_KEY) ||
            follows(bytes, at, SECRET_VARIABLE))
            memset(at, '*', length);
    }
    g_autoptr(GBytes) masked = g_bytes_new_take(bytes, size);
    void *copy = pb_unpack(((const ProtobufCMessage *)message)->descriptor, masked, NULL);
    return copy ? copy : pb_copy(message);
}

Fs__DriverDescription *equip_driver(const Fs__DriverDescription *driver,
                                    const struct settings *settings, bool for_stock_worker)
{
    const Fs__Command *given = driver->command;
    if (!settings->secret || !*given->main_class)
        return pb_copy(driver);

    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    settings_add_security_options(settings, options);
    g_ptr_array_add(options, g_strdup(STAND_IN_OPTION));
    for (size_t i = 0; i < given->n_java_options; i++)
        g_ptr_array_add(options, g_strdup(given->java_options[i]));

    /* A stock worker drops that option, but the JVM reads this variable as well. */
    Fs__Variable stand_in = *PB(Variable, .name = "_JAVA_OPTIONS", .value = STAND_IN_OPTION);
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    g_autofree char *joined = NULL;
    for (size_t i = 0; i < given->n_environment; i++) {
        Fs__Variable *variable = given->environment[i];
        if (for_stock_worker && !joined && g_str_equal(variable->name, stand_in.name))
            stand_in.value = joined = g_strconcat(STAND_IN_OPTION " ", variable->value, NULL);
        else
            g_ptr_array_add(variables, variable);
    }
    if (for_stock_worker)
        g_ptr_array_add(variables, &stand_in);

    Fs__Command command = *given;
    command.java_options = (char **)options->pdata;
    command.n_java_options = options->len;
    command.environment = (Fs__Variable **)variables->pdata;
    command.n_environment = variables->len;
    Fs__DriverDescription equipped = *driver;
    equipped.command = &command;
    return pb_copy(&equipped);
}

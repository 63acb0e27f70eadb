/* settings.h - loads a daemon's settings, and checks them.
 *
 * A flag beats one of Spark's environment variables, which beats a key, which beats the default.
 * As in Spark, the keys of the web ports are the exception, and beat all. For one key, --conf beats
 * -D options in the environment, which beat the properties file. */
#pragma once

#include "settings/fields.h"

/* Sets each of the daemon's fields to its default, reading no file. */
struct settings *settings_new(enum daemon daemon);

/* Reads the daemon's command line, the files that it names and @environment. argv[0] is skipped.
 * Logs a warning for each key of this daemon that has no effect. @error lists all that is wrong
 * (see base/problems.h). --help prints and exits. */
struct settings *settings_load(enum daemon daemon, char **argv, char **environment, GError **error);

/* Serialize a worker's settings, to pass them to its child processes. The GVariant is floating. */
#define PACKED_SETTINGS "a(ayay)"
GVariant *settings_pack(const struct settings *settings);
struct settings *settings_unpack(GVariant *packed, GError **error);

/* Appends the -D options that make a Spark JVM authenticate and encrypt as this daemon does. The
 * secret itself is not among them. */
void settings_add_security_options(const struct settings *settings, GPtrArray *options);

/* Whether the setting of @key has its default, because no source set it. It must be in the
 * table. */
bool settings_is_default(const struct settings *settings, const char *key);

/* The URL at which users reach a master whose own is @web_ui_url: that of the front proxy, if the
 * reverse proxy is on and has one. It may be a bare path. */
const char *settings_front_url(const struct settings *settings, const char *web_ui_url);

/* The link to a worker's or an app's pages through the master, without a final slash. */
char *settings_proxy_link(const struct settings *settings, const char *id);

void settings_free(struct settings *settings);
typedef struct settings Settings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

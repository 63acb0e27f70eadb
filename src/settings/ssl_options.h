/* ssl_options.h - Spark's spark.ssl.* keys.
 *
 * Two of Spark's namespaces concern a daemon: spark.ssl.rpc for the links of Spark's peers, and
 * spark.ssl.standalone for the web port. Each becomes a GTree in the settings, which maps a name
 * such as "keyStore" to its value. The tree holds what the namespace inherits too, its paths are
 * absolute, and it is empty while the namespace is off. */
#pragma once

#include "settings/fields.h"

#define SSL_PREFIX "spark.ssl."
#define SSL_RPC_PREFIX SSL_PREFIX "rpc."
#define SSL_WEB_PREFIX SSL_PREFIX "standalone."

/* The passwords of a namespace, and the variables that can hold them. It ends with an empty one. */
extern const struct ssl_password {
    const char *name;
    const char *variable;
} ssl_passwords[];

/* Rewrites @inputs (see inputs.h) so that each namespace has exactly the keys that apply to it, and
 * logs a warning for each key that has no effect. */
bool ssl_options_resolve(GTree *inputs, char **environment, GError **error);

/* Whether a namespace's key and certificate are in PEM files, and not in a key store. */
bool ssl_options_use_pem(GTree *options);

/* Whether a key or a variable of this @name holds one of the passwords, of any namespace. */
bool ssl_is_password(const char *name);

/* Whether a JVM's @option sets a password of spark.ssl.rpc. A worker gives its own instead. */
bool ssl_is_rpc_password_option(const char *option);

/* Appends the -D options that make a Spark JVM use TLS for RPC as this daemon does. The passwords
 * are not among them. */
void ssl_add_java_options(const struct settings *settings, GPtrArray *options);

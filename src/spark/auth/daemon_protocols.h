/* daemon_protocols.h - what a master or a worker speaks: the native protocol and Spark's RPC, both
 * behind the secret if its settings have one, and Spark's inside TLS if they say so. */
#pragma once

#include "net/protocols.h"
#include "settings/settings.h"

/* Spark's peers know the daemon by @name and @port. @settings must outlive the result. */
struct protocols *daemon_protocols_new(const struct settings *settings, const char *name,
                                       uint16_t port, GError **error);
void daemon_protocols_free(struct protocols *protocols);

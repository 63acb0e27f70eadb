/* secret_masking.h - keeps the cluster's secret out of the store, the pages and the launch
 * messages. A job does not need it from there, because each worker gives its own copy to the
 * processes that it runs. */
#pragma once

#include "base/keyring.h"
#include "proto/codec.h"

/* pb_copy(), with asterisks in place of each secret in @keyring. A short secret could be an
 * ordinary word, so it is masked only where it follows Spark's key or variable for it. Fails if the
 * bytes of the secret run across two fields, because masking them then spoils the message. */
void *copy_without_secret(const void *message, const struct keyring *keyring, GError **error);

/* Overwrites the passwords of spark.ssl.rpc in a command's options and variables. They need not be
 * stored, since a worker gives a JVM its own. */
void mask_tls_passwords(Fs__Command *command);

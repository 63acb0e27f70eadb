/* secrets.h - where daemons and clients get the cluster's secret.
 * The caller owns what is put in @secret. No error quotes it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/keyring.h"

#define AUTHENTICATE_KEY "spark.authenticate"
#define SECRET_KEY "spark.authenticate.secret"
#define SECRET_FILE_KEY "spark.authenticate.secret.file"
#define ACCEPTED_SECRETS_KEY "spark.firesteel.acceptedSecrets.file"
#define SECRET_VARIABLE "_SPARK_AUTH_SECRET"
#define SECRET_FILE_VARIABLE "FIRESTEEL_SECRET_FILE"

/* Takes the secret from @inputs (see inputs.h), or from the file that they name. Leaves @secret
 * unchanged if they give neither. */
bool secret_from_inputs(GTree *inputs, char **secret, GError **error);

/* Adds to @keyring each line of the file at @path that is neither blank nor a # comment. */
bool secrets_read_accepted(const char *path, struct keyring *keyring, GError **error);

/* Tries the two files, of which either may be NULL, and then the environment. Leaves @secret alone
 * if none has one, or if the properties turn authentication off. */
bool secret_for_client(const char *secret_file, const char *properties_file, char **secret,
                       GError **error);

/* firesteel token */
#include "auth/secret.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/invocation.h"
#include "settings/secrets.h"

static int run(struct invocation *invocation, GError **error)
{
    const struct arguments *arguments = &invocation->arguments;
    bool zookeeper = flag_is_set(arguments, "zookeeper");
    bool read_only = flag_is_set(arguments, "read-only");
    if (zookeeper && read_only) {
        fail_with(error,
                  "give --read-only or --zookeeper, not both: ZooKeeper has no read-only password");
        return STATUS_USAGE;
    }
    g_autofree char *secret = NULL;
    if (!secret_for_client(flag_value(arguments, "secret-file"),
                           flag_value(arguments, "properties-file"), &secret, error))
        return STATUS_USAGE;
    if (!secret) {
        fail_with(error, "there is no secret: give --secret-file, or a --properties-file that "
                         "turns " AUTHENTICATE_KEY " on");
        return STATUS_USAGE;
    }
    g_autofree char *token = zookeeper   ? secret_zookeeper_password(secret)
                             : read_only ? secret_read_only_token(secret)
                                         : secret_http_token(secret);
    print_text(g_strconcat(zookeeper ? ZOOKEEPER_USER ":" : "", token, "\n", NULL));
    return STATUS_OK;
}

static const struct flag flags[] = {
    {"read-only", NULL, "Print a token that can look, but cannot submit, kill or drain", 0},
    {"zookeeper", NULL, "Print the masters' USER:PASSWORD for ZooKeeper instead", 0},
    {0},
};

const struct command command_token = {
    .name = "token",
    .summary = "Print the token for REST and the web pages",
    .details = "It is derived from the cluster's secret, and no master is asked.",
    .example = "firesteel token --properties-file /etc/firesteel/firesteel.conf",
    .flags = {flags},
    .run = run,
    .offline = true,
};

#include "worker/keeper_address.h"

#include <inttypes.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/collections.h"
#include "loop/loop.h"
#include "runner/keeper.h"

enum {
    TIMEOUT_S = 10
};

static char *name_prefix(const struct settings *settings)
{
    g_autofree char *identity =
        g_strdup_printf("%s %" PRId64 " %s", settings->host, settings->port, settings->work_dir);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    return g_strdup_printf("firesteel-keeper-%.32s-", digest);
}

static socklen_t abstract_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    g_strlcpy(address->sun_path + 1, name, sizeof address->sun_path - 1);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

int keeper_listen(const struct settings *settings)
{
    g_autofree char *prefix = name_prefix(settings);
    g_autofree char *name = g_strdup_printf("%s%016" PRIx64, prefix, random_id());
    struct sockaddr_un address;
    socklen_t length = abstract_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, SOMAXCONN) != 0))
        close(g_steal_fd(&fd));
    return fd;
}

GStrv keeper_list(const struct settings *settings)
{
    g_autofree char *prefix = name_prefix(settings);
    g_autofree char *sockets = NULL;
    g_file_get_contents("/proc/net/unix", &sockets, NULL, NULL);
    g_autoptr(GHashTable) names = string_set_new();
    for (const char *at = sockets; at && (at = strstr(at, prefix)); at++)
        g_hash_table_add(names, g_strndup(at, strcspn(at, "\n")));
    g_autofree void **list = g_hash_table_get_keys_as_array(names, NULL);
    return g_strdupv((char **)list);
}

int keeper_connect(const char *name)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    struct timeval timeout = {.tv_sec = TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    struct sockaddr_un address;
    socklen_t length = abstract_address(name, &address);
    if (connect(fd, (struct sockaddr *)&address, length) != 0 || !peer_is_same_user(fd))
        close(g_steal_fd(&fd));
    return fd;
}

#include "runner/descriptors.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MAX_DESCRIPTORS_PER_PACKET * sizeof(int))];
};

static void close_element(void *element)
{
    if (*(int *)element >= 0)
        close(*(int *)element);
}

GArray *descriptors_new(void)
{
    GArray *descriptors = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(descriptors, close_element);
    return descriptors;
}

unsigned descriptors_add(GArray *descriptors, int fd)
{
    return g_array_append_val(descriptors, fd)->len - 1;
}

int descriptors_steal(GArray *descriptors, unsigned index)
{
    return index < descriptors->len ? g_steal_fd(&g_array_index(descriptors, int, index)) : -1;
}

bool descriptors_send(int socket, const void *data, size_t size, const int *fds, unsigned count,
                      int flags)
{
    union control control = {.bytes = {0}};
    control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(count * sizeof *fds),
                                      .cmsg_level = SOL_SOCKET,
                                      .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), fds, count * sizeof *fds);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(count * sizeof *fds)};
    return sendmsg(socket, &message, flags | MSG_NOSIGNAL) >= 0;
}

ssize_t descriptors_receive(int socket, void *data, size_t size, GArray *descriptors, int flags)
{
    union control control;
    struct msghdr message = {.msg_iov = &(struct iovec){data, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t received = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    if (received <= 0)
        return received;
    if (CMSG_FIRSTHDR(&message))
        g_array_append_vals(descriptors, CMSG_DATA(&control.header),
                            (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
    if (!(message.msg_flags & MSG_CTRUNC))
        return received;
    errno = EMFILE;
    return -1;
}

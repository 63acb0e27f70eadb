#include "runner/channel.h"

#include <sys/socket.h>

#include "base/error.h"

enum {
    MAX_PACKET_BYTES = 8192,
    MAX_MESSAGE_CHARACTERS = 1000,
};

bool channel_open(int *worker_end, int *shepherd_end, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_with_errno(error, "cannot open a socket to a shepherd");
    *worker_end = ends[0];
    *shepherd_end = ends[1];
    return true;
}

/* Cuts out the middle, since an error's cause comes last. */
static char *shorten(const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message, -1);
    long length = g_utf8_strlen(text, -1);
    if (length <= MAX_MESSAGE_CHARACTERS)
        return g_steal_pointer(&text);
    g_autofree char *head = g_utf8_substring(text, 0, MAX_MESSAGE_CHARACTERS / 2);
    const char *tail = g_utf8_offset_to_pointer(text, length - MAX_MESSAGE_CHARACTERS / 2);
    return g_strconcat(head, "...", tail, NULL);
}

void channel_send(int fd, const Fs__ProcessStatus *status)
{
    g_autofree char *message = shorten(status->message ? status->message : "");
    Fs__ProcessStatus shortened = *status;
    shortened.message = message;
    g_autoptr(GBytes) packet = pb_pack(&shortened);
    send(fd, g_bytes_get_data(packet, NULL), g_bytes_get_size(packet), MSG_NOSIGNAL);
}

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

void channel_send_lock(int fd, unsigned disk, int lock)
{
    union descriptor_space control = {.bytes = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof lock), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &lock, sizeof lock);
    struct msghdr message = {.msg_iov = &(struct iovec){&disk, sizeof disk},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    sendmsg(fd, &message, MSG_NOSIGNAL);
}

bool channel_receive(int fd, struct channel_packet *packet)
{
    char buffer[MAX_PACKET_BYTES];
    union descriptor_space control;
    struct msghdr message = {.msg_iov = &(struct iovec){buffer, sizeof buffer},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size <= 0)
        return false;
    *packet = (struct channel_packet){.lock = -1};
    if (CMSG_FIRSTHDR(&message)) {
        memcpy(&packet->disk, buffer, sizeof packet->disk);
        memcpy(&packet->lock, CMSG_DATA(&control.header), sizeof packet->lock);
    } else if (!(message.msg_flags & MSG_CTRUNC)) {
        g_autoptr(GBytes) bytes = g_bytes_new_static(buffer, size);
        packet->status = PB_UNPACK(ProcessStatus, bytes, NULL);
    }
    return true;
}

#include "runner/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "runner/descriptors.h"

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

bool channel_is_closed(int fd)
{
    return poll(&(struct pollfd){.fd = fd}, 1, 0) > 0;
}

bool channel_signal_on_kill(int fd)
{
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETSIG, SIGTERM);
    fcntl(fd, F_SETFL, O_ASYNC);
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 0;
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

void channel_send_metrics(int fd, Fs__ProcessMetrics *metrics)
{
    int unread;
    if (ioctl(fd, SIOCOUTQ, &unread) == 0 && unread == 0)
        channel_send(
            fd, PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_RUNNING, .metrics = metrics));
}

void channel_send_lock(int fd, unsigned disk, int lock)
{
    descriptors_send(fd, &disk, sizeof disk, &lock, 1, 0);
}

void channel_request_kill(int fd)
{
    shutdown(fd, SHUT_WR);
}

void channel_await_close(int fd)
{
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd}, 1, -1));
}

bool channel_is_empty(int fd)
{
    return recv(fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) <= 0;
}

bool channel_peek(int fd, struct channel_packet *packet)
{
    char buffer[MAX_PACKET_BYTES];
    g_autoptr(GArray) locks = descriptors_new();
    ssize_t size = descriptors_receive(fd, buffer, sizeof buffer, locks, MSG_PEEK | MSG_DONTWAIT);
    *packet = (struct channel_packet){.lock = descriptors_steal(locks, 0)};
    if (size <= 0)
        return size < 0 && errno == EMFILE;
    if (packet->lock >= 0) {
        memcpy(&packet->disk, buffer, sizeof packet->disk);
    } else {
        g_autoptr(GBytes) bytes = g_bytes_new_static(buffer, size);
        packet->status = PB_UNPACK(ProcessStatus, bytes, NULL);
    }
    return true;
}

void channel_discard(int fd)
{
    recv(fd, NULL, 0, MSG_DONTWAIT);
}

#include "runner/keeper.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loop/loop.h"
#include "runner/cleanup.h"
#include "runner/descriptors.h"

enum {
    LISTENER_FD = STDIN_FILENO,

    /* Each packet of a parcel holds one int64_t. It is the timeout in the last, and this in others.
     */
    MORE_FOLLOW = -1,
};

struct keeper {
    int worker;     /* the connection, or -1 */
    GArray *parcel; /* NULL until the first arrives */
    int64_t timeout_ms;
    int64_t deadline_ms;
};

bool parcel_send(int socket, const GArray *descriptors, int64_t timeout_ms, int flags)
{
    for (unsigned sent = 0; sent < descriptors->len;) {
        const int *first = &g_array_index(descriptors, int, sent);
        unsigned count = MIN(descriptors->len - sent, MAX_DESCRIPTORS_PER_PACKET);
        sent += count;
        int64_t data = sent < descriptors->len ? MORE_FOLLOW : timeout_ms;
        if (!descriptors_send(socket, &data, sizeof data, first, count, flags))
            return false;
    }
    return true;
}

GArray *parcel_receive(int socket, int64_t *timeout_ms)
{
    g_autoptr(GArray) descriptors = descriptors_new();
    int64_t data = MORE_FOLLOW;
    while (data == MORE_FOLLOW) {
        errno = 0;
        if (descriptors_receive(socket, &data, sizeof data, descriptors, 0) != sizeof data)
            return NULL;
    }
    *timeout_ms = data;
    return g_steal_pointer(&descriptors);
}

bool peer_is_same_user(int socket)
{
    struct ucred peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

/* Only a new parcel stops the countdown. So a worker that connects and then fails to start, again
 * and again, does not keep the processes alive. Returns false if we have missed a parcel. */
static bool serve_worker(struct keeper *keeper)
{
    GArray *parcel = parcel_receive(keeper->worker, &keeper->timeout_ms);
    if (parcel) {
        g_clear_pointer(&keeper->parcel, g_array_unref);
        keeper->parcel = parcel;
        keeper->deadline_ms = NEVER;
        return true;
    }
    if (errno == EMFILE)
        return false;
    close(g_steal_fd(&keeper->worker));
    if (keeper->deadline_ms == NEVER) {
        keeper->deadline_ms = clock_now().steady_ms + keeper->timeout_ms;
        g_info("the worker has ended; its work runs on for %g s, unless you kill its keeper, "
               "process %d",
               (double)keeper->timeout_ms / 1000, getpid());
    }
    return true;
}

static void accept_worker(struct keeper *keeper)
{
    int fd = accept4(LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    if (keeper->worker < 0 && keeper->parcel && peer_is_same_user(fd) &&
        parcel_send(fd, keeper->parcel, keeper->timeout_ms, 0))
        keeper->worker = fd;
    else
        close(fd);
}

/* Returns whether it ended because the time was up. */
static bool serve(struct keeper *keeper)
{
    for (int64_t left_ms; (left_ms = keeper->deadline_ms - clock_now().steady_ms) > 0;) {
        struct pollfd listener_and_worker[] = {{.fd = LISTENER_FD, .events = POLLIN},
                                               {.fd = keeper->worker, .events = POLLIN}};
        poll(listener_and_worker, 2, (int)MIN(left_ms, G_MAXINT));
        if (listener_and_worker[0].revents & POLLHUP)
            return false;

        /* All that a dead worker has sent is read before the next worker is accepted. */
        if (listener_and_worker[1].revents) {
            if (!serve_worker(keeper))
                return false;
        } else if (listener_and_worker[0].revents) {
            accept_worker(keeper);
        }
    }
    return true;
}

int keeper_main(const char *local_dirs)
{
    struct keeper keeper = {.worker = STDOUT_FILENO, .deadline_ms = NEVER};
    bool timed_out = serve(&keeper);
    shutdown(LISTENER_FD, SHUT_RDWR);
    g_clear_pointer(&keeper.parcel, g_array_unref);
    if (timed_out && keeper.worker < 0) {
        g_warning("the worker is not back within spark.firesteel.worker.orphanTimeout, so its "
                  "processes are stopped");
        cleanup_scratch_dirs(local_dirs);
    }
    return EXIT_SUCCESS;
}

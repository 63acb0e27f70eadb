#include "client/loop_fd.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/error.h"

struct loop_fd {
    int epoll;
    int timer;
    GHashTable *watched; /* descriptor -> its epoll events */
    int64_t delay_us;    /* until the first timeout */
};

struct loop_fd *loop_fd_new(GError **error)
{
    struct loop_fd *loop_fd = g_new(struct loop_fd, 1);
    *loop_fd = (struct loop_fd){
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .watched = g_hash_table_new(NULL, NULL),
    };
    if (loop_fd->epoll < 0 || loop_fd->timer < 0 ||
        epoll_ctl(loop_fd->epoll, EPOLL_CTL_ADD, loop_fd->timer,
                  &(struct epoll_event){.events = EPOLLIN}) != 0) {
        fail_with_errno(error, "cannot make a descriptor");
        loop_fd_free(loop_fd);
        return NULL;
    }
    loop_fd_wake(loop_fd);
    return loop_fd;
}

void loop_fd_free(struct loop_fd *loop_fd)
{
    close(loop_fd->epoll);
    close(loop_fd->timer);
    g_hash_table_unref(loop_fd->watched);
    g_free(loop_fd);
}

int loop_fd_number(const struct loop_fd *loop_fd)
{
    return loop_fd->epoll;
}

static void wake_in(struct loop_fd *loop_fd, int64_t delay_us)
{
    struct itimerspec when = {0};
    if (delay_us != NEVER) /* all zeros would stop the timer, hence the extra nanosecond */
        when.it_value =
            (struct timespec){delay_us / G_USEC_PER_SEC, delay_us % G_USEC_PER_SEC * 1000 + 1};
    timerfd_settime(loop_fd->timer, 0, &when, NULL);
}

void loop_fd_wake(struct loop_fd *loop_fd)
{
    wake_in(loop_fd, 0);
}

static int note_event(const struct event_base *base G_GNUC_UNUSED, const struct event *event,
                      void *data)
{
    struct loop_fd *loop_fd = data;
    struct timeval due;
    if (event_pending(event, EV_TIMEOUT, &due)) {
        int64_t left_us = due.tv_sec * G_USEC_PER_SEC + due.tv_usec - g_get_real_time();
        loop_fd->delay_us = CLAMP(left_us, 0, loop_fd->delay_us);
    }
    unsigned events = (event_pending(event, EV_READ, NULL) ? EPOLLIN : 0) |
                      (event_pending(event, EV_WRITE, NULL) ? EPOLLOUT : 0);
    if (events != 0) {
        void *fd = GINT_TO_POINTER(event_get_fd(event));
        events |= GPOINTER_TO_UINT(g_hash_table_lookup(loop_fd->watched, fd));
        g_hash_table_insert(loop_fd->watched, fd, GUINT_TO_POINTER(events));
    }
    return 0;
}

static gboolean unwatch(void *fd, void *events G_GNUC_UNUSED, void *loop_fd)
{
    epoll_ctl(loop_fd_number(loop_fd), EPOLL_CTL_DEL, GPOINTER_TO_INT(fd), NULL);
    return TRUE;
}

static void watch(void *fd, void *events, void *loop_fd)
{
    epoll_ctl(loop_fd_number(loop_fd), EPOLL_CTL_ADD, GPOINTER_TO_INT(fd),
              &(struct epoll_event){.events = GPOINTER_TO_UINT(events)});
}

/* Rebuilds the whole epoll set each time, because a socket may have been closed and its number
 * reused since the last call. */
void loop_fd_watch(struct loop_fd *loop_fd, struct event_base *base)
{
    g_hash_table_foreach_remove(loop_fd->watched, unwatch, loop_fd);
    loop_fd->delay_us = event_base_get_num_events(base, EVENT_BASE_COUNT_ACTIVE) > 0 ? 0 : NEVER;
    event_base_foreach_event(base, note_event, loop_fd);
    g_hash_table_foreach(loop_fd->watched, watch, loop_fd);
    wake_in(loop_fd, loop_fd->delay_us);
}

#include "worker/handover.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "runner/child.h"
#include "runner/descriptors.h"
#include "runner/keeper.h"
#include "runner/memfd.h"
#include "worker/keeper_address.h"

enum {
    NEW_KEEPER_DELAY_MS = 200
};

struct handover {
    struct loop *loop;
    const struct settings *settings;
    handover_state_fn *state;
    void *context;

    int connection; /* to the keeper, or -1 if we have none */
    int listener;   /* our copy of the keeper's listening socket */
    pid_t child;    /* the keeper if we started it, or -1 */
    struct event *keeper_died;
    struct event *retry;
    bool warned; /* of a failure, since a keeper was last started */
    bool ended;
};

static void disconnect(struct handover *handover)
{
    g_clear_pointer(&handover->keeper_died, event_free);
    if (handover->connection >= 0)
        close(g_steal_fd(&handover->connection));
    if (handover->listener >= 0)
        close(g_steal_fd(&handover->listener));
}

/* The shutdown keeps even a frozen keeper from giving its stale parcel to anyone. */
static void end_keeper(struct handover *handover)
{
    shutdown(handover->listener, SHUT_RDWR);
    disconnect(handover);
    if (handover->child > 0) {
        kill(handover->child, SIGKILL);
        child_reap(handover->child);
    }
    handover->child = -1;
}

static void on_keeper_died(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct handover *handover = data;
    g_warning("the keeper has died, and is started again");
    end_keeper(handover);
    alarm_in(handover->retry, NEW_KEEPER_DELAY_MS);
}

static void watch_keeper(struct handover *handover)
{
    handover->keeper_died = event_new(loop_base(handover->loop), handover->connection, EV_READ,
                                      on_keeper_died, handover);
    event_add(handover->keeper_died, NULL);
}

static bool start_keeper(struct handover *handover, GError **error)
{
    int ends[2];
    handover->listener = keeper_listen(handover->settings);
    if (handover->listener < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_with_errno(error, "cannot open the keeper's sockets");
    handover->connection = ends[0];
    watch_keeper(handover);
    handover->child = child_spawn_self(KEEPER_LABEL, handover->settings->local_dirs,
                                       handover->listener, ends[1], error);
    close(ends[1]);
    return handover->child > 0;
}

static bool send_state(struct handover *handover, GError **error)
{
    g_autoptr(GArray) parcel = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_size(parcel, HANDOVER_LISTENER_INDEX + 1);
    g_autoptr(Fs__Handover) state = handover->state(handover->context, parcel);
    g_autoptr(GBytes) bytes = pb_pack(state);
    int file = memfd_from_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
    if (file < 0)
        return false;
    g_array_index(parcel, int, HANDOVER_STATE_INDEX) = file;
    g_array_index(parcel, int, HANDOVER_LISTENER_INDEX) = handover->listener;
    bool sent = parcel_send(handover->connection, parcel, handover->settings->orphan_timeout_ms,
                            MSG_DONTWAIT) ||
                fail_with_errno(error, "cannot send our state to the keeper");
    close(file);
    return sent;
}

void handover_save(struct handover *handover)
{
    if (handover->settings->orphan_timeout_ms == 0)
        handover_end(handover);
    if (handover->ended || (handover_has_keeper(handover) && send_state(handover, NULL)))
        return;

    /* We cannot wait for a keeper that has fallen behind, so it is replaced like a dead one. */
    end_keeper(handover);
    g_autoptr(GError) error = NULL;
    if (start_keeper(handover, &error) && send_state(handover, &error)) {
        handover->warned = false;
        return;
    }
    if (!handover->warned)
        g_warning("for now, processes cannot outlive this worker: %s", error->message);
    handover->warned = true;
    end_keeper(handover);
    alarm_in(handover->retry, NEW_KEEPER_DELAY_MS);
}

static void on_retry(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *handover)
{
    handover_save(handover);
}

void handover_end(struct handover *handover)
{
    if (!handover->ended)
        end_keeper(handover);
    handover->ended = true;
}

bool handover_has_keeper(const struct handover *handover)
{
    return handover->connection >= 0;
}

void handover_take_keeper(struct handover *handover, struct offer *offer)
{
    handover->connection = g_steal_fd(&offer->connection);
    handover->listener = descriptors_steal(offer->descriptors, HANDOVER_LISTENER_INDEX);
    watch_keeper(handover);
}

struct handover *handover_new(struct loop *loop, const struct settings *settings,
                              handover_state_fn *state, void *context)
{
    struct handover *handover = g_new(struct handover, 1);
    *handover = (struct handover){
        .loop = loop,
        .settings = settings,
        .state = state,
        .context = context,
        .connection = -1,
        .listener = -1,
        .child = -1,
        .retry = evtimer_new(loop_base(loop), on_retry, handover),
    };
    return handover;
}

void handover_free(struct handover *handover)
{
    disconnect(handover);
    event_free(handover->retry);
    g_free(handover);
}

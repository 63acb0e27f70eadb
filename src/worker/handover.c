#include "worker/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stddef.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/address.h"
#include "base/collections.h"
#include "base/error.h"
#include "runner/child.h"
#include "runner/descriptors.h"
#include "runner/keeper.h"
#include "runner/memfd.h"

enum {
    NEW_KEEPER_DELAY_MS = 200,
    CLAIM_TIMEOUT_S = 10,

    /* A parcel begins with these descriptors. */
    STATE_INDEX = 0,
    LISTENER_INDEX = 1,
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

/* ---- Addresses ---- */

/* A keeper listens on an abstract socket, which needs no disk and vanishes with it. The name is
 * this prefix and a random number. */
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

/* Returns the set of names that begin with our prefix. */
static GHashTable *list_keepers(const struct settings *settings)
{
    g_autofree char *prefix = name_prefix(settings);
    g_autofree char *sockets = NULL;
    g_file_get_contents("/proc/net/unix", &sockets, NULL, NULL);
    GHashTable *names = string_set_new();
    for (const char *at = sockets; at && (at = strstr(at, prefix)); at++)
        g_hash_table_add(names, g_strndup(at, strcspn(at, "\n")));
    return names;
}

/* ---- Our keeper ---- */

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
    g_autofree char *prefix = name_prefix(handover->settings);
    g_autofree char *name = g_strdup_printf("%s%016" PRIx64, prefix, random_id());
    struct sockaddr_un address;
    socklen_t length = abstract_address(name, &address);
    int ends[2];
    handover->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (handover->listener < 0 ||
        bind(handover->listener, (struct sockaddr *)&address, length) != 0 ||
        listen(handover->listener, SOMAXCONN) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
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
    g_array_set_size(parcel, LISTENER_INDEX + 1);
    g_autoptr(Fs__Handover) state = handover->state(handover->context, parcel);
    g_autoptr(GBytes) bytes = pb_pack(state);
    int file = memfd_from_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
    if (file < 0)
        return false;
    g_array_index(parcel, int, STATE_INDEX) = file;
    g_array_index(parcel, int, LISTENER_INDEX) = handover->listener;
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

/* ---- The keepers of stopped workers ---- */

/* What a keeper has given us. No other worker can have it while we stay connected. */
struct offer {
    int connection;
    GArray *descriptors;
    Fs__Handover *state;
};

static void offer_free(struct offer *offer)
{
    if (offer->connection >= 0)
        close(offer->connection);
    g_clear_pointer(&offer->descriptors, g_array_unref);
    pb_free(offer->state);
    g_free(offer);
}
typedef struct offer Offer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offer, offer_free)

/* Returns NULL if the keeper's worker still runs, or we cannot use what it left. */
static struct offer *ask_keeper(const char *name)
{
    g_autoptr(Offer) offer = g_new0(struct offer, 1);
    int fd = offer->connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct timeval timeout = {.tv_sec = CLAIM_TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    struct sockaddr_un address;
    socklen_t length = abstract_address(name, &address);
    if (connect(fd, (struct sockaddr *)&address, length) != 0 || !peer_is_same_user(fd))
        return NULL;
    offer->descriptors = parcel_receive(fd, &(int64_t){0});
    if (!offer->descriptors) {
        if (errno == EAGAIN || errno == EMFILE)
            g_warning("cannot adopt what the keeper at @%s holds: %s", name, g_strerror(errno));
        return NULL;
    }

    g_autoptr(GBytes) bytes = memfd_read(g_array_index(offer->descriptors, int, STATE_INDEX), NULL);
    offer->state = bytes ? PB_UNPACK(Handover, bytes, NULL) : NULL;
    if (offer->state && offer->state->version == HANDOVER_VERSION)
        return g_steal_pointer(&offer);
    g_warning("cannot adopt what the keeper at @%s holds: a later release left it", name);
    return NULL;
}

static bool share_a_master(const char *our_url, const char *their_url)
{
    g_autoptr(GPtrArray) ours = address_parse_masters(our_url, NULL);
    g_autoptr(GPtrArray) theirs = address_parse_masters(their_url, NULL);
    FOR_EACH_VALUE (struct address, our, ours) {
        FOR_EACH_VALUE (struct address, their, theirs) {
            if (our->port == their->port && g_str_equal(our->host, their->host))
                return true;
        }
    }
    return false;
}

/* Tells apart the workers that share a work folder and have port 0. Returns 0 for a worker of
 * another cluster. */
static int likeness(const Fs__Handover *state, const struct settings *settings,
                    const Fs__Allocation *capacity)
{
    if (!share_a_master(settings->master_url, state->master_url))
        return 0;
    const Fs__Allocation *theirs = state->worker->capacity;
    Fs__Allocation with_our_amounts = *theirs;
    with_our_amounts.cores = capacity->cores;
    with_our_amounts.memory_mb = capacity->memory_mb;
    bool same_resources = pb_equal(&with_our_amounts, capacity);
    return 1 + 8 * (state->web_port == settings->web_port) + 4 * same_resources +
           (theirs->cores == capacity->cores) + (theirs->memory_mb == capacity->memory_mb);
}

static struct offer *find_best_offer(GHashTable *keepers, const struct settings *settings,
                                     const Fs__Allocation *capacity)
{
    g_autofree void **names = g_hash_table_get_keys_as_array(keepers, NULL);
    struct offer *best = NULL;
    int best_likeness = 0;
    for (void **name = names; *name; name++) {
        g_autoptr(Offer) offer = ask_keeper(*name);
        int its_likeness = offer ? likeness(offer->state, settings, capacity) : 0;
        if (its_likeness > best_likeness) {
            g_clear_pointer(&best, offer_free);
            best = g_steal_pointer(&offer);
            best_likeness = its_likeness;
        }
    }
    return best;
}

Fs__Handover *handover_claim(struct handover *handover, const Fs__Allocation *capacity,
                             GArray **descriptors)
{
    const struct settings *settings = handover->settings;
    g_autoptr(GHashTable) keepers = list_keepers(settings);

    /* Workers that have a choice take turns, since a keeper turns one away while another looks. */
    bool has_choice = g_hash_table_size(keepers) > 1;
    int lock = has_choice ? open(settings->work_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock >= 0)
        flock(lock, LOCK_EX);
    g_autoptr(Offer) offer = find_best_offer(keepers, settings, capacity);
    if (lock >= 0)
        close(lock);
    if (!offer)
        return NULL;

    handover->connection = g_steal_fd(&offer->connection);
    handover->listener = descriptors_steal(offer->descriptors, LISTENER_INDEX);
    watch_keeper(handover);
    *descriptors = g_steal_pointer(&offer->descriptors);
    return g_steal_pointer(&offer->state);
}

/* ---- Life cycle ---- */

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

#include "worker/adoption.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/address.h"
#include "base/collections.h"
#include "runner/keeper.h"
#include "runner/memfd.h"
#include "web/https.h"
#include "worker/keeper_address.h"

enum {
    /* A keeper turns us away while its worker runs. That worker may have been told to stop only a
     * moment ago, so we ask again for a second. */
    TRIES = 20,
    PAUSE_MS = 50,
};

void offer_free(struct offer *offer)
{
    if (offer->connection >= 0)
        close(offer->connection);
    g_clear_pointer(&offer->descriptors, g_array_unref);
    pb_free(offer->state);
    g_free(offer);
}

/* Returns NULL if we cannot use what it holds, or if it turns us away, which sets @turned_away. */
static struct offer *ask_keeper(const char *name, bool *turned_away)
{
    g_autoptr(Offer) offer = g_new0(struct offer, 1);
    offer->connection = keeper_connect(name);
    if (offer->connection < 0)
        return NULL;
    offer->descriptors = parcel_receive(offer->connection, &(int64_t){0});
    if (!offer->descriptors) {
        if (errno == 0)
            *turned_away = true;
        else
            g_warning("cannot adopt what the keeper at @%s holds: %s", name, g_strerror(errno));
        return NULL;
    }

    int file = g_array_index(offer->descriptors, int, HANDOVER_STATE_INDEX);
    g_autoptr(GBytes) bytes = memfd_read(file, NULL);
    offer->state = bytes ? PB_UNPACK(Handover, bytes, NULL) : NULL;
    if (offer->state && offer->state->version == HANDOVER_VERSION)
        return g_steal_pointer(&offer);
    g_warning("cannot read what the keeper at @%s holds; a later release may have left it", name);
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

static bool share_a_resource(const Fs__Allocation *ours, const Fs__Allocation *theirs)
{
    for (size_t r = 0; r < ours->n_resources; r++) {
        const Fs__ResourceAddresses *our = ours->resources[r];
        const Fs__ResourceAddresses *their = allocation_find(theirs, our->name);
        for (size_t i = 0; their && i < our->n_addresses * their->n_addresses; i++) {
            if (g_str_equal(our->addresses[i / their->n_addresses],
                            their->addresses[i % their->n_addresses]))
                return true;
        }
    }
    return false;
}

/* Tells apart the workers that share a work folder and have port 0. Returns 0 for one that cannot
 * have been us: it was of another cluster, or had GPUs, and none of ours. */
static int likeness(const Fs__Handover *state, const struct settings *settings,
                    const Fs__Allocation *capacity)
{
    const Fs__Allocation *theirs = state->worker->capacity;
    bool has_our_resources = share_a_resource(capacity, theirs);
    if (!share_a_master(settings->master_url, state->master_url) ||
        (settings->port == 0 && theirs->n_resources > 0 && !has_our_resources))
        return 0;
    return 1 + 8 * has_our_resources + 4 * (state->web_port == pages_port(settings)) +
           (theirs->cores == capacity->cores) + (theirs->memory_mb == capacity->memory_mb);
}

static struct offer *find_best_offer(const struct settings *settings,
                                     const Fs__Allocation *capacity, bool *turned_away)
{
    g_auto(GStrv) keepers = keeper_list(settings);

    /* Workers that have a choice take turns, since a keeper turns one away while another looks. */
    bool has_choice = g_strv_length(keepers) > 1;
    int lock = has_choice ? open(settings->work_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock >= 0)
        flock(lock, LOCK_EX);

    struct offer *best = NULL;
    int best_likeness = 0;
    for (char **name = keepers; *name; name++) {
        g_autoptr(Offer) offer = ask_keeper(*name, turned_away);
        int its_likeness = offer ? likeness(offer->state, settings, capacity) : 0;
        if (its_likeness > best_likeness) {
            g_clear_pointer(&best, offer_free);
            best = g_steal_pointer(&offer);
            best_likeness = its_likeness;
        }
    }
    if (lock >= 0)
        close(lock);
    return best;
}

struct offer *adoption_find(const struct settings *settings, const Fs__Allocation *capacity)
{
    for (int tries = 1;; tries++) {
        bool turned_away = false;
        struct offer *offer = find_best_offer(settings, capacity, &turned_away);
        if (offer || !turned_away || tries == TRIES)
            return offer;
        g_usleep(PAUSE_MS * G_TIME_SPAN_MILLISECOND);
    }
}

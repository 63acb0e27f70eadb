#include "client/follower.h"

#include "base/address.h"
#include "base/agenda.h"
#include "base/collections.h"

enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 250,
    /* Both sides log each refusal, and only a restart can end them. */
    LONGEST_PAUSE_IF_BARRED_MS = 5000,
};

/* Our link to one master. */
struct contact {
    struct follower *follower;
    const struct address *address;
    char *name; /* the same, as text */
    link_id link;
    Fs__Message *claim; /* its MasterChanged on this link, if it has sent one */
    const char *news;   /* how it stands, for a message */
    char *objection;    /* why its last link was broken off, until it greets us */
    unsigned failed_dials;
    struct timer redial;
};

struct follower {
    struct traffic *traffic;
    struct agenda agenda;
    GPtrArray *contacts;
    struct contact *leader;
    Fs__Epoch highest;
};

static void dial(void *owner)
{
    struct contact *contact = owner;
    struct traffic *traffic = contact->follower->traffic;
    contact->link = traffic_dial(traffic, contact->address->host, contact->address->port, NULL);
    traffic_send(traffic, contact->link, message_pack(PB(Hello), 0, NULL));
}

static void contact_free(void *data)
{
    struct contact *contact = data;
    g_free(contact->name);
    pb_free(contact->claim);
    g_free(contact->objection);
    g_free(contact);
}

struct follower *follower_new(GPtrArray *masters, struct traffic *traffic)
{
    struct follower *follower = g_new0(struct follower, 1);
    follower->traffic = traffic;
    follower->contacts = g_ptr_array_new_with_free_func(contact_free);
    agenda_init(&follower->agenda);
    FOR_EACH_VALUE (struct address, address, masters) {
        struct contact *contact = g_new(struct contact, 1);
        *contact = (struct contact){follower, address, address_format(address->host, address->port),
                                    .news = "does not answer"};
        g_ptr_array_add(follower->contacts, contact);
        dial(contact);
    }
    return follower;
}

void follower_free(struct follower *follower)
{
    g_ptr_array_unref(follower->contacts);
    agenda_clear(&follower->agenda);
    g_free(follower);
}

static bool is_outdated(const struct follower *follower, const Fs__Epoch *epoch)
{
    return epoch->store == follower->highest.store && epoch->counter < follower->highest.counter;
}

static bool beats_leader(const struct follower *follower, const Fs__Epoch *epoch)
{
    if (epoch->store != follower->highest.store)
        return !follower->leader;
    return follower->leader ? epoch->counter > follower->highest.counter
                            : epoch->counter >= follower->highest.counter;
}

/* Returns a copy of the new leader's claim, if there is a new leader. */
static Fs__Message *choose_leader(struct follower *follower)
{
    const struct contact *before = follower->leader;
    FOR_EACH_VALUE (struct contact, contact, follower->contacts) {
        if (contact->claim && beats_leader(follower, contact->claim->epoch)) {
            const Fs__Epoch *epoch = contact->claim->epoch;
            follower->leader = contact;
            follower->highest = *PB(Epoch, .store = epoch->store, .counter = epoch->counter);
        }
    }
    return follower->leader != before ? pb_copy(follower->leader->claim) : NULL;
}

static Fs__Message *lose(struct contact *contact, int64_t now_ms, const char *news,
                         const char *objection)
{
    struct follower *follower = contact->follower;
    contact->link = NO_LINK;
    contact->news = news;
    g_free(contact->objection);
    contact->objection = g_strdup(objection);
    int64_t longest_ms = objection ? LONGEST_PAUSE_IF_BARRED_MS : LONGEST_PAUSE_MS;
    g_clear_pointer(&contact->claim, pb_free);
    timer_set(&contact->redial, &follower->agenda,
              now_ms + backoff_ms(contact->failed_dials++, FIRST_PAUSE_MS, longest_ms), dial,
              contact);
    if (follower->leader == contact)
        follower->leader = NULL;
    return choose_leader(follower);
}

bool message_is_refusal(const Fs__Message *message)
{
    return message->body_case == FS__MESSAGE__BODY_ANSWER && message->request_id == 0 &&
           message->epoch->counter == 0;
}

static Fs__Message *hear(struct contact *contact, int64_t now_ms, GBytes *bytes)
{
    struct follower *follower = contact->follower;
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, bytes, NULL);
    if (!message) {
        traffic_close(follower->traffic, contact->link);
        return lose(contact, now_ms, "sent a malformed frame", NULL);
    }
    if (message_is_refusal(message)) {
        g_warning("the master at %s turns us away: %s", contact->name, message->answer->message);
        traffic_close(follower->traffic, contact->link);
        return lose(contact, now_ms, "does not answer", message->answer->message);
    }
    if (message->body_case == FS__MESSAGE__BODY_HELLO) {
        contact->failed_dials = 0;
        g_clear_pointer(&contact->objection, g_free);
        contact->news = "stands by";
        return NULL;
    }
    if (message->body_case == FS__MESSAGE__BODY_MASTER_CHANGED && !contact->claim) {
        contact->claim = g_steal_pointer(&message);
        contact->news = "leads";
        if (is_outdated(follower, contact->claim->epoch) && !follower->leader) {
            contact->news = "leads in an older epoch than we have seen: was the store restored?";
            g_warning("the master at %s %s", contact->name, contact->news);
        }
        return choose_leader(follower);
    }
    bool obeyed = contact == follower->leader && message->epoch->store == follower->highest.store &&
                  message->epoch->counter == follower->highest.counter &&
                  message->body_case != FS__MESSAGE__BODY_MASTER_CHANGED;
    return obeyed ? g_steal_pointer(&message) : NULL;
}

Fs__Message *follower_on_link(struct follower *follower, int64_t now_ms,
                              const struct link_event *event)
{
    FOR_EACH_VALUE (struct contact, contact, follower->contacts) {
        if (contact->link != event->link)
            continue;
        switch (event->kind) {
        case LINK_OPENED:
            return NULL;
        case LINK_MESSAGE:
            return hear(contact, now_ms, event->message);
        case LINK_CLOSED:
            return lose(contact, now_ms, "does not answer", event->failure);
        case LINK_REFUSED:
            return lose(contact, now_ms, "refuses connections", NULL);
        }
    }
    return NULL;
}

void follower_on_time(struct follower *follower, int64_t now_ms)
{
    agenda_run(&follower->agenda, now_ms);
}

int64_t follower_deadline_ms(const struct follower *follower)
{
    return agenda_deadline_ms(&follower->agenda);
}

const Fs__Message *follower_leader(const struct follower *follower)
{
    return follower->leader ? follower->leader->claim : NULL;
}

bool follower_is_barred(const struct follower *follower)
{
    FOR_EACH_VALUE (struct contact, contact, follower->contacts) {
        if (!contact->objection || contact->failed_dials < 2)
            return false;
    }
    return true;
}

void follower_send(struct follower *follower, const void *body, uint64_t request_id)
{
    if (follower->leader)
        traffic_send(follower->traffic, follower->leader->link,
                     message_pack(body, request_id, NULL));
}

void follower_send_packed(struct follower *follower, GBytes *message)
{
    if (follower->leader)
        traffic_send(follower->traffic, follower->leader->link, g_bytes_ref(message));
}

char *follower_describe(const struct follower *follower)
{
    GString *text = g_string_new(NULL);
    FOR_EACH_VALUE (struct contact, contact, follower->contacts) {
        g_string_append_printf(text, "%s%s %s%s", text->len ? ", " : "", contact->name,
                               contact->objection ? OBJECTION_PREFIX : "",
                               contact->objection ? contact->objection : contact->news);
    }
    return g_string_free(text, FALSE);
}

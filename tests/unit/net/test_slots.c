#include "net/slots.h"

#include "tests/unit/unit.h"

enum {
    LIMIT = 3,
    MAX_HANDSHAKING = 10,
    HAS_ROOM = -1,
    NO_VICTIM = -2,
};

/* Each letter of @taken is a slot, oldest first: handshaking, dialling, established or pinned. A
 * capital one has been idle. Returns the index of the victim. */
static int choose(const char *taken, enum slot_state wanted)
{
    static const char letters[] = "-hdep";
    struct slots slots = {.limit = LIMIT, .max_handshaking = MAX_HANDSHAKING};
    struct slot all[LIMIT + SPARE_SLOTS] = {0};
    for (int i = 0; taken[i]; i++)
        slots_set(&slots, &all[i], strchr(letters, g_ascii_tolower(taken[i])) - letters,
                  g_ascii_isupper(taken[i]) ? 0 : 1);
    if (slots_have_room(&slots, wanted))
        return HAS_ROOM;
    const struct slot *victim = slots_choose_victim(&slots, wanted, IDLE_MS);
    return victim ? (int)(victim - all) : NO_VICTIM;
}

TEST(the_least_needed_link_makes_room)
{
    static const struct {
        const char *story;
        const char *taken;
        enum slot_state wanted;
        int victim;
    } cases[] = {
        {"a dial below the limit", "Ee", SLOT_DIALLING, HAS_ROOM},
        {"a dial closes the link that is idle longest", "PEE", SLOT_DIALLING, 1},
        {"a dial closes a stalled handshake first", "EeH", SLOT_DIALLING, 2},
        {"a dial spares peers that are arriving", "ehh", SLOT_DIALLING, NO_VICTIM},
        {"a dial spares other dials", "DDD", SLOT_DIALLING, NO_VICTIM},
        {"handshakes do not count against a peer", "eehhhh", SLOT_ESTABLISHED, HAS_ROOM},
        {"a peer displaces the newest dial", "Eddh", SLOT_ESTABLISHED, 2},
        {"a peer displaces an idle link", "PEeh", SLOT_ESTABLISHED, 1},
        {"a peer is refused by pinned and busy links", "PPeh", SLOT_ESTABLISHED, NO_VICTIM},
        {"a full daemon still accepts", "PPPh", SLOT_HANDSHAKING, HAS_ROOM},
        {"a connection spares idle links", "EEEhhhhhhhh", SLOT_HANDSHAKING, 3},
        {"a connection displaces a dial before a peer", "eedhhhhhhhh", SLOT_HANDSHAKING, 2},
        {"but a stalled handshake before a dial", "eedHhhhhhhh", SLOT_HANDSHAKING, 3},
        {"handshakes have a limit of their own", "dhhhhhhhhhh", SLOT_HANDSHAKING, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int victim = choose(cases[i].taken, cases[i].wanted);
        if (victim != cases[i].victim)
            fail_msg("%s: %d", cases[i].story, victim);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_needed_link_makes_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

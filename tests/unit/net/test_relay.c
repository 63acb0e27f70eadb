#include "net/relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include "tests/unit/unit.h"

/* The test plays both the client and the server, on non-blocking sockets. */
struct rig {
    struct loop *loop;
    struct evconnlistener *listener;
    struct relay *relay;
    int client;
    int server;
};

static int connect_ends(void **state)
{
    struct rig *rig = *state = g_new(struct rig, 1);
    rig->loop = loop_new(NULL);
    rig->relay = relay_new(rig->loop, 1, "busy", &rig->listener, NULL);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    rig->client = ends[0];
    struct evbuffer *head = evbuffer_new();
    evbuffer_add(head, "G", 1);
    relay_take(rig->relay, ends[1], head);
    evbuffer_free(head);
    rig->server = accept4(evconnlistener_get_fd(rig->listener), NULL, NULL, SOCK_NONBLOCK);
    return rig->server < 0;
}

static int clear_away(void **state)
{
    struct rig *rig = *state;
    relay_free(rig->relay);
    evconnlistener_free(rig->listener);
    loop_free(rig->loop);
    close(rig->client);
    close(rig->server);
    g_free(rig);
    return 0;
}

static void run_until_idle(const struct rig *rig)
{
    event_base_loop(loop_base(rig->loop), EVLOOP_NONBLOCK);
}

/* Returns how many bytes came before the end of the file. */
static size_t read_all(const struct rig *rig, int fd)
{
    char buffer[1 << 16];
    size_t total = 0;
    for (;;) {
        run_until_idle(rig);
        ssize_t size = read(fd, buffer, sizeof buffer);
        assert_true(size >= 0);
        if (size == 0)
            return total;
        total += size;
    }
}

static void test_a_client_that_has_finished_sending_gets_its_reply(void **state)
{
    const struct rig *rig = *state;
    assert_int_equal(write(rig->client, "ET", 2), 2);
    shutdown(rig->client, SHUT_WR);
    assert_int_equal(read_all(rig, rig->server), strlen("GET"));
    assert_int_equal(write(rig->server, "reply", 5), 5);
    shutdown(rig->server, SHUT_RDWR);
    assert_int_equal(read_all(rig, rig->client), 5);
}

static void test_a_client_that_does_not_read_holds_the_server_back_and_loses_nothing(void **state)
{
    const struct rig *rig = *state;
    static const char block[1 << 16];
    size_t sent = 0;
    for (ssize_t size; (size = write(rig->server, block, sizeof block)) > 0; run_until_idle(rig)) {
        sent += size;
        assert_true(sent < 64 << 20);
    }
    shutdown(rig->server, SHUT_WR);
    assert_int_equal(read_all(rig, rig->client), sent);
}

static void test_a_client_past_the_limit_is_refused(void **state)
{
    const struct rig *rig = *state;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct evbuffer *head = evbuffer_new();
    relay_take(rig->relay, ends[1], head);
    evbuffer_free(head);
    assert_int_equal(read_all(rig, ends[0]), strlen("busy"));
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_client_that_has_finished_sending_gets_its_reply,
                                        connect_ends, clear_away),
        cmocka_unit_test_setup_teardown(
            test_a_client_that_does_not_read_holds_the_server_back_and_loses_nothing, connect_ends,
            clear_away),
        cmocka_unit_test_setup_teardown(test_a_client_past_the_limit_is_refused, connect_ends,
                                        clear_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

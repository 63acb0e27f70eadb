#include "tests/bench/load/peer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/collections.h"

enum {
    HEARTBEAT_S = 15
};

/* Takes over @frame. */
static void write_frame(struct bufferevent *link, GBytes *frame)
{
    bufferevent_write(link, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
    g_bytes_unref(frame);
}

static void send_frame(struct peer *peer, GBytes *frame)
{
    write_frame(peer->link, frame);
}

static void reach(struct peer *peer, enum milestone milestone)
{
    g_clear_pointer(&peer->registration, g_bytes_unref);
    peer->group->on_milestone(peer->group, peer, milestone);
}

static bool is(struct named_value message, enum spark_class class)
{
    return java_is(message.value, spark_class_name(class));
}

/* ---- Workers ---- */

static void executor_free(void *executor)
{
    g_free(((struct executor *)executor)->app_id);
    g_free(executor);
}

static void send_heartbeat(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct peer *worker = data;
    if (worker->link)
        send_frame(worker, frame_heartbeat(&worker->sender));
}

static void kill_executor(struct peer *worker, const char *app_id, int id)
{
    FOR_EACH_VALUE (struct executor, executor, worker->executors) {
        if (executor->id == id && g_str_equal(executor->app_id, app_id)) {
            send_frame(worker, frame_executor_state(&worker->sender, executor, false));
            g_ptr_array_remove_fast(worker->executors, executor);
            return;
        }
    }
}

static void act_as_worker(struct peer *worker, struct decoder *decoder, struct named_value message)
{
    if (is(message, CLASS_LAUNCH_EXECUTOR)) {
        struct executor executor = {g_strdup(text_field(decoder, message, "appId")),
                                    id_field(decoder, message, "execId"),
                                    id_field(decoder, message, "cores")};
        g_ptr_array_add(worker->executors, g_memdup2(&executor, sizeof executor));
        send_frame(worker, frame_executor_state(&worker->sender, &executor, true));
    } else if (is(message, CLASS_KILL_EXECUTOR)) {
        kill_executor(worker, text_field(decoder, message, "appId"),
                      id_field(decoder, message, "execId"));
    } else if (is(message, CLASS_REGISTERED_WORKER)) {
        send_frame(worker, frame_latest_state(&worker->sender, worker->executors));
        /* The random fraction spreads the heartbeats of workers that registered together. */
        event_add(worker->heartbeat,
                  &(struct timeval){HEARTBEAT_S, g_random_int_range(0, G_USEC_PER_SEC)});
        reach(worker, REGISTERED);
    } else if (is(message, CLASS_MASTER_CHANGED)) {
        send_frame(worker, frame_scheduler_state(&worker->sender, worker->executors));
        reach(worker, RECOVERED);
    }
}

/* ---- Drivers ---- */

static void act_as_driver(struct peer *driver, struct decoder *decoder, struct named_value message)
{
    if (is(message, CLASS_REGISTERED_APPLICATION)) {
        g_free(driver->sender.id);
        driver->sender.id = g_strdup(text_field(decoder, message, "appId"));
        reach(driver, REGISTERED);
    } else if (is(message, CLASS_EXECUTOR_ADDED)) {
        reach(driver, PLACED);
    } else if (is(message, CLASS_MASTER_CHANGED)) {
        send_frame(driver, frame_acknowledge_master(&driver->sender));
        reach(driver, RECOVERED);
    }
}

static void free_driver(struct bufferevent *link, void *data)
{
    struct peer *driver = data;
    bufferevent_free(link);
    g_clear_pointer(&driver->accepted, bufferevent_free);
    evconnlistener_free(driver->listener);
    g_free(driver->sender.id);
    g_free((char *)driver->sender.self.host);
    g_free(driver);
}

void peer_leave(struct peer *driver)
{
    send_frame(driver, frame_unregister_app(&driver->sender));
    bufferevent_setcb(driver->link, NULL, free_driver, NULL, driver);
}

/* ---- Links ---- */

static void on_frame(struct peer *peer, struct bufferevent *link, GBytes *bytes)
{
    g_auto(Arena) arena = {0};
    struct rpc_frame frame;
    if (!rpc_read(&arena, bytes, &frame, NULL) || frame.type == RPC_FAILURE)
        g_error("the master refuses %s, or sent what cannot be read", peer->sender.self.host);
    if (frame.type == RPC_REQUEST) { /* CheckExistence: the master tests that it can dial us */
        write_frame(link, frame_exists(frame.request_id));
    } else if (frame.body) {
        if (link == peer->accepted)
            peer->link = g_steal_pointer(&peer->accepted);
        struct decoder decoder = {.arena = &arena, .families = ANY_FAMILY};
        struct named_value message = {"message", frame.body};
        if (is(message, CLASS_REGISTER_WORKER_FAILED) || is(message, CLASS_APPLICATION_REMOVED))
            g_error("the master turns %s away: %s", peer->sender.self.host,
                    text_field(&decoder, message, "message"));
        (peer->executors ? act_as_worker : act_as_driver)(peer, &decoder, message);
    } else if (peer->registration) { /* this is the reply to our CheckExistence */
        peer->registering_since_us = g_get_monotonic_time();
        send_frame(peer, g_bytes_ref(peer->registration));
    }
}

static void on_readable(struct bufferevent *link, void *peer)
{
    struct evbuffer *input = bufferevent_get_input(link);
    const uint8_t *header;
    while ((header = evbuffer_pullup(input, RPC_HEADER_SIZE)) &&
           evbuffer_get_length(input) >= rpc_frame_size(header)) {
        size_t size = rpc_frame_size(header);
        g_autoptr(GBytes) frame = g_bytes_new_static(evbuffer_pullup(input, (ssize_t)size), size);
        on_frame(peer, link, frame);
        evbuffer_drain(input, size);
    }
}

static void on_closed(struct bufferevent *link, short what, void *data)
{
    struct peer *peer = data;
    if (what & BEV_EVENT_CONNECTED)
        return;
    if (peer->registering_since_us == 0)
        g_error("%s cannot reach the master: %s", peer->sender.self.host, g_strerror(errno));
    if (link == peer->link)
        peer->link = NULL;
    if (link == peer->accepted)
        peer->accepted = NULL;
    bufferevent_free(link);

    /* A master that is short of descriptors closes links that have not registered yet. Like Spark,
     * we then try again. */
    if (peer->registration && !peer->link) {
        peer->registering_since_us = 0;
        peer_start(peer);
    }
}

static struct bufferevent *link_new(struct peer *peer, int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct bufferevent *link =
        bufferevent_socket_new(loop_base(peer->group->loop), fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(link, on_readable, NULL, on_closed, peer);
    bufferevent_enable(link, EV_READ);
    return link;
}

static void on_accepted(struct evconnlistener *listener G_GNUC_UNUSED, evutil_socket_t fd,
                        struct sockaddr *address G_GNUC_UNUSED, int size G_GNUC_UNUSED, void *data)
{
    struct peer *peer = data;
    g_clear_pointer(&peer->accepted, bufferevent_free);
    peer->accepted = link_new(peer, fd);
}

void peer_start(struct peer *peer)
{
    struct sockaddr_in master = {
        AF_INET, htons(peer->group->master.port), {htonl(INADDR_LOOPBACK)}, {0}};
    peer->link = link_new(peer, socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    bufferevent_socket_connect(peer->link, (struct sockaddr *)&master, sizeof master);
    send_frame(peer, frame_check_existence(&peer->sender));
}

struct peer *peer_new(struct peer_group *group, bool is_worker, int cores)
{
    struct peer *peer = g_new0(struct peer, 1);
    struct event_base *base = loop_base(group->loop);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(group->master.port),
                                  .sin_addr = {htonl(group->next_address++)}};
    peer->group = group;
    peer->listener =
        evconnlistener_new_bind(base, on_accepted, peer, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE,
                                4, (struct sockaddr *)&address, sizeof address);
    if (!peer->listener)
        g_error("cannot listen: %s", g_strerror(errno));
    peer->sender = (struct sender){
        .recordings = &group->recordings,
        .self = {is_worker ? "Worker" : "AppClient", g_strdup(inet_ntoa(address.sin_addr)),
                 group->master.port},
        .master = &group->master,
        .cores = cores,
    };
    if (is_worker) {
        peer->sender.id = g_strdup_printf("worker-20260101000000-%s-%u", peer->sender.self.host,
                                          group->master.port);
        peer->executors = g_ptr_array_new_with_free_func(executor_free);
        peer->heartbeat = event_new(base, -1, EV_PERSIST, send_heartbeat, peer);
    }
    peer->registration =
        is_worker ? frame_register_worker(&peer->sender) : frame_register_app(&peer->sender);
    return peer;
}

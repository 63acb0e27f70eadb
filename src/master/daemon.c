#include "master/daemon.h"

#include <signal.h>

#include "base/address.h"
#include "base/error.h"
#include "base/readiness.h"
#include "cluster/master.h"
#include "ha/ha.h"
#include "master/heap_trim.h"
#include "master/pages/page_renderer.h"
#include "master/pages/pages.h"
#include "master/pages/rest.h"
#include "master/pages/ui.h"
#include "master/stopwatch.h"
#include "net/listener.h"
#include "net/switchboard.h"
#include "spark/auth/daemon_protocols.h"
#include "web/http_connections.h"
#include "web/https.h"

enum {
    /* A store that takes longer than this to let us go will let our session expire instead. */
    LEAVING_MS = 2000,
    /* So many records take a few milliseconds. */
    RESTORING_STRIDE = 256,
};

struct master_daemon {
    struct loop *loop;
    char *address;
    char *url;
    char *web_ui_url;
    struct master_identity identity;
    struct protocols *protocols;
    struct master_site site;

    struct master *master;
    struct master_effects effects;
    struct stopwatch stopwatch;
    struct heap_trim heap_trim;
    struct event *alarm;
    struct switchboard *switchboard;
    struct http_server *pages;
    struct http_server *rest;
    struct http_server *https_notice; /* on the master's own port, if REST is behind HTTPS */
    struct relay *relay;
    struct persistence_engine *ha;
};

static void carry_out(struct master_daemon *daemon)
{
    stopwatch_end_step(&daemon->stopwatch, daemon->master, &daemon->effects);
    core_requests_carry_out(daemon->site.core_requests, &daemon->effects.traffic);
    switchboard_carry_out(daemon->switchboard, &daemon->effects.traffic);
    daemon->ha->submit(daemon->ha, &daemon->effects.store);
    alarm_at(daemon->alarm, master_deadline_ms(daemon->master));
    heap_trim_on_step(&daemon->heap_trim);
}

static void on_link(void *context, const struct link_event *event)
{
    struct master_daemon *daemon = context;
    stopwatch_begin_step(&daemon->stopwatch, NULL);
    master_on_link(daemon->master, clock_now(), event);
    carry_out(daemon);
}

static void on_store(void *context, const struct store_event *event)
{
    struct master_daemon *daemon = context;
    stopwatch_begin_step(&daemon->stopwatch, event);
    master_on_store(daemon->master, clock_now(), event);
    carry_out(daemon);
}

static void on_alarm(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct master_daemon *daemon = context;
    stopwatch_begin_step(&daemon->stopwatch, NULL);
    master_on_time(daemon->master, clock_now());
    carry_out(daemon);
}

static void on_left(void *context)
{
    const struct master_daemon *daemon = context;
    switchboard_flush(daemon->switchboard);
    event_base_loopexit(loop_base(daemon->loop), &(struct timeval){0});
}

static void on_stop_signal(evutil_socket_t number, short what G_GNUC_UNUSED, void *context)
{
    struct master_daemon *daemon = context;
    g_info("stopping on SIG%s", sigabbrev_np(number));
    daemon->ha->leave(daemon->ha);
    event_base_loopexit(loop_base(daemon->loop), &(struct timeval){.tv_sec = LEAVING_MS / 1000});
}

static Fs__MasterStateResponse *take_snapshot(void *context, const Fs__RequestMasterState *scope)
{
    const struct master_daemon *daemon = context;
    return master_snapshot(daemon->master, scope);
}

static bool share_own_port(struct master_daemon *daemon, const struct settings *settings,
                           GError **error)
{
    struct evconnlistener *listener;
    /* Twice the server's limit, so that it is the server that chooses who gives way. */
    daemon->relay = relay_new(daemon->loop, 2 * http_connections_limit(), TOO_MANY_CONNECTIONS,
                              &listener, error);
    if (!daemon->relay)
        return false;
    if (https_is_on(settings))
        daemon->https_notice =
            http_server_new(daemon->loop, settings, &rest_https_notice, &daemon->site, NULL);
    http_server_listen(daemon->https_notice ? daemon->https_notice : daemon->rest, listener);
    switchboard_divert_http(daemon->switchboard, daemon->relay);
    return true;
}

static bool open_rest(struct master_daemon *daemon, const struct settings *settings, GError **error)
{
    daemon->rest = http_server_new(daemon->loop, settings, &rest_service, &daemon->site, error);
    if (!daemon->rest || !share_own_port(daemon, settings, error))
        return false;

    uint16_t port = (uint16_t)settings->rest_port;
    g_autoptr(GError) failure = NULL;
    struct evconnlistener *listener =
        listener_open_at(daemon->loop, settings, settings->rest_host, &port, &failure);
    if (listener) {
        http_server_listen(daemon->rest, listener);
        daemon->site.rest_port = port;
        g_autofree char *url = web_url(settings, settings->rest_host, port);
        g_info("REST is at %s%s", url,
               daemon->https_notice ? "" : ", and on the master's own port");
        return true;
    }
    /* Several masters can then start on one host, as they could while Spark left REST off. */
    if (listener_was_busy(failure) && settings_is_default(settings, "spark.master.rest.port")) {
        g_warning("%s; REST is %s", failure->message,
                  daemon->https_notice ? "off" : "on the master's own port only");
        return true;
    }
    return fail_with(error, "the REST port: %s", failure->message);
}

/* We listen before we stand, so that a refusal at our address can be taken as our death. */
static bool open_ports(struct master_daemon *daemon, const struct settings *settings,
                       GError **error)
{
    uint16_t port = (uint16_t)settings->port;
    struct evconnlistener *listener = listener_open(daemon->loop, settings, &port, error);
    if (!listener)
        return false;
    daemon->protocols = daemon_protocols_new(settings, "Master", port, error);
    daemon->switchboard = switchboard_new(daemon->loop, daemon->protocols,
                                          (struct switchboard_owner){on_link, daemon});
    switchboard_listen(daemon->switchboard, listener, settings);
    if (!daemon->protocols)
        return false;
    daemon->address = address_format(settings->host, port);
    daemon->url = g_strconcat("spark://", daemon->address, NULL);

    daemon->pages = http_server_new(daemon->loop, settings, &master_pages, &daemon->site, error);
    if (!daemon->pages)
        return false;
    uint16_t web_port = (uint16_t)settings->web_port;
    listener = listener_open(daemon->loop, settings, &web_port, error);
    if (!listener)
        return false;
    http_server_listen(daemon->pages, listener);
    daemon->web_ui_url = web_url(settings, settings->public_host, web_port);
    return !settings->rest_enabled || open_rest(daemon, settings, error);
}

static bool serve(struct master_daemon *daemon, const struct settings *settings, GError **error)
{
    g_info("master " FIRESTEEL_VERSION " is at %s, with its web port at %s", daemon->url,
           daemon->web_ui_url);
    daemon->identity = (struct master_identity){random_id(), daemon->url, daemon->web_ui_url};
    daemon->ha = ha_open(daemon->loop, settings,
                         PB(Candidate, .process_id = daemon->identity.process_id,
                            .address = daemon->address, .web_ui_url = daemon->web_ui_url),
                         (struct store_observer){on_store, on_left, daemon}, error);
    if (!daemon->ha)
        return false;
    daemon->master = master_new(settings, &daemon->identity, &daemon->effects, RESTORING_STRIDE);
    daemon->alarm = evtimer_new(loop_base(daemon->loop), on_alarm, daemon);
    heap_trim_init(&daemon->heap_trim, daemon->loop);
    daemon->site.core_requests = core_requests_new(daemon->loop, on_link, daemon);
    daemon->site.page_renderer = page_renderer_new(daemon->loop, &daemon->site);
    struct ui *ui = ui_new(daemon->loop, daemon->pages, &daemon->site);

    g_autoptr(Event) term = loop_on_signal(daemon->loop, SIGTERM, on_stop_signal, daemon);
    g_autoptr(Event) interrupt = loop_on_signal(daemon->loop, SIGINT, on_stop_signal, daemon);
    readiness_announce();
    event_base_dispatch(loop_base(daemon->loop));

    page_renderer_free(daemon->site.page_renderer);
    core_requests_free(daemon->site.core_requests);
    ui_free(ui);
    daemon->ha->free(daemon->ha);
    heap_trim_clear(&daemon->heap_trim);
    event_free(daemon->alarm);
    master_free(daemon->master);
    return true;
}

bool master_run(const struct settings *settings, GError **error)
{
    struct master_daemon daemon = {.loop = loop_new(error)};
    daemon.site = (struct master_site){.settings = settings,
                                       .meters = &daemon.stopwatch.meters,
                                       .snapshot = take_snapshot,
                                       .context = &daemon};
    bool started =
        daemon.loop && open_ports(&daemon, settings, error) && serve(&daemon, settings, error);
    http_server_free(daemon.pages);
    http_server_free(daemon.rest);
    http_server_free(daemon.https_notice);
    relay_free(daemon.relay);
    switchboard_free(daemon.switchboard);
    daemon_protocols_free(daemon.protocols);
    loop_free(daemon.loop);
    g_free(daemon.web_ui_url);
    g_free(daemon.url);
    g_free(daemon.address);
    return started;
}

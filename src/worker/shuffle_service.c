#include "worker/shuffle_service.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/agenda.h"
#include "base/error.h"
#include "net/dial.h"
#include "net/listener.h"
#include "runner/memfd.h"
#include "settings/ssl_options.h"

enum {
    PROBE_INTERVAL_MS = 100,
    FIRST_RESTART_MS = 100,
    LONGEST_RESTART_MS = 60 * 1000,
    HEALTHY_RUN_MS = 60 * 1000,
};

static const char java_source[] =
#include "ShuffleService.inc"
    ;

struct shuffle_service {
    struct loop *loop;
    const struct settings *settings;
    shuffle_started_fn *started; /* NULL once called */
    void *context;

    char *options_digest;
    int source_fd; /* holds java_source, which the JVM opens through /proc */
    struct runner *runner;
    struct event *launch_due;
    int64_t launched_ms;
    unsigned restarts;

    struct event *probe_due;
    struct dial *probe;
    bool up;
};

static gboolean add_option(void *name, void *value, void *options)
{
    g_ptr_array_add(options, g_strconcat("-Dspark.shuffle.", name, "=", value, NULL));
    return FALSE;
}

static GPtrArray *java_options(const struct settings *settings)
{
    GPtrArray *options = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_tree_foreach(settings->shuffle_options, add_option, options);
    settings_add_security_options(settings, options);
    ssl_add_java_options(settings, options);
    g_ptr_array_add(
        options, g_strdup_printf("-Dspark.shuffle.service.port=%" PRId64, settings->shuffle_port));
    g_ptr_array_add(options, g_strdup("-Dspark.local.dir=" SCRATCH_PLACEHOLDER));
    return options;
}

static void launch(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct shuffle_service *service = data;
    const struct settings *settings = service->settings;
    g_autoptr(GPtrArray) options = java_options(settings);
    g_autofree char *source = g_strdup_printf("/proc/%d/fd/%d", getpid(), service->source_fd);
    char *arguments[] = {source, "ShuffleService"};
    char *class_path = settings->daemon_class_path;
    Fs__Command *command =
        PB(Command, .main_class = "org.codehaus.janino.SimpleCompiler", .arguments = arguments,
           .n_arguments = G_N_ELEMENTS(arguments), .class_path = &class_path,
           .n_class_path = class_path != NULL, PB_ARRAY(java_options, options));
    Fs__Process *process =
        PB(Process, .id = PB(ProcessId, .owner = SHUFFLE_APP_ID, .number = settings->shuffle_port),
           .allocation = PB(Allocation, .memory_mb = (int32_t)settings->shuffle_memory_mb));
    g_autoptr(GBytes) order =
        message_pack(PB(LaunchExecutor, .process = process,
                        .description = PB(ApplicationDescription, .command = command)),
                     0, NULL);
    service->launched_ms = clock_now().steady_ms;
    runner_launch(service->runner, process->id, order, service->settings->master_url);
}

static void report_first_start(struct shuffle_service *service, const GError *failure)
{
    shuffle_started_fn *started = service->started;
    service->started = NULL;
    if (started)
        started(service->context, failure);
}

static void on_probed(void *context, int fd, enum dial_result result G_GNUC_UNUSED)
{
    struct shuffle_service *service = context;
    service->probe = NULL;
    if (fd < 0) {
        alarm_in(service->probe_due, PROBE_INTERVAL_MS);
        return;
    }
    close(fd);
    service->up = true;
    g_info("the shuffle service listens on port %" PRId64, service->settings->shuffle_port);
    report_first_start(service, NULL);
}

static void probe(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct shuffle_service *service = data;
    g_clear_pointer(&service->probe, dial_cancel);
    service->probe = dial_start(service->loop, service->settings->host,
                                (uint16_t)service->settings->shuffle_port, on_probed, service);
}

void shuffle_service_on_report(struct shuffle_service *service, const Fs__ProcessId *id,
                               const Fs__ProcessStatus *status)
{
    if (id->number != service->settings->shuffle_port)
        return; /* one that was adopted and killed, since the port has changed */
    if (!process_has_ended(status)) {
        alarm_in(service->probe_due, PROBE_INTERVAL_MS);
        return;
    }
    service->up = false;
    evtimer_del(service->probe_due);
    g_clear_pointer(&service->probe, dial_cancel);

    g_autoptr(GError) failure = NULL;
    fail_with(&failure, "the shuffle service ended: %s (its logs are in %s/%s/%u)", status->message,
              service->settings->work_dir, id->owner, id->number);
    if (service->started) {
        report_first_start(service, failure);
        return;
    }
    if (clock_now().steady_ms - service->launched_ms > HEALTHY_RUN_MS)
        service->restarts = 0;
    int64_t pause_ms = backoff_ms(service->restarts++, FIRST_RESTART_MS, LONGEST_RESTART_MS);
    g_warning("%s; it starts again in %" PRId64 " ms", failure->message, pause_ms);
    alarm_in(service->launch_due, pause_ms);
}

/* Fails if the port is taken, since the probe would mistake that listener for our service. */
static bool check_port(struct loop *loop, const struct settings *settings, GError **error)
{
    struct evconnlistener *listener =
        listener_open(loop, settings, &(uint16_t){(uint16_t)settings->shuffle_port}, error);
    if (listener)
        evconnlistener_free(listener);
    else
        g_prefix_error(error, "spark.shuffle.service.port: ");
    return listener != NULL;
}

struct shuffle_service *shuffle_service_new(struct loop *loop, const struct settings *settings,
                                            struct runner *runner, shuffle_started_fn *started,
                                            void *context, GError **error)
{
    if (!settings->spark_home) {
        fail_with(error, "spark.shuffle.service.enabled needs SPARK_HOME");
        return NULL;
    }
    bool adopted = runner_has(
        runner, PB(ProcessId, .owner = SHUFFLE_APP_ID, .number = settings->shuffle_port));
    if (!adopted && !check_port(loop, settings, error))
        return NULL;
    int source_fd = memfd_from_bytes(java_source, strlen(java_source), error);
    if (source_fd < 0)
        return NULL;
    g_autoptr(GPtrArray) options = java_options(settings);
    g_autofree char *joined = g_strjoinv("\n", (char **)options->pdata);
    struct shuffle_service *service = g_new(struct shuffle_service, 1);
    *service = (struct shuffle_service){
        .loop = loop,
        .settings = settings,
        .started = started,
        .context = context,
        .options_digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, joined, -1),
        .source_fd = source_fd,
        .runner = runner,
        .launch_due = evtimer_new(loop_base(loop), launch, service),
        .probe_due = evtimer_new(loop_base(loop), probe, service),
    };
    if (!settings->allow_unauthenticated)
        g_warning("Spark's shuffle service listens on every address, unlike the worker");
    alarm_in(adopted ? service->probe_due : service->launch_due, 0);
    return service;
}

void shuffle_service_free(struct shuffle_service *service)
{
    g_clear_pointer(&service->probe, dial_cancel);
    event_free(service->probe_due);
    event_free(service->launch_due);
    close(service->source_fd);
    g_free(service->options_digest);
    g_free(service);
}

const char *shuffle_service_options(const struct shuffle_service *service)
{
    return service->options_digest;
}

bool shuffle_service_is_up(const struct shuffle_service *service)
{
    return service->up;
}

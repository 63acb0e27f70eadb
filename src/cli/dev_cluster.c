#include "cli/dev_cluster.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#include "base/error.h"
#include "runner/child.h"
#include "settings/table.h"

#define HOST "127.0.0.1"
enum {
    USUAL_PORT = 7077,
    USUAL_WEB_PORT = 8080,
    USUAL_REST_PORT = 6066,
};

/* ---- Ports ---- */

/* Reserves a port by binding a socket to it without listening. A daemon can still listen there, but
 * the kernel gives the port to nobody who asks for any free one. If *@port is 0, it is set to a
 * free port. */
static bool hold_port(GArray *held, uint16_t *port)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_array_append_val(held, fd);
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return false;
    *port = ntohs(address.sin_port);
    return true;
}

static void close_port(void *fd)
{
    close(*(int *)fd);
}

/* Reserves @count ports from @first on, or none if any is taken. A free port among taken ones may
 * belong to a dead master of another `dev` cluster, whose worker would then register with ours. If
 * @first is 0, any free ports will do. */
static bool hold_range(GArray *held, uint16_t first, uint16_t *ports, unsigned count)
{
    unsigned before = held->len;
    for (unsigned i = 0; i < count; i++) {
        ports[i] = first ? first + i : 0;
        if (!hold_port(held, &ports[i])) {
            g_array_set_size(held, before);
            return false;
        }
    }
    return true;
}

static bool choose_ports(GArray *held, uint16_t usual, uint16_t *ports, unsigned count,
                         GError **error)
{
    return hold_range(held, usual, ports, count) || hold_range(held, 0, ports, count) ||
           fail_with_errno(error, "cannot find a free port on " HOST);
}

bool dev_cluster_init(struct dev_cluster *cluster, GError **error)
{
    GArray *held = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(held, close_port);
    *cluster = (struct dev_cluster){.held_ports = held};
    uint16_t ports[DEV_DAEMONS] = {0};
    uint16_t rest_ports[DEV_DAEMONS] = {0};
    uint16_t web_ports[DEV_DAEMONS] = {0};
    if (!choose_ports(held, USUAL_PORT, ports, DEV_MASTERS, error) ||
        !choose_ports(held, USUAL_REST_PORT, rest_ports, DEV_MASTERS, error) ||
        !choose_ports(held, USUAL_WEB_PORT, web_ports, DEV_DAEMONS, error))
        return false;

    GString *url = g_string_new("spark://");
    for (int i = 0; i < DEV_DAEMONS; i++) {
        struct dev_daemon *daemon = &cluster->daemons[i];
        *daemon =
            (struct dev_daemon){"worker", ports[i], rest_ports[i], .web_port = web_ports[i],
                                .web_url = g_strdup_printf("http://" HOST ":%u", web_ports[i])};
        if (i == DEV_WORKER)
            continue;
        g_snprintf(daemon->name, sizeof daemon->name, "master-%d", i + 1);
        daemon->url = g_strdup_printf("spark://" HOST ":%u", ports[i]);
        g_string_append_printf(url, "%s" HOST ":%u", i ? "," : "", ports[i]);
    }
    cluster->url = g_string_free(url, FALSE);
    cluster->folder = g_dir_make_tmp("firesteel-dev-XXXXXX", error);
    return cluster->folder != NULL;
}

void dev_cluster_clear(struct dev_cluster *cluster)
{
    for (int i = 0; i < DEV_DAEMONS; i++) {
        g_free(cluster->daemons[i].url);
        g_free(cluster->daemons[i].web_url);
    }
    g_array_unref(cluster->held_ports);
    g_free(cluster->url);
    g_free(cluster->folder);
}

/* ---- Children ---- */

/* Removes only the variables that configure a daemon. What jobs need, such as JAVA_HOME, stays. */
static GStrv environment_without_settings(void)
{
    GStrv environment = g_get_environ();
    for (const struct setting *row = NULL; (row = setting_next(row, BOTH_DAEMONS));) {
        for (const char *const *name = row->variables; *name; name++) {
            if (!g_str_equal(*name, "SPARK_HOME"))
                environment = g_environ_unsetenv(environment, *name);
        }
    }
    environment = g_environ_unsetenv(environment, "SPARK_DAEMON_JAVA_OPTS");
    environment = g_environ_unsetenv(environment, "SPARK_MASTER_OPTS");
    return g_environ_unsetenv(environment, "SPARK_WORKER_OPTS");
}

G_GNUC_PRINTF(2, 3) static void add_word(GPtrArray *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static GPtrArray *command_line(const struct dev_cluster *cluster, const struct dev_daemon *daemon,
                               const char *program)
{
    GPtrArray *words = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    add_word(words, "%s", program);
    add_word(words, "%s", daemon->url ? "master" : "worker");
    add_word(words, "--properties-file=/dev/null");
    add_word(words, "--webui-port=%u", daemon->web_port);
    if (daemon->url) {
        add_word(words, "--port=%u", daemon->port);
        add_word(words, "--conf=spark.master.rest.port=%u", daemon->rest_port);
        add_word(words, "--conf=spark.deploy.recoveryMode=FILESYSTEM");
        add_word(words, "--conf=spark.deploy.recoveryDirectory=%s", cluster->folder);
    } else {
        add_word(words, "--work-dir=%s/work", cluster->folder);
        add_word(words, "%s", cluster->url);
    }
    return words;
}

static char *log_path(const struct dev_cluster *cluster, const struct dev_daemon *daemon)
{
    return g_strdup_printf("%s/%s.log", cluster->folder, daemon->name);
}

bool dev_cluster_start(const struct dev_cluster *cluster, struct dev_daemon *daemon, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return false;
    g_autofree char *path = log_path(cluster, daemon);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_with_errno(error, "cannot create %s", path);
    g_autoptr(GPtrArray) words = command_line(cluster, daemon, program);
    g_auto(GStrv) environment =
        g_environ_setenv(environment_without_settings(), "SPARK_LOCAL_DIRS", cluster->folder, TRUE);
    bool started = g_spawn_async_with_fds(
        NULL, (char **)words->pdata, environment, G_SPAWN_DO_NOT_REAP_CHILD, child_setup,
        &(struct child_options){getpid(), -1}, &daemon->pid, -1, log, log, error);
    close(log);
    return started;
}

char *dev_cluster_last_log_line(const struct dev_cluster *cluster, const struct dev_daemon *daemon)
{
    g_autofree char *path = log_path(cluster, daemon);
    g_autofree char *log = NULL;
    if (!g_file_get_contents(path, &log, NULL, NULL))
        return g_strdup("");
    const char *newline = strrchr(g_strchomp(log), '\n');
    return g_strdup(newline ? newline + 1 : log);
}

#include "worker/pages/home.h"

#include <inttypes.h>

#include "base/address.h"
#include "runner/names.h"
#include "worker/pages/html.h"

static void add_meter(GString *page, const char *name, int used, int all, const char *unit)
{
    html_add(page,
             "<div><dt>%s<dd>%d <span class=faint>of %d%s</span>"
             "<progress value=%d max=%d aria-label='%s'></progress></div>",
             name, used, all, unit, used, all, name);
}

/* Scripts search a worker's page for Spark's wording, so this repeats the facts in that form. */
static void add_stock_summary(GString *page, const struct worker_view *view,
                              const Fs__Allocation *used)
{
    const Fs__WorkerDescription *self = view->self;
    g_autofree char *address = address_format(self->endpoint->host, self->endpoint->port);
    g_autofree char *memory = spark_memory_text(self->capacity->memory_mb);
    g_autofree char *memory_used = spark_memory_text(used->memory_mb);
    html_add(page,
             "<div hidden>\n<h3>Spark Worker at %s</h3>\n<ul>\n"
             "<li><strong>ID:</strong> %s</li>\n"
             "<li><strong>Master URL:</strong> %s</li>\n"
             "<li><strong>Cores:</strong> %d (%d Used)</li>\n"
             "<li><strong>Memory:</strong> %s (%s Used)</li>\n</ul>\n</div>\n",
             address, self->id, view->agent.leader ? view->agent.leader->url : "",
             self->capacity->cores, used->cores, memory, memory_used);
}

static void add_summary(GString *page, const struct worker_view *view)
{
    const Fs__MasterChanged *leader = view->agent.leader;
    html_add(page, "<h1>%s</h1><nav><b>%s</b>", view->self->id, worker_status(view));
    if (leader)
        html_add(page, "<a href='%s'>Leader: %s</a>",
                 *leader->proxy_url ? leader->proxy_url : leader->web_ui_url, leader->url);
    else
        html_add(page, "<span>No leader yet at %s</span>", view->settings->master_url);
    for (size_t i = 0; i < view->self->n_spark_releases; i++)
        html_add(page, "<span>Spark %s</span>", view->self->spark_releases[i]->version);
    html_add(page,
             "<span class=gap></span><a href='json/'>JSON</a><a href=metrics>Metrics</a></nav>");
    if (*view->self->problem)
        html_add(page, "\n<p><b>It gets no %s until this is mended:</b> %s</p>",
                 view->self->launches_nothing ? "work" : "Spark work", view->self->problem);

    const Fs__Allocation *capacity = view->self->capacity;
    g_autoptr(Fs__Allocation) used = roster_usage(view->agent.roster, capacity);
    html_add(page, "\n<dl>");
    add_meter(page, "Cores", used->cores, capacity->cores, "");
    add_meter(page, "Memory", used->memory_mb, capacity->memory_mb, " MiB");
    for (size_t i = 0; i < capacity->n_resources; i++)
        add_meter(page, capacity->resources[i]->name, (int)used->resources[i]->n_addresses,
                  (int)capacity->resources[i]->n_addresses, "");
    html_add(page, "</dl>\n");
    add_stock_summary(page, view, used);
}

/* The cells of cores and of memory. Each has what was booked, and below it what is really used. */
static void add_sizes(GString *page, const Fs__Process *process)
{
    const Fs__ProcessMetrics *metrics = process->status->metrics;
    html_add(page, "<td>%d<span class=faint>", process->allocation->cores);
    if (metrics->memory_mb > 0)
        html_add(page, "<br>%u%% now", metrics->cpu_percent);
    if (metrics_are_known(metrics))
        html_add(page, "<br>%u%% mean", metrics->mean_cpu_percent);
    html_add(page, "</span><td>%d MiB<span class=faint>", process->allocation->memory_mb);
    if (metrics->memory_mb > 0)
        html_add(page, "<br>%" PRId64 " now", metrics->memory_mb);
    if (metrics_are_known(metrics))
        html_add(page, "<br>%" PRId64 " peak", metrics->peak_memory_mb);
    if (metrics->memory_limit_mb > 0)
        html_add(page, "<br>%" PRId64 " limit", metrics->memory_limit_mb);
    html_add(page, "</span>");
}

static void add_row(GString *page, const struct roster_entry *entry)
{
    g_autoptr(Fs__Message) order = PB_UNPACK(Message, entry->order, NULL);
    const Fs__Process *process = entry->process;
    g_autofree char *id = process_name(process->id);
    html_add(page, "<tr><td>%s<td>%s", id,
             order->body_case == FS__MESSAGE__BODY_LAUNCH_DRIVER
                 ? order->launch_driver->description->name
                 : order->launch_executor->description->name);
    add_sizes(page, process);
    g_autofree char *query = process_query(process->id);
    html_add(page,
             "<td>%s <span class=faint>%s</span>"
             "<td><a href='logPage/?%s&amp;logType=stdout'>stdout</a> "
             "<a href='logPage/?%s&amp;logType=stderr'>stderr</a>\n",
             PB_STATE_NAME(process_state, process->status->state), process->status->message, query,
             query);
}

/* Lists @entries newest first. */
static void add_table(GString *page, const char *title, const GQueue *entries)
{
    if (entries->length == 0)
        return;
    html_add(page,
             "<h2>%s</h2><table><tr><th class=id>Id<th>Name<th class=short>Cores"
             "<th class=short>Memory<th>State<th class=short>Logs\n",
             title);
    for (const GList *node = entries->tail; node; node = node->prev)
        add_row(page, node->data);
    html_add(page, "</table>\n");
}

GString *worker_home_page(const struct worker_view *view)
{
    const struct roster *roster = view->agent.roster;
    GString *page = html_begin(view->self->id);
    html_add(page, "<main>");
    add_summary(page, view);
    if (roster->executors.live.length + roster->drivers.live.length == 0)
        html_add(page, "<h2 class=faint>Nothing runs here now</h2>\n");
    add_table(page, "Executors", &roster->executors.live);
    add_table(page, "Drivers", &roster->drivers.live);
    add_table(page, "Finished executors", &roster->executors.ended);
    add_table(page, "Finished drivers", &roster->drivers.ended);
    html_add(page, "</main>\n");
    return page;
}

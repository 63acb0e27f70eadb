#include "worker/pages/logs.h"

#include <event2/buffer.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "runner/log_range.h"
#include "runner/names.h"
#include "web/access.h"
#include "worker/pages/html.h"

enum {
    DEFAULT_LENGTH = 100 * KIB,
    MAX_LENGTH = 8 * MIB,
    MAX_PAGE_LENGTH = 256 * KIB, /* smaller, since escaping HTML takes time in the loop */
    READ_TIMEOUT_MS = 60 * 1000,
};

struct log_request {
    struct evhttp_request *request;
    enum log_form form;
    const struct settings *settings;
    bool masked; /* for a read-only token, since a program may print the secret */

    Fs__ProcessId id;
    char *log;
    int64_t offset;
    int64_t length;
    char *path; /* for the reply's header; NULL until the request is parsed */
};

static void log_request_free(struct log_request *wanted)
{
    g_free(wanted->id.owner);
    g_free(wanted->log);
    g_free(wanted->path);
    g_free(wanted);
}

/* ---- The request ---- */

/* Leaves @value as it is if the parameter is absent. */
static bool parse_number(struct evhttp_request *request, const char *name, int64_t least,
                         int64_t most, int64_t *value, GError **error)
{
    g_autofree char *text = http_parameter(request, name);
    if (!text || parse_integer(text, least, most, value, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

static bool parse_id(struct log_request *wanted, GError **error)
{
    g_autofree char *app = http_parameter(wanted->request, "appId");
    g_autofree char *driver = http_parameter(wanted->request, "driverId");
    int64_t executor = -1;
    if (!parse_number(wanted->request, "executorId", 0, UINT32_MAX, &executor, error))
        return false;
    if (driver ? app || executor >= 0 : !app || executor < 0)
        return fail_with(error, "give appId and executorId, or driverId; the worker's own log is "
                                "its standard error");
    wanted->id.driver = driver != NULL;
    wanted->id.owner = g_strdup(driver ? driver : app);
    wanted->id.number = driver ? 0 : executor;
    return (is_file_name(wanted->id.owner) && strlen(wanted->id.owner) <= NAME_MAX) ||
           fail_with(error, "\"%s\" is not an id", wanted->id.owner);
}

static bool parse_request(struct log_request *wanted, GError **error)
{
    struct evhttp_request *request = wanted->request;
    if (!parse_id(wanted, error) ||
        !parse_number(request, "offset", -INT64_MAX, INT64_MAX, &wanted->offset, error) ||
        !parse_number(request, "byteLength", 0, INT64_MAX, &wanted->length, error))
        return false;
    wanted->length =
        MIN(wanted->length, wanted->form == LOG_AS_TEXT ? MAX_LENGTH : MAX_PAGE_LENGTH);
    wanted->log = http_parameter(request, "logType");
    return g_strcmp0(wanted->log, "stdout") == 0 || g_strcmp0(wanted->log, "stderr") == 0 ||
           fail_with(error, "logType must be stdout or stderr");
}

/* ---- The reply ---- */

static void reply_with_text(const struct log_request *wanted, int status, int64_t from, int64_t to,
                            int64_t total, const char *text, size_t size)
{
    evbuffer_add_printf(evhttp_request_get_output_buffer(wanted->request),
                        "==== Bytes %" PRId64 "-%" PRId64 " of %" PRId64 " of %s ====\n", from, to,
                        total, wanted->path ? wanted->path : "no log");
    http_reply(wanted->request, status, "text/plain;charset=utf-8", text, size);
}

/* The text has the format of Spark's error replies, though Spark sends those with the status
 * 200. */
static void reply_with_error(struct log_request *wanted, int status, const char *reason)
{
    g_autoptr(GString) text = NULL;
    if (wanted->form == LOG_AS_TEXT) {
        text = g_string_new(NULL);
        g_string_printf(text, "Error: %s\n", reason);
        reply_with_text(wanted, status, 0, 0, 0, text->str, text->len);
    } else {
        text = html_begin("No log");
        html_add(text, "<main><h1>No log</h1><p>Error: %s<p><a href='../'>Worker</a></main>\n",
                 reason);
        html_reply(wanted->request, status, text);
    }
    log_request_free(wanted);
}

static void add_link(GString *page, const char *label, const char *query, int64_t offset,
                     bool possible)
{
    if (possible)
        html_add(page, "<a href='?%s&amp;offset=%" PRId64 "'>%s</a>", query, offset, label);
    else
        html_add(page, "<span>%s</span>", label);
}

static void add_navigation(GString *page, const struct log_request *wanted,
                           const struct disk_reply *range)
{
    int64_t to = range->from + range->size;
    g_autofree char *process = process_query(&wanted->id);
    html_add(page, "<nav><a href='../'>Worker</a>");
    for (const char *const *log = (const char *[]){"stdout", "stderr", NULL}; *log; log++) {
        if (g_str_equal(*log, wanted->log))
            html_add(page, "<b>%s</b>", *log);
        else
            html_add(page, "<a href='?%s&amp;logType=%s'>%s</a>", process, *log, *log);
    }
    html_add(page,
             "<span class=gap></span><span>Bytes %" PRId64 "-%" PRId64 " of %" PRId64 "</span>",
             range->from, to, range->total);

    g_autofree char *query =
        g_strdup_printf("%s&logType=%s&byteLength=%" PRId64, process, wanted->log, wanted->length);
    bool has_older = range->from > range->oldest;
    add_link(page, "Oldest", query, range->oldest, has_older);
    add_link(page, "Older", query, MAX(range->from - wanted->length, 0), has_older);
    add_link(page, "Newer", query, to, to < range->total);
    html_add(page,
             "<a href='?%s'>Newest</a><a href='../log?%s&amp;offset=%" PRId64 "'>Text</a></nav>\n",
             query, query, range->from);
}

static void reply_with_page(const struct log_request *wanted, const struct disk_reply *range,
                            const char *bytes)
{
    g_autofree char *name = process_name(&wanted->id);
    g_autofree char *title = g_strdup_printf("%s of %s", wanted->log, name);
    g_autoptr(GString) page = html_begin(title);
    html_add(page, "<main class=log><h1>%s</h1>", title);
    add_navigation(page, wanted, range);
    g_autofree char *text = g_utf8_make_valid(bytes, range->size);
    html_add(page, "<div class=text tabindex=0><pre>\n%s</pre></div></main>\n", text);
    html_reply(wanted->request, HTTP_OK, page);
}

static void reply_with_range(const struct log_request *wanted, const struct disk_reply *range,
                             const char *bytes)
{
    if (wanted->form == LOG_AS_TEXT)
        reply_with_text(wanted, HTTP_OK, range->from, range->from + range->size, range->total,
                        bytes, range->size);
    else
        reply_with_page(wanted, range, bytes);
}

/* Widens @range, so that a secret which lies across one of its ends is read whole. */
static void add_margins(struct disk_request *range, int64_t margin)
{
    if (range->offset != LOG_RANGE_TAIL)
        range->offset = MAX(range->offset, margin) - margin;
    range->length += 2 * margin;
}

/* Masks what was read, and replies with it less its margins. */
static void reply_masked(const struct log_request *wanted, const struct disk_reply *wide,
                         const char *bytes)
{
    g_autoptr(GString) text = g_string_new_len(bytes, wide->size);
    access_mask(wanted->settings, text->str, text->len);

    int64_t from = wanted->offset == LOG_RANGE_TAIL ? wide->total - wanted->length : wanted->offset;
    int64_t end = wide->from + wide->size;
    struct disk_reply range = *wide;
    range.from = CLAMP(from, wide->from, end);
    range.size = MIN(wanted->length, end - range.from);
    reply_with_range(wanted, &range, text->str + (range.from - wide->from));
}

static void on_log_read(void *context, const struct disk_reply *range, const char *bytes)
{
    struct log_request *wanted = context;
    if (!range) {
        reply_with_error(
            wanted, HTTP_SERVUNAVAIL,
            "the log could not be read: its disk does not answer, or the worker is stopping");
        return;
    }
    if (!range->found) {
        reply_with_error(
            wanted, HTTP_NOTFOUND,
            "this worker has no such log: it has not started here, or it has been cleaned up");
        return;
    }
    (wanted->masked ? reply_masked : reply_with_range)(wanted, range, bytes);
    log_request_free(wanted);
}

void logs_serve(struct disk_reader *reader, const struct settings *settings,
                struct evhttp_request *request, enum log_form form)
{
    struct log_request *wanted = g_new(struct log_request, 1);
    *wanted = (struct log_request){
        .request = request,
        .form = form,
        .settings = settings,
        .masked = http_is_read_only(request, settings),
        .offset = LOG_RANGE_TAIL,
        .length = DEFAULT_LENGTH,
    };
    g_autoptr(GError) error = NULL;
    if (!parse_request(wanted, &error)) {
        reply_with_error(wanted, HTTP_BADREQUEST, error->message);
        return;
    }

    g_autofree char *folder = process_name(&wanted->id);
    wanted->path = g_build_filename(settings->work_dir, folder, wanted->log, NULL);
    struct disk_request range = {.offset = wanted->offset, .length = wanted->length};
    if (wanted->masked)
        add_margins(&range, (int64_t)access_mask_margin(settings));
    g_strlcpy(range.folder, folder, sizeof range.folder);
    g_strlcpy(range.log, wanted->log, sizeof range.log);
    disk_reader_ask(reader, &range, READ_TIMEOUT_MS, on_log_read, wanted);
}

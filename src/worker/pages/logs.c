#include "worker/pages/logs.h"

#include <event2/buffer.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "runner/excerpt.h"
#include "runner/names.h"
#include "worker/pages/html.h"

enum {
    USUAL_LENGTH = 100 * KIB,
    LONGEST_LENGTH = 8 * MIB,
    LONGEST_PAGE_LENGTH = 256 * KIB, /* less, since escaping it holds up the loop */
    READ_TIMEOUT_MS = 60 * 1000,
};

struct reading {
    struct evhttp_request *request;
    enum log_form form;

    Fs__ProcessId id;
    char *log;
    int64_t offset;
    int64_t length;
    char *path; /* only to be shown; NULL until the request is understood */
};

static void reading_free(struct reading *reading)
{
    g_free(reading->id.owner);
    g_free(reading->log);
    g_free(reading->path);
    g_free(reading);
}

/* ---- The request ---- */

/* Leaves @value as it is if the parameter is absent. */
static bool take_number(struct evhttp_request *request, const char *name, int64_t least,
                        int64_t most, int64_t *value, GError **error)
{
    g_autofree char *text = http_parameter(request, name);
    if (!text || parse_integer(text, least, most, value, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

static bool take_id(struct reading *reading, GError **error)
{
    g_autofree char *app = http_parameter(reading->request, "appId");
    g_autofree char *driver = http_parameter(reading->request, "driverId");
    int64_t executor = -1;
    if (!take_number(reading->request, "executorId", 0, UINT32_MAX, &executor, error))
        return false;
    if (driver ? app || executor >= 0 : !app || executor < 0)
        return fail_with(error, "give appId and executorId, or driverId; the worker's own log is "
                                "its standard error");
    reading->id.driver = driver != NULL;
    reading->id.owner = g_strdup(driver ? driver : app);
    reading->id.number = driver ? 0 : executor;
    return (is_file_name(reading->id.owner) && strlen(reading->id.owner) <= NAME_MAX) ||
           fail_with(error, "\"%s\" is not an id", reading->id.owner);
}

static bool understand(struct reading *reading, GError **error)
{
    struct evhttp_request *request = reading->request;
    if (!take_id(reading, error) ||
        !take_number(request, "offset", -INT64_MAX, INT64_MAX, &reading->offset, error) ||
        !take_number(request, "byteLength", 0, INT64_MAX, &reading->length, error))
        return false;
    reading->length =
        MIN(reading->length, reading->form == LOG_AS_TEXT ? LONGEST_LENGTH : LONGEST_PAGE_LENGTH);
    reading->log = http_parameter(request, "logType");
    return g_strcmp0(reading->log, "stdout") == 0 || g_strcmp0(reading->log, "stderr") == 0 ||
           fail_with(error, "logType must be stdout or stderr");
}

/* ---- The reply ---- */

static void reply_with_text(const struct reading *reading, int status, int64_t from, int64_t to,
                            int64_t total, const char *text, size_t size)
{
    evbuffer_add_printf(evhttp_request_get_output_buffer(reading->request),
                        "==== Bytes %" PRId64 "-%" PRId64 " of %" PRId64 " of %s ====\n", from, to,
                        total, reading->path ? reading->path : "no log");
    http_reply(reading->request, status, "text/plain;charset=utf-8", text, size);
}

/* The text has the shape of Spark's refusals, which come with the status 200. */
static void refuse(struct reading *reading, int status, const char *reason)
{
    g_autoptr(GString) text = NULL;
    if (reading->form == LOG_AS_TEXT) {
        text = g_string_new(NULL);
        g_string_printf(text, "Error: %s\n", reason);
        reply_with_text(reading, status, 0, 0, 0, text->str, text->len);
    } else {
        text = html_begin("No log");
        html_add(text, "<main><h1>No log</h1><p>Error: %s<p><a href='../'>Worker</a></main>\n",
                 reason);
        html_reply(reading->request, status, text);
    }
    reading_free(reading);
}

static void add_move(GString *page, const char *label, const char *query, int64_t offset,
                     bool possible)
{
    if (possible)
        html_add(page, "<a href='?%s&amp;offset=%" PRId64 "'>%s</a>", query, offset, label);
    else
        html_add(page, "<span>%s</span>", label);
}

static void add_navigation(GString *page, const struct reading *reading,
                           const struct disk_reply *range)
{
    int64_t to = range->from + range->size;
    g_autofree char *process = process_query(&reading->id);
    html_add(page, "<nav><a href='../'>Worker</a>");
    for (const char *const *log = (const char *[]){"stdout", "stderr", NULL}; *log; log++) {
        if (g_str_equal(*log, reading->log))
            html_add(page, "<b>%s</b>", *log);
        else
            html_add(page, "<a href='?%s&amp;logType=%s'>%s</a>", process, *log, *log);
    }
    html_add(page,
             "<span class=gap></span><span>Bytes %" PRId64 "-%" PRId64 " of %" PRId64 "</span>",
             range->from, to, range->total);

    g_autofree char *query = g_strdup_printf("%s&logType=%s&byteLength=%" PRId64, process,
                                             reading->log, reading->length);
    bool has_older = range->from > range->oldest;
    add_move(page, "Oldest", query, range->oldest, has_older);
    add_move(page, "Older", query, MAX(range->from - reading->length, 0), has_older);
    add_move(page, "Newer", query, to, to < range->total);
    html_add(page,
             "<a href='?%s'>Newest</a><a href='../log?%s&amp;offset=%" PRId64 "'>Text</a></nav>\n",
             query, query, range->from);
}

static void reply_with_page(const struct reading *reading, const struct disk_reply *range,
                            const char *bytes)
{
    g_autofree char *name = process_name(&reading->id);
    g_autofree char *title = g_strdup_printf("%s of %s", reading->log, name);
    g_autoptr(GString) page = html_begin(title);
    html_add(page, "<main class=log><h1>%s</h1>", title);
    add_navigation(page, reading, range);
    g_autofree char *text = g_utf8_make_valid(bytes, range->size);
    html_add(page, "<div class=text tabindex=0><pre>\n%s</pre></div></main>\n", text);
    html_reply(reading->request, HTTP_OK, page);
}

static void on_log_read(void *context, const struct disk_reply *range, const char *bytes)
{
    struct reading *reading = context;
    if (!range) {
        refuse(reading, HTTP_SERVUNAVAIL,
               "the log could not be read: its disk does not answer, or the worker is stopping");
        return;
    }
    if (!range->found) {
        refuse(reading, HTTP_NOTFOUND,
               "this worker has no such log: it has not started here, or it has been cleaned up");
        return;
    }
    if (reading->form == LOG_AS_TEXT)
        reply_with_text(reading, HTTP_OK, range->from, range->from + range->size, range->total,
                        bytes, range->size);
    else
        reply_with_page(reading, range, bytes);
    reading_free(reading);
}

void logs_serve(struct disk_reader *reader, const char *work_dir, struct evhttp_request *request,
                enum log_form form)
{
    struct reading *reading = g_new(struct reading, 1);
    *reading = (struct reading){
        .request = request,
        .form = form,
        .offset = EXCERPT_TAIL,
        .length = USUAL_LENGTH,
    };
    g_autoptr(GError) error = NULL;
    if (!understand(reading, &error)) {
        refuse(reading, HTTP_BADREQUEST, error->message);
        return;
    }

    g_autofree char *folder = process_name(&reading->id);
    reading->path = g_build_filename(work_dir, folder, reading->log, NULL);
    struct disk_request range = {.offset = reading->offset, .length = reading->length};
    g_strlcpy(range.folder, folder, sizeof range.folder);
    g_strlcpy(range.log, reading->log, sizeof range.log);
    disk_reader_ask(reader, &range, READ_TIMEOUT_MS, on_log_read, reading);
}

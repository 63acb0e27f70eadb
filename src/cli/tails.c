#include "cli/tails.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/agenda.h"
#include "cli/command.h"
#include "cli/log_page.h"
#include "cli/web_client.h"
#include "runner/names.h"

enum {
    FIRST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 500,
    /* For a worker that does not answer, or has yet to make the log. */
    PATIENCE_MS = 1000,
};

static const struct stream {
    const char *name;
    int fd;
} streams[] = {{"stderr", STDERR_FILENO}, {"stdout", STDOUT_FILENO}};

struct tails {
    struct loop *loop;
    struct web_client *web;
    struct outlet *outlet;
    struct transcript_style style;
    GHashTable *sources; /* by name and site */
    unsigned open_logs;
    bool failed;
    /* For each stream, the log that is in the middle of a long line there, or NULL. */
    const struct log *owners[G_N_ELEMENTS(streams)];
};

struct log {
    struct source *source;
    const struct stream *stream;
    struct transcript *transcript;
    struct event *timer; /* pending while the log is open and no page is on its way */
    bool open;
    bool final;       /* the latest page was asked for after the finish */
    int64_t offset;   /* of the next page */
    int64_t page_end; /* where to cut that page, while looking back for the last lines; else 0 */
    int64_t end;      /* NEVER until a final page has told it */
    unsigned idle;    /* polls in a row that brought nothing */
    int64_t since_ms; /* of the first request that has had no good answer; else NEVER */
};

/* A process, on one worker. */
struct source {
    struct tails *tails;
    Fs__ProcessId *id;
    char *name;
    char *site;
    struct log logs[G_N_ELEMENTS(streams)];
    bool finished;
    bool followed_lately;
    bool complained;
    char *farewell;
};

/* ---- One log ---- */

static bool stream_is_free_for(const struct log *log)
{
    const struct log *owner = log->source->tails->owners[log->stream - streams];
    return !owner || owner == log;
}

static void show(struct log *log, GBytes *bytes)
{
    struct tails *tails = log->source->tails;
    tails->owners[log->stream - streams] = transcript_is_mid_line(log->transcript) ? log : NULL;
    outlet_write(tails->outlet, tails->style.json ? STDOUT_FILENO : log->stream->fd, bytes);
}

static void bid_farewell(struct source *source)
{
    if (source->logs[0].open || source->logs[1].open || !source->farewell)
        return;
    outlet_note(source->tails->outlet, "%s", source->farewell);
    g_clear_pointer(&source->farewell, g_free);
}

static void close_log(struct log *log)
{
    show(log, transcript_end(log->transcript));
    log->open = false;
    log->source->tails->open_logs--;
    bid_farewell(log->source);
}

static void poll_later(struct log *log)
{
    alarm_in(log->timer, backoff_ms(log->idle++, FIRST_PAUSE_MS, LONGEST_PAUSE_MS));
}

static void on_failure(struct log *log, const char *problem, bool may_be_early)
{
    struct source *source = log->source;
    bool is_lasting = clock_now().steady_ms - log->since_ms >= PATIENCE_MS;
    if (is_lasting && (source->finished || !may_be_early) && !source->complained) {
        source->complained = true;
        outlet_note(source->tails->outlet, "cannot read the logs of %s from %s: %s", source->name,
                    source->site, problem);
    }
    if (is_lasting && log->final) {
        source->tails->failed = true;
        close_log(log);
    } else {
        poll_later(log);
    }
}

/* Returns true if the lines that were asked for start before @page, and asks for the one before. */
static bool look_further_back(struct log *log, struct log_page *page)
{
    bool is_oldest = page->from == 0 || (log->page_end > 0 && page->from > log->offset);
    if (log->page_end > 0) {
        int64_t to = CLAMP(log->page_end, page->from, page->to);
        page->size -= MIN(page->size, (size_t)(page->to - to));
        page->to = to;
        log->offset = page->from;
    }
    log->page_end = 0;
    if (is_oldest || !transcript_wants_earlier(log->transcript, page->bytes, page->size))
        return false;
    log->page_end = page->from + 1;
    log->offset = MAX(log->page_end - LOG_PAGE_SIZE, 0);
    alarm_in(log->timer, 0);
    return true;
}

static void on_log_page(struct log *log, struct log_page *page)
{
    if (look_further_back(log, page))
        return;
    const struct source *source = log->source;
    if (log->offset != LOG_TAIL && page->from > log->offset)
        outlet_note(source->tails->outlet,
                    "%" PRId64 " bytes of the %s of %s have been rolled away",
                    page->from - log->offset, log->stream->name, source->name);
    show(log, transcript_add(log->transcript, page->bytes, page->size));
    log->offset = page->to;
    log->since_ms = NEVER;
    bool is_empty = page->to <= page->from;
    if (!is_empty)
        log->idle = 0;
    if (log->final)
        log->end = is_empty ? page->to : MIN(log->end, page->total);

    if (log->offset >= log->end)
        close_log(log);
    else if (source->finished || (!is_empty && page->to < page->total))
        alarm_in(log->timer, 0);
    else
        poll_later(log);
}

static void on_page(void *data, const char *body, size_t size, const char *problem)
{
    struct log *log = data;
    if (!stream_is_free_for(log)) { /* the page is fetched again when it is */
        log->since_ms = NEVER;
        poll_later(log);
        return;
    }
    g_autoptr(GError) error = NULL;
    struct log_page page;
    if (problem)
        on_failure(log, problem, false);
    else if (log_page_read(&page, body, size, &error))
        on_log_page(log, &page);
    else
        on_failure(log, error->message, true);
}

static void fetch(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct log *log = data;
    const struct source *source = log->source;
    if (!outlet_is_empty(source->tails->outlet) || !stream_is_free_for(log)) {
        poll_later(log);
        return;
    }
    log->final = source->finished;
    log->since_ms = MIN(log->since_ms, clock_now().steady_ms);
    g_autofree char *path = log_page_path(source->id, log->stream->name, log->offset);
    web_client_get(source->tails->web, source->site, path, on_page, log);
}

/* Has the log read again soon, as its source now stands. */
static void rouse(struct log *log)
{
    if (!log->open || evtimer_pending(log->timer, NULL))
        alarm_in(log->timer, 0);
    log->source->tails->open_logs += !log->open;
    log->open = true;
    log->final = false;
    log->end = NEVER;
    log->idle = 0;
}

/* ---- Processes ---- */

static void source_free(void *data)
{
    struct source *source = data;
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        event_free(source->logs[i].timer);
        transcript_free(source->logs[i].transcript);
    }
    pb_free(source->id);
    g_free(source->name);
    g_free(source->site);
    g_free(source->farewell);
    g_free(source);
}

static struct source *source_new(struct tails *tails, const Fs__ProcessId *id, const char *site)
{
    struct source *source = g_new(struct source, 1);
    *source = (struct source){tails, pb_copy(id), process_name(id), .site = g_strdup(site)};
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        struct log *log = &source->logs[i];
        *log = (struct log){
            .source = source,
            .stream = &streams[i],
            .transcript = transcript_new(&tails->style, source->id, streams[i].name),
            .timer = evtimer_new(loop_base(tails->loop), fetch, log),
            .offset = tails->style.last_lines == ALL_LINES ? 0 : LOG_TAIL,
            .since_ms = NEVER,
        };
        rouse(log);
    }
    return source;
}

static struct source *source_of(struct tails *tails, const Fs__ProcessId *id, const char *site)
{
    g_autofree char *name = process_name(id);
    g_autofree char *key = g_strconcat(name, " ", site, NULL);
    struct source *source = g_hash_table_lookup(tails->sources, key);
    if (!source) {
        source = source_new(tails, id, site);
        g_hash_table_insert(tails->sources, g_steal_pointer(&key), source);
    }
    return source;
}

static void set_finished(struct source *source, bool finished)
{
    if (source->finished == finished)
        return;
    source->finished = finished;
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        rouse(&source->logs[i]);
}

void tails_follow(struct tails *tails, const Fs__ProcessId *id, const char *site)
{
    struct source *source = source_of(tails, id, site);
    source->followed_lately = true;
    set_finished(source, false);
}

void tails_finish(struct tails *tails, const Fs__ProcessId *id, const char *site,
                  const char *farewell)
{
    struct source *source = source_of(tails, id, site);
    set_finished(source, true);
    if (farewell) {
        g_free(source->farewell);
        source->farewell = g_strdup(farewell);
        bid_farewell(source);
    }
}

static void sweep(void *key G_GNUC_UNUSED, void *value, void *unused G_GNUC_UNUSED)
{
    struct source *source = value;
    if (!source->followed_lately)
        set_finished(source, true);
    source->followed_lately = false;
}

void tails_sweep(struct tails *tails)
{
    g_hash_table_foreach(tails->sources, sweep, NULL);
}

static void finish(void *key G_GNUC_UNUSED, void *source, void *unused G_GNUC_UNUSED)
{
    set_finished(source, true);
}

void tails_finish_all(struct tails *tails)
{
    g_hash_table_foreach(tails->sources, finish, NULL);
}

/* ---- All of them ---- */

struct tails *tails_new(const struct firesteel *client, struct outlet *outlet,
                        struct transcript_style style)
{
    struct tails *tails = g_new(struct tails, 1);
    *tails = (struct tails){
        .loop = client->loop,
        .web = web_client_new(client),
        .outlet = outlet,
        .style = style,
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_free),
    };
    return tails;
}

void tails_free(struct tails *tails)
{
    web_client_free(tails->web);
    g_hash_table_unref(tails->sources);
    g_free(tails);
}

bool tails_are_done(struct firesteel *client G_GNUC_UNUSED, void *data)
{
    const struct tails *tails = data;
    return outlet_status(tails->outlet, NULL) != STATUS_OK ||
           (tails->open_logs == 0 && outlet_is_empty(tails->outlet));
}

bool tails_have_failed(const struct tails *tails)
{
    return tails->failed;
}

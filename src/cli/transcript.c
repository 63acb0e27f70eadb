#include "cli/transcript.h"

#include "cli/documents.h"

enum {
    LONGEST_HELD = 1 << 20
};

struct transcript {
    const struct transcript_style *style;
    const Fs__ProcessId *id;
    const char *stream;
    int32_t last_lines; /* of the next piece; ALL_LINES once one has come */
    GString *held;      /* the start of a line whose end has not come */
    bool mid_line;      /* part of the current line has been released */
};

struct transcript *transcript_new(const struct transcript_style *style, const Fs__ProcessId *id,
                                  const char *stream)
{
    struct transcript *transcript = g_new(struct transcript, 1);
    *transcript =
        (struct transcript){style, id, stream, style->last_lines, .held = g_string_new(NULL)};
    return transcript;
}

void transcript_free(struct transcript *transcript)
{
    g_string_free(transcript->held, TRUE);
    g_free(transcript);
}

static void keep_last_lines(GString *log, int32_t lines)
{
    size_t start = log->len;
    for (; lines > 0 && start > 0; lines--) {
        const char *newline = memrchr(log->str, '\n', start - 1);
        start = newline ? (size_t)(newline + 1 - log->str) : 0;
    }
    g_string_erase(log, 0, (gssize)start);
}

/* @ends is false for the start or the middle of a line that is too long to hold. */
static void append_line(GString *shown, struct transcript *transcript, const char *line,
                        size_t length, bool ends)
{
    if (transcript->style->json) {
        g_autoptr(json_t) document =
            line_document(transcript->id, transcript->stream, line, length);
        g_autofree char *text = json_text(document, false);
        g_string_append(shown, text);
        return;
    }
    if (transcript->style->labelled && !transcript->id->driver && !transcript->mid_line)
        g_string_append_printf(shown, "[%u] ", transcript->id->number);
    g_string_append_len(shown, line, (gssize)length);
    if (ends)
        g_string_append_c(shown, '\n');
    transcript->mid_line = !ends;
}

static GBytes *release(struct transcript *transcript, bool all)
{
    const struct transcript_style *style = transcript->style;
    GString *held = transcript->held;
    if (!style->json && !style->labelled && !style->whole_lines) {
        transcript->held = g_string_new(NULL);
        return g_string_free_to_bytes(held);
    }
    GString *shown = g_string_new(NULL);
    size_t start = 0;
    for (const char *end; (end = memchr(held->str + start, '\n', held->len - start));) {
        append_line(shown, transcript, held->str + start, end - held->str - start, true);
        start = end + 1 - held->str;
    }
    g_string_erase(held, 0, (gssize)start);
    if (transcript->mid_line || held->len > (all ? 0 : LONGEST_HELD)) {
        append_line(shown, transcript, held->str, held->len, all);
        g_string_truncate(held, 0);
    }
    return g_string_free_to_bytes(shown);
}

bool transcript_wants_earlier(struct transcript *transcript, const char *bytes, size_t size)
{
    int32_t line_starts = 0;
    for (size_t i = 0; i + 1 < size && line_starts < transcript->last_lines; i++)
        line_starts += bytes[i] == '\n';
    if (line_starts >= transcript->last_lines)
        return false;
    transcript->last_lines -= line_starts;
    return true;
}

GBytes *transcript_add(struct transcript *transcript, const char *bytes, size_t size)
{
    g_string_append_len(transcript->held, bytes, (gssize)size);
    if (transcript->last_lines != ALL_LINES)
        keep_last_lines(transcript->held, transcript->last_lines);
    transcript->last_lines = ALL_LINES;
    return release(transcript, false);
}

GBytes *transcript_end(struct transcript *transcript)
{
    return release(transcript, true);
}

bool transcript_is_mid_line(const struct transcript *transcript)
{
    return transcript->mid_line;
}

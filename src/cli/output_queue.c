#include "cli/output_queue.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/terminal.h"

struct piece {
    int fd;
    GBytes *bytes;
    size_t written;
};

struct output_queue {
    struct loop *loop;
    GQueue pieces;
    struct event *writable; /* set while we wait for a descriptor to become writable */
    bool mid_line;          /* stderr or the terminal has an unfinished line */
    int failure;
};

struct output_queue *output_queue_new(struct loop *loop)
{
    struct output_queue *output = g_new0(struct output_queue, 1);
    output->loop = loop;
    return output;
}

static void piece_free(void *data)
{
    struct piece *piece = data;
    g_bytes_unref(piece->bytes);
    g_free(piece);
}

void output_queue_free(struct output_queue *output)
{
    g_clear_pointer(&output->writable, event_free);
    g_queue_clear_full(&output->pieces, piece_free);
    g_free(output);
}

/* Returns false if the rest must wait. We do not set O_NONBLOCK, because it would affect every
 * process that shares the descriptor. A pipe that polls as writable takes PIPE_BUF bytes without
 * blocking, so we write that much at a time. */
static bool write_piece(struct output_queue *output, struct piece *piece)
{
    size_t size;
    const char *data = g_bytes_get_data(piece->bytes, &size);
    while (piece->written < size && output->failure == 0) {
        if (poll(&(struct pollfd){.fd = piece->fd, .events = POLLOUT}, 1, 0) == 0)
            return false;
        ssize_t count =
            write(piece->fd, data + piece->written, MIN(size - piece->written, PIPE_BUF));
        if (count >= 0)
            piece->written += count;
        else if (errno != EINTR && errno != EAGAIN)
            output->failure = errno;
    }
    return true;
}

static void flush(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct output_queue *output = data;
    g_clear_pointer(&output->writable, event_free);
    struct piece *piece;
    while ((piece = g_queue_peek_head(&output->pieces)) && write_piece(output, piece))
        piece_free(g_queue_pop_head(&output->pieces));
    if (piece) {
        output->writable = event_new(loop_base(output->loop), piece->fd, EV_WRITE, flush, output);
        event_add(output->writable, NULL);
    }
}

void output_queue_write(struct output_queue *output, int fd, GBytes *bytes)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size > 0 && (fd == STDERR_FILENO || isatty(fd)))
        output->mid_line = data[size - 1] != '\n';
    struct piece *piece = g_new(struct piece, 1);
    *piece = (struct piece){fd, bytes, 0};
    g_queue_push_tail(&output->pieces, piece);
    flush(fd, 0, output);
}

void output_queue_note(struct output_queue *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = note_line(text);
    GString *note = g_string_new(output->mid_line ? "\n" : "");
    append_coloured(note, screen_of(STDERR_FILENO), COLOUR_FAINT, g_strchomp(line));
    output_queue_write(output, STDERR_FILENO,
                       g_string_free_to_bytes(g_string_append_c(note, '\n')));
}

bool output_queue_is_empty(const struct output_queue *output)
{
    return output->pieces.length == 0;
}

int output_queue_status(const struct output_queue *output, GError **error)
{
    if (output->failure == 0)
        return STATUS_OK;
    if (output->failure == EPIPE)
        return STATUS_SIGNAL + SIGPIPE;
    fail_with(error, "the output could not be written: %s", g_strerror(output->failure));
    return STATUS_FAILED;
}

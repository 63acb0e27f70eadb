#include "runner/disk_reader_child.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/collections.h"
#include "runner/log_range.h"

struct log_read {
    uint64_t id;
    struct log_range *range;
};

static void send_reply(struct disk_reply reply, const char *bytes)
{
    /* After a short write the worker could not parse later replies. Exit, and it starts a new
     * child. */
    if (send(STDIN_FILENO, &reply, sizeof reply, 0) != sizeof reply ||
        send(STDIN_FILENO, bytes, reply.size, 0) != reply.size)
        _exit(EXIT_FAILURE);
}

static void start_request(const char *work_dir, const struct disk_request *request, GQueue *reads)
{
    if (!*request->log) {
        struct statvfs disk = {0};
        bool found = statvfs(work_dir, &disk) == 0;
        send_reply((struct disk_reply){.id = request->id,
                                       .found = found,
                                       .free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize)},
                   "");
        return;
    }
    struct log_read read = {request->id, log_range_open(work_dir, request->folder, request->log,
                                                        request->offset, request->length)};
    if (read.range)
        g_queue_push_tail(reads, g_memdup2(&read, sizeof read));
    else
        send_reply((struct disk_reply){.id = request->id}, "");
}

/* The reads take turns, so that one deep in a compressed part does not hold up the others. */
static void step_reads(GQueue *reads)
{
    FOR_EACH (struct log_read, read, reads) {
        struct log_range *range = read->range;
        if (log_range_step(range))
            continue;
        send_reply((struct disk_reply){.id = read->id,
                                       .found = true,
                                       .oldest = range->oldest,
                                       .total = range->total,
                                       .from = range->from,
                                       .size = (int64_t)range->bytes->len},
                   range->bytes->str);
        log_range_free(range);
        g_queue_remove(reads, read);
        g_free(read);
    }
}

static bool request_is_waiting(void)
{
    return recv(STDIN_FILENO, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

int disk_reader_main(const char *work_dir)
{
    GQueue reads = G_QUEUE_INIT;
    for (;;) {
        struct disk_request request;
        if (reads.length > 0 && !request_is_waiting())
            step_reads(&reads);
        else if (recv(STDIN_FILENO, &request, sizeof request, MSG_WAITALL) == sizeof request)
            start_request(work_dir, &request, &reads);
        else
            return EXIT_SUCCESS;
    }
}

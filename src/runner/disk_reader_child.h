/* disk_reader_child.h - the process behind disk_reader.h, and the messages on its socket. Both ends
 * run the same executable, so the structs are sent as raw bytes. */
#pragma once

#include <limits.h>
#include <stdint.h>

#define DISK_READER_LABEL "--read-disk"

struct disk_request {
    uint64_t id;
    char log[sizeof "stdout"]; /* empty to ask for the free space */
    char folder[2 * NAME_MAX]; /* this and the rest are the arguments of log_range_open() */
    int64_t offset;
    int64_t length;
};

struct disk_reply {
    uint64_t id;
    int64_t found; /* 0 if there is no such log, or no work folder */
    int64_t free_bytes;
    int64_t oldest; /* these three are as in struct log_range */
    int64_t total;
    int64_t from;
    int64_t size; /* of the log's bytes, which follow */
};

/* The main function of `firesteel shepherd DISK_READER_LABEL WORK_DIR`. Its stdin is the socket. */
int disk_reader_main(const char *work_dir);

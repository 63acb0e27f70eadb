/* samples.h - Spark's records, as stock masters left them in ZooKeeper.
 *
 * Each cluster has a worker with 4 cores and two GPUs, and one with 1 core. Its three drivers are,
 * in order: a supervised one with a GPU, whose app uses dynamic allocation; one that finished after
 * the master had stopped; and a queued one. The first two came over REST. */
#pragma once

#include "tests/unit/unit.h"

typedef void sample_fn(void *context, const char *name, GBytes *value);

static inline GBytes *read_sample(const char *path)
{
    char *bytes;
    size_t size;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

/* Visits those whose names start with @prefix. */
static inline void for_each_sample(const char *version, const char *prefix, sample_fn *visit,
                                   void *context)
{
    g_autofree char *folder = g_build_filename(SAMPLES, "master_status", version, NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    assert_non_null(dir);
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(GBytes) value = read_sample(path);
        if (g_str_has_prefix(name, prefix))
            visit(context, name, value);
    }
}

#include "runner/log_parts.h"

#include <inttypes.h>
#include <string.h>

#include "base/collections.h"

enum {
    NAME = 1,
    FROM,
    TO,
    SUFFIX
};

static int64_t fetch_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return g_ascii_strtoll(digits, NULL, 10);
}

static struct log_part *part_new(const GMatchInfo *match)
{
    g_autofree char *name = g_match_info_fetch(match, NAME);
    size_t size = strlen(name) + 1;
    struct log_part *part = g_malloc(sizeof *part + size);
    part->from = fetch_number(match, FROM);
    part->to = fetch_number(match, TO);
    part->compressed = g_match_info_get_match_count(match) > SUFFIX;
    memcpy(part->name, name, size);
    return part;
}

static int compare_parts(const void *a, const void *b)
{
    const struct log_part *left = *(struct log_part *const *)a;
    const struct log_part *right = *(struct log_part *const *)b;
    return left->from != right->from ? COMPARE(left->from, right->from)
                                     : COMPARE(left->compressed, right->compressed);
}

GPtrArray *log_parts_list(int folder_fd, const char *log)
{
    g_autofree char *pattern =
        g_strdup_printf("^(%s--[-0-9]+--([0-9]{1,18})-([0-9]{1,18}))(\\.gz)?$", log);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder_fd);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(regex, name, 0, &match))
            g_ptr_array_add(parts, part_new(match));
    }
    /* While gzip works on a part, it exists twice. Keep the plain file, which is complete. */
    g_ptr_array_sort(parts, compare_parts);
    for (unsigned i = parts->len; i-- > 1;) {
        const struct log_part *part = parts->pdata[i];
        const struct log_part *before = parts->pdata[i - 1];
        if (part->from == before->from)
            g_ptr_array_remove_index(parts, i);
    }
    return parts;
}

int64_t log_parts_end(const GPtrArray *parts)
{
    return parts->len ? ((const struct log_part *)parts->pdata[parts->len - 1])->to : 0;
}

char *log_part_name(const char *log, int64_t from, int64_t to)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y-%m-%d--%H-%M-%S");
    return g_strdup_printf("%s--%s--%" PRId64 "-%" PRId64, log, stamp, from, to);
}

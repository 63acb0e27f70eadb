#include "takeover/worker_page.h"

#include "base/error.h"

/* A driver's row begins with its id, its main class and its state. */
#define DRIVER_ROW                                                                               \
    "<tr>\\s*<td>([^<]+)</td>\\s*<td>[^<]*</td>\\s*<td>(RUNNING|FINISHED|FAILED|KILLED|ERROR)</" \
    "td>"

static Fs__DriverState state_named(const char *name)
{
    g_autofree char *constant = g_strconcat("DRIVER_", name, NULL);
    return protobuf_c_enum_descriptor_get_value_by_name(&fs__driver_state__descriptor, constant)
        ->value;
}

bool worker_page_read(const char *worker_id, const char *page, size_t size,
                      listed_driver_fn *listed, void *context, GError **error)
{
    g_autofree char *text = g_utf8_make_valid(size > 0 ? page : "", (gssize)size);
    g_autofree char *id_in_markup = g_strconcat(worker_id, "</", NULL);
    if (!strstr(text, id_in_markup) || !strstr(text, "</html>"))
        return fail_with(error, "it is not that worker's page");

    g_autoptr(GRegex) row = g_regex_new(DRIVER_ROW, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *id = g_match_info_fetch(match, 1);
        g_autofree char *state = g_match_info_fetch(match, 2);
        listed(context, id, state_named(state));
    }
    return true;
}

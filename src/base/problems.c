#include "base/problems.h"

#include "base/log.h"

#define PROBLEMS_ERROR g_quark_from_static_string("problems")

void problems_add(GError **problems, GError **error)
{
    g_autoptr(GError) added = g_steal_pointer(error);
    if (!added || !problems)
        return;
    g_autoptr(GError) earlier = g_steal_pointer(problems);
    g_autofree char *line = text_escape(added->message);
    g_set_error(problems, PROBLEMS_ERROR, 0, "%s%s%s", earlier ? earlier->message : "",
                earlier ? "\n" : "", line);
}

GStrv problems_list(const GError *problems)
{
    return g_strsplit(problems->message, "\n", problems->domain == PROBLEMS_ERROR ? -1 : 1);
}

#include "worker/pages/html.h"

static const char style[] =
    ":root { color-scheme: light dark; --page: #f7f6f4; --card: #fff; --text: #1f1d1b;"
    " --faint: #6b665f; --line: #e2dfda; --accent: #b8430b }"
    "@media (prefers-color-scheme: dark) { :root { --page: #161514; --card: #201e1c;"
    " --text: #ebe8e4; --faint: #a39d95; --line: #38342f; --accent: #ff9a5c } }"
    "body { margin: 0; background: var(--page); color: var(--text);"
    " font: 14px/1.5 system-ui, sans-serif }"
    "main { box-sizing: border-box; max-width: 90rem; margin: auto; padding: 1.25rem 1.5rem }"
    "main.log { height: 100vh; display: flex; flex-direction: column }"
    "h1 { font-size: 1.25rem; margin: 0; overflow-wrap: anywhere }"
    "h2 { font-size: 1rem; margin: 1.75rem 0 .5rem }"
    "a { color: var(--accent); text-decoration: none } a:hover { text-decoration: underline }"
    "nav { display: flex; flex-wrap: wrap; gap: .25rem 1rem; margin: .5rem 0 .75rem }"
    "nav span, th, dt, .faint { color: var(--faint) } nav .gap { flex: 1 }"
    "dl { display: flex; flex-wrap: wrap; gap: .75rem; margin: 1rem 0 0 }"
    "dl div, table, .text { background: var(--card); border: 1px solid var(--line);"
    " border-radius: 6px }"
    "dl div { padding: .6rem .9rem; min-width: 11rem } dd { margin: 0; font-size: 1.1rem }"
    "progress { display: block; width: 100%; accent-color: var(--accent) }"
    "table { width: 100%; border-spacing: 0; table-layout: fixed; overflow-wrap: anywhere }"
    "th { font-weight: 500; text-align: left } .id { width: 15rem } .short { width: 6.5rem }"
    "th, td { padding: .4rem .75rem } td { border-top: 1px solid var(--line) }"
    /* A reversed column starts scrolled to its end. */
    ".text { flex: 1; display: flex; flex-direction: column-reverse; overflow: auto }"
    "pre { flex: 1 0 auto; margin: 0; padding: .75rem 1rem; white-space: pre-wrap;"
    " overflow-wrap: anywhere; font: 12.5px/1.5 ui-monospace, monospace }";

GString *html_begin(const char *title)
{
    GString *page = g_string_new(NULL);
    html_add(page,
             "<!doctype html>\n<html lang=en><meta charset=utf-8>"
             "<meta name=viewport content='width=device-width'><title>%s</title>\n",
             title);
    g_string_append_printf(page, "<style>%s</style>\n", style);
    return page;
}

void html_reply(struct evhttp_request *request, int status, const GString *page)
{
    http_add_header(request, "Content-Security-Policy",
                    "default-src 'none'; style-src 'unsafe-inline'");
    http_reply(request, status, HTML_TYPE, page->str, page->len);
}

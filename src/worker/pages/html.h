/* html.h - the frame of the worker's pages. They have no script, and load nothing. */
#pragma once

#include "web/http.h"
#include "web/markup.h"

/* Starts a page, up to its body. */
GString *html_begin(const char *title);

void html_reply(struct evhttp_request *request, int status, const GString *page);

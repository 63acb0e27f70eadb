/* rest.h - Spark's REST submission protocol, under /v1/submissions. */
#pragma once

#include "master/pages/site.h"

/* Both answer every path. Their context is a struct master_site. */
extern const struct http_service rest_service;

/* Replaces rest_service on the master's RPC port when HTTPS is on. It refuses every plain HTTP
 * request, and gives the HTTPS URL of the REST port. */
extern const struct http_service rest_https_notice;

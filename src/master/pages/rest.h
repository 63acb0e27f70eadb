/* rest.h - Spark's REST submission protocol, under /v1/submissions. */
#pragma once

#include "master/pages/site.h"

/* Both answer every path. Their context is a struct master_site. */
extern const struct http_service rest_service;

/* Refuses all that comes in clear, and says where REST is. */
extern const struct http_service rest_https_notice;

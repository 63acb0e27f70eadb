/* rest_create.h - reads the body of Spark's CreateSubmissionRequest. No I/O. */
#pragma once

#include "proto/codec.h"
#include "web/http.h"

/* Where a driver will look for the leader. */
struct rest_masters {
    const Fs__MasterStateResponse *state; /* this master's, for its URL and the candidates */
    uint16_t rest_port;                   /* this master's, or 0 */
};

/* Returns an object, or NULL if @body is not JSON. */
json_t *rest_parse(const char *body, size_t size, GError **error);

/* The caller owns the result. An error names the field that is wrong. */
Fs__DriverDescription *rest_describe_driver(json_t *request, const struct rest_masters *masters,
                                            GError **error);

/* The names of the fields in @request that we do not know, as a new array, or NULL if none. */
json_t *rest_unknown_fields(json_t *request);

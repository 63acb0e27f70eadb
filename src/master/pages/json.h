/* json.h - a master's state in the shape of stock Spark's /json/. */
#pragma once

#include "master/pages/page_renderer.h"
#include "web/json_parts.h"

/* The page's argument names the one field to render, or is empty for all fields. */
extern const struct page_type master_json;

/* {FIELD: value}, as a new reference. A list is left empty, and an unknown field is "". */
json_t *master_json_field(const Fs__MasterStateResponse *state, const char *field);

/* Spark's /json/clusterutilization, as a new reference. */
json_t *master_json_utilization(const Fs__Totals *totals);

/* json.h - a master's state in the shape of stock Spark's /json/. */
#pragma once

#include "master/pages/page_renderer.h"
#include "web/json_parts.h"

/* Its argument is one field to render_part alone, or empty for all. */
extern const struct page_type master_json;

/* {FIELD: value}, as a new reference. A list is left empty, and an unknown field is "". */
json_t *master_json_field(const Fs__MasterStateResponse *state, const char *field);

/* Spark's /json/clusterutilization, as a new reference. */
json_t *master_json_utilization(const Fs__Totals *totals);

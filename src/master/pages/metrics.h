/* metrics.h - a master's own metrics, and the gauges that stock Spark has. */
#pragma once

#include "master/pages/page_renderer.h"
#include "master/pages/site.h"

/* /metrics, and the two forms of /metrics/applications. */
extern const struct page_type master_metrics;
extern const struct page_type app_gauges_json;
extern const struct page_type app_gauges_prometheus;

/* For spark_gauges_reply(). Returns a new reference. */
json_t *master_gauges(const Fs__Totals *totals);

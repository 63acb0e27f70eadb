/* metrics.h - writes metrics in Prometheus's text format, and Spark's gauges in the formats of
 * Spark's MetricsServlet (JSON) and PrometheusServlet. */
#pragma once

#include "web/http.h"

#define PROMETHEUS_TYPE "text/plain;version=0.0.4;charset=utf-8"

/* Durations in seconds, in buckets from 10 us to a minute. A zeroed histogram is empty. */
enum {
    HISTOGRAM_BUCKETS = 15
};
struct histogram {
    uint64_t at_most[HISTOGRAM_BUCKETS];
    uint64_t count;
    double sum;
};

void histogram_observe(struct histogram *histogram, double seconds);

/* Each appends a whole metric to @page. A counter's name ends in _total. */
void metrics_gauge(GString *page, const char *name, const char *help, double value);
void metrics_counter(GString *page, const char *name, const char *help, double value);
void metrics_histogram(GString *page, const char *name, const char *help,
                       const struct histogram *histogram);

/* A metric with labels is declared once, as a "gauge" or a "counter", and its samples follow:
 *     metrics_sample(page, "firesteel_app_cores", LABELS("app", id, "name", name), cores);
 * A label's value may be any UTF-8. */
void metrics_declare(GString *page, const char *name, const char *type, const char *help);
void metrics_sample(GString *page, const char *name, const char *const *labels, double value);
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

void metrics_reply(struct evhttp_request *request, const GString *page);

/* Appends @gauges, an object of integers and strings such as {"worker.coresUsed": 2}. Start with an
 * empty @page, call it any number of times, and then once with NULL to finish the page. */
void spark_gauges_append_json(GString *page, json_t *gauges);
void spark_gauges_append_prometheus(GString *page, json_t *gauges);

/* @form is the last part of the path: "json" or "prometheus". Any other gets 404. */
void spark_gauges_reply(struct evhttp_request *request, json_t *gauges, const char *form);

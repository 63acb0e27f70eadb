#include "web/metrics.h"

#include "web/json_parts.h"

static const double bounds[HISTOGRAM_BUCKETS] = {
    0.00001, 0.0001, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5, 60,
};

void histogram_observe(struct histogram *histogram, double seconds)
{
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
        histogram->at_most[i] += seconds <= bounds[i];
    histogram->count++;
    histogram->sum += seconds;
}

void metrics_declare(GString *page, const char *name, const char *type, const char *help)
{
    g_string_append_printf(page, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void append_label(GString *page, const char *name, const char *value)
{
    g_string_append_printf(page, "%s=\"", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            g_string_append_c(page, '\\');
        g_string_append_c(page, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(page, '"');
}

/* Integers up to 10^15 are printed exactly, and the decimal point does not depend on the locale. */
static const char *format_number(char text[G_ASCII_DTOSTR_BUF_SIZE], double value)
{
    return g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", value);
}

void metrics_sample(GString *page, const char *name, const char *const *labels, double value)
{
    g_string_append(page, name);
    for (size_t i = 0; labels && labels[i]; i += 2) {
        g_string_append_c(page, i == 0 ? '{' : ',');
        append_label(page, labels[i], labels[i + 1]);
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(page, "%s %s\n", labels ? "}" : "", format_number(text, value));
}

void metrics_gauge(GString *page, const char *name, const char *help, double value)
{
    metrics_declare(page, name, "gauge", help);
    metrics_sample(page, name, NULL, value);
}

void metrics_counter(GString *page, const char *name, const char *help, double value)
{
    metrics_declare(page, name, "counter", help);
    metrics_sample(page, name, NULL, value);
}

void metrics_histogram(GString *page, const char *name, const char *help,
                       const struct histogram *histogram)
{
    g_autofree char *bucket = g_strconcat(name, "_bucket", NULL);
    g_autofree char *sum = g_strconcat(name, "_sum", NULL);
    g_autofree char *count = g_strconcat(name, "_count", NULL);
    metrics_declare(page, name, "histogram", help);
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE];
        metrics_sample(page, bucket, LABELS("le", format_number(bound, bounds[i])),
                       (double)histogram->at_most[i]);
    }
    metrics_sample(page, bucket, LABELS("le", "+Inf"), (double)histogram->count);
    metrics_sample(page, sum, NULL, histogram->sum);
    metrics_sample(page, count, NULL, (double)histogram->count);
}

void metrics_reply(struct evhttp_request *request, const GString *page)
{
    http_reply(request, HTTP_OK, PROMETHEUS_TYPE, page->str, page->len);
}

/* ---- Spark's gauges ---- */

void spark_gauges_append_json(GString *page, json_t *gauges)
{
    /* The version is that of Dropwizard's format. */
    if (page->len == 0)
        g_string_append(page, "{\"version\":\"4.0.0\",\"gauges\":{");
    const char *name;
    json_t *value;
    json_object_foreach (gauges, name, value) {
        g_autoptr(json_t) gauge = json_pack("{s{sO}}", name, "value", value);
        g_autofree char *text = json_dumps(gauge, JSON_COMPACT | JSON_EMBED);
        g_string_append_printf(page, "%s%s", page->str[page->len - 1] == '{' ? "" : ",", text);
    }
    if (!gauges)
        g_string_append(page, "},\"counters\":{},\"histograms\":{},\"meters\":{},\"timers\":{}}");
}

static char *prometheus_name(const char *gauge)
{
    GString *name = g_string_new("metrics_");
    for (; *gauge; gauge = g_utf8_next_char(gauge))
        g_string_append_c(name, g_ascii_isalnum(*gauge) ? *gauge : '_');
    return g_string_free(name, FALSE);
}

void spark_gauges_append_prometheus(GString *page, json_t *gauges)
{
    const char *gauge;
    json_t *value;
    json_object_foreach (gauges, gauge, value) {
        if (!json_is_integer(value))
            continue;
        g_autofree char *name = prometheus_name(gauge);
        long long number = json_integer_value(value);
        g_string_append_printf(page, "%s_Number{type=\"gauges\"} %lld\n", name, number);
        g_string_append_printf(page, "%s_Value{type=\"gauges\"} %lld\n", name, number);
    }
}

void spark_gauges_reply(struct evhttp_request *request, json_t *gauges, const char *form)
{
    bool json = g_str_equal(form, "json");
    if (!json && !g_str_equal(form, "prometheus")) {
        http_reply_not_found(request);
        return;
    }
    g_autoptr(GString) page = g_string_new(NULL);
    void (*append)(GString *, json_t *) =
        json ? spark_gauges_append_json : spark_gauges_append_prometheus;
    append(page, gauges);
    append(page, NULL);
    http_reply(request, HTTP_OK, json ? SPARK_JSON_TYPE : PROMETHEUS_TYPE, page->str, page->len);
}

#include "master/pages/rest_create.h"

#include "base/address.h"
#include "base/collections.h"
#include "base/error.h"
#include "base/text_file.h"
#include "proto/releases.h"
#include "submission/submission.h"

#define CREATE_ACTION "CreateSubmissionRequest"

json_t *rest_parse(const char *body, size_t size, GError **error)
{
    size_t start = byte_order_mark_size(body, size);
    json_error_t fault;
    g_autoptr(json_t) request = json_loadb(body + start, size - start, 0, &fault);
    if (json_is_object(request))
        return g_steal_pointer(&request);
    g_autofree char *why = g_utf8_make_valid(fault.text, -1);
    if (request)
        fail_with(error, "the body must be a JSON object");
    else if (json_error_code(&fault) == json_error_null_character)
        fail_with(error, "line %d, column %d: a string cannot contain \\u0000", fault.line,
                  fault.column);
    else
        fail_with(error, "the body is not JSON in UTF-8: line %d, column %d: %s", fault.line,
                  fault.column, why);
    return NULL;
}

json_t *rest_unknown_fields(json_t *request)
{
    static const char *const known[] = {
        "action",
        "appArgs",
        "appResource",
        "clientSparkVersion",
        "environmentVariables",
        "mainClass",
        "message",
        "sparkProperties",
        NULL,
    };
    g_autoptr(json_t) unknown = json_array();
    const char *name;
    json_t *value;
    json_object_foreach (request, name, value) {
        if (!g_strv_contains(known, name))
            json_array_append_new(unknown, json_string(name));
    }
    return json_array_size(unknown) > 0 ? g_steal_pointer(&unknown) : NULL;
}

/* ---- Fields ---- */

/* A field that is null counts as absent. */
static json_t *field(const json_t *request, const char *name)
{
    json_t *value = json_object_get(request, name);
    return json_is_null(value) ? NULL : value;
}

static void trim(json_t *text)
{
    g_autofree char *copy = g_strdup(json_string_value(text));
    if (copy)
        json_string_set(text, g_strstrip(copy));
}

static bool check_fields(const json_t *request, GError **error)
{
    const char *resource = json_string_value(field(request, "appResource"));
    const struct {
        const char *name;
        const char *type_name;
        json_type type;
        bool needed;
    } fields[] = {
        {"action", "a string", JSON_STRING, true},
        {"clientSparkVersion", "a string", JSON_STRING, true},
        {"appResource", "a string", JSON_STRING, true},
        {"mainClass", "a string", JSON_STRING, !resource_is_python(resource)},
        {"sparkProperties", "an object", JSON_OBJECT, true},
        {"environmentVariables", "an object", JSON_OBJECT, false},
        {"appArgs", "an array", JSON_ARRAY, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const json_t *value = field(request, fields[i].name);
        if (!value && fields[i].needed)
            return fail_with(error, "%s is missing", fields[i].name);
        if (value && json_typeof(value) != fields[i].type)
            return fail_with(error, "%s must be %s", fields[i].name, fields[i].type_name);
    }
    return g_str_equal(json_string_value(field(request, "action")), CREATE_ACTION) ||
           fail_with(error, "action must be " CREATE_ACTION);
}

/* Spark takes numbers and booleans where strings belong. NULL for anything else. */
static char *as_text(const json_t *value)
{
    if (json_is_number(value) || json_is_boolean(value))
        return json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    return g_strdup(json_string_value(value));
}

static bool read_map(const json_t *request, const char *name, GHashTable *map, GError **error)
{
    const char *key;
    json_t *value;
    json_object_foreach (field(request, name), key, value) {
        char *text = as_text(value);
        if (!text)
            return fail_with(error, "%s in %s must be a string", key, name);
        g_hash_table_insert(map, (char *)key, text);
    }
    return true;
}

static bool read_arguments(const json_t *request, GPtrArray *arguments, GError **error)
{
    const json_t *values = field(request, "appArgs");
    for (size_t i = 0; i < json_array_size(values); i++) {
        char *text = as_text(json_array_get(values, i));
        if (!text)
            return fail_with(error, "item %zu of appArgs must be a string", i + 1);
        g_ptr_array_add(arguments, text);
    }
    return true;
}

/* ---- The driver's master URL ---- */

static bool has_address(const GPtrArray *addresses, const char *host, uint16_t port)
{
    FOR_EACH_VALUE (struct address, address, addresses) {
        if ((!host || g_str_equal(address->host, host)) && (!port || address->port == port))
            return true;
    }
    return false;
}

static void append_master(GString *url, const char *address)
{
    g_string_append_printf(url, "%s%s", url->len > 0 ? "," : "spark://", address);
}

/* Adds the masters that the submitter listed in spark.master but that are not candidates in the
 * election. They are down now, but one may lead when the driver next starts. If the submitter
 * listed REST ports, we assume that such a master has the same RPC port as this one. */
static void append_absent_masters(GString *url, const char *submitted,
                                  const struct rest_masters *masters)
{
    g_autoptr(GPtrArray) named = address_parse_masters(submitted, NULL);
    g_autoptr(GPtrArray) present = address_parse_masters(url->str, NULL);
    g_autoptr(GPtrArray) us = address_parse_masters(masters->state->url, NULL);
    if (!named || !present || !us || named->len <= present->len)
        return;
    bool by_rest_ports = masters->rest_port && has_address(named, NULL, masters->rest_port);
    uint16_t our_port = ((const struct address *)us->pdata[0])->port;
    FOR_EACH_VALUE (struct address, master, named) {
        if (has_address(present, master->host, by_rest_ports ? 0 : master->port))
            continue;
        g_autofree char *address =
            address_format(master->host, by_rest_ports ? our_port : master->port);
        append_master(url, address);
    }
}

static char *master_url(const char *submitted, const struct rest_masters *masters)
{
    const Fs__MasterStateResponse *state = masters->state;
    GString *url = g_string_new(state->n_line > 0 ? "" : state->url);
    for (size_t i = 0; i < state->n_line; i++)
        append_master(url, state->line[i]->address);
    if (submitted)
        append_absent_masters(url, submitted, masters);
    return g_string_free(url, FALSE);
}

static bool is_from_spark_submit(const json_t *request)
{
    return field(field(request, "sparkProperties"), "spark.app.submitTime") != NULL;
}

/* Spark 4 always uses Scala 2.13, whereas Spark 3 may use either version. We believe
 * clientSparkVersion only from spark-submit, because people who write requests by hand copy the
 * version from examples. */
static bool needs_scala_2_13(const json_t *request)
{
    return is_from_spark_submit(request) &&
           g_str_has_prefix(json_string_value(field(request, "clientSparkVersion")), "4.");
}

Fs__DriverDescription *rest_describe_driver(json_t *request, const struct rest_masters *masters,
                                            GError **error)
{
    g_autoptr(GHashTable) properties = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) environment =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    trim(field(request, "appResource"));
    trim(field(request, "mainClass"));
    if (!check_fields(request, error) || !read_map(request, "sparkProperties", properties, error) ||
        !read_map(request, "environmentVariables", environment, error) ||
        !read_arguments(request, arguments, error))
        return NULL;

    g_autofree char *url = master_url(g_hash_table_lookup(properties, "spark.master"), masters);
    g_autofree char *version =
        release_minor_version(json_string_value(field(request, "clientSparkVersion")));
    const struct submission submission = {
        .master_url = url,
        .resource = json_string_value(field(request, "appResource")),
        .main_class = json_string_value(field(request, "mainClass")),
        .arguments = (const char *const *)arguments->pdata,
        .properties = properties,
        .environment = environment,
        .scala_version = needs_scala_2_13(request) ? "2.13" : NULL,
        .spark_version = version,
        .from_spark_submit = is_from_spark_submit(request),
    };
    return submission_describe(&submission, error);
}

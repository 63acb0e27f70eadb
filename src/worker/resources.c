#include "worker/resources.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/collections.h"
#include "base/error.h"
#include "base/text_file.h"

#define KEY "spark.worker.resource.%s"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static json_t *parse(const char *text, size_t length, GError **error)
{
    size_t mark = byte_order_mark_size(text, length);
    json_error_t cause;
    json_t *json = json_loadb(text + mark, length - mark, JSON_REJECT_DUPLICATES, &cause);
    if (!json)
        fail_with(error, "not JSON in UTF-8, at line %d: %s", cause.line, cause.text);
    return json;
}

static const Fs__ResourceAddresses *find(GPtrArray *resources, const char *name)
{
    return allocation_find(PB(Allocation, PB_ARRAY(resources, resources)), name);
}

static char *address_text(const json_t *address)
{
    if (json_is_integer(address))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(address));
    return json_string_length(address) > 0 ? g_strdup(json_string_value(address)) : NULL;
}

static bool add(GPtrArray *resources, const char *name, const json_t *list, GError **error)
{
    if (find(resources, name))
        return fail_with(error, "%s is listed twice", name);
    if (!json_is_array(list))
        return fail_with(error, "the addresses of %s are not a list", name);
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autofree char *address = address_text(json_array_get(list, i));
        if (!address)
            return fail_with(error, "address %zu of %s is not a name or a number", i + 1, name);
        if (g_ptr_array_find_with_equal_func(addresses, address, g_str_equal, NULL))
            return fail_with(error, "%s has the address \"%s\" twice", name, address);
        g_ptr_array_add(addresses, g_steal_pointer(&address));
    }
    g_ptr_array_add(resources, pb_copy(PB(ResourceAddresses, .name = (char *)name,
                                          PB_ARRAY(addresses, addresses))));
    return true;
}

static bool read_file(GPtrArray *resources, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    if (!g_file_get_contents(path, &text, &length, error))
        return false;
    g_autoptr(json_t) entries = parse(text, length, error);
    if (!entries)
        return false;
    if (!json_is_array(entries))
        return fail_with(error, "it is not a list: put [ and ] around it");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *component;
        const char *name;
        json_t *addresses;
        json_error_t cause;
        if (json_unpack_ex(json_array_get(entries, i), &cause, 0, "{s{ss ss} so}", "id",
                           "componentName", &component, "resourceName", &name, "addresses",
                           &addresses) != 0)
            return fail_with(error, "entry %zu: %s", i + 1, cause.text);
        if (!g_str_equal(component, "spark.worker"))
            g_warning("%s: entry %zu is ignored: its componentName is not spark.worker", path,
                      i + 1);
        else if (!add(resources, name, addresses, error))
            return false;
    }
    return true;
}

static char *run_script(const char *path, GError **error)
{
    g_autofree char *output = NULL;
    g_autoptr(GError) cause = NULL;
    int status;
    if (g_spawn_sync(NULL, (char *[]){(char *)path, NULL}, NULL, 0, NULL, NULL, &output, NULL,
                     &status, &cause))
        return g_spawn_check_wait_status(status, error) ? g_steal_pointer(&output) : NULL;
    if (g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT) &&
        g_file_test(path, G_FILE_TEST_EXISTS))
        fail_with(error, "its #! line names no program, or ends in a carriage return");
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

static bool discover(GPtrArray *resources, const char *name, const char *script, GError **error)
{
    g_autofree char *output = run_script(script, error);
    g_autoptr(json_t) json = output ? parse(output, strlen(output), error) : NULL;
    if (!json)
        return false;
    if (g_strcmp0(json_string_value(json_object_get(json, "name")), name) != 0)
        return fail_with(error, "it must print {\"name\": \"%s\", \"addresses\": [...]}", name);
    return add(resources, name, json_object_get(json, "addresses"), error);
}

/* As in Spark, all that is found is offered, even if that is more than the amount. */
static bool ensure_amount(GPtrArray *resources, const char *name, uint64_t amount,
                          const struct settings *settings, GError **error)
{
    if (amount == 0)
        return true;
    const char *script = g_tree_lookup(settings->discovery_scripts, name);
    if (!find(resources, name) && script && !discover(resources, name, script, error)) {
        g_prefix_error(error, KEY ".discoveryScript: %s: ", name, script);
        return false;
    }
    const Fs__ResourceAddresses *found = find(resources, name);
    if (!found)
        return fail_with(error,
                         KEY ".amount needs " KEY
                             ".discoveryScript, or an entry in spark.worker.resourcesFile",
                         name, name);
    return found->n_addresses >= amount ||
           fail_with(error, KEY ".amount is %" PRIu64 ", but the worker found %zu", name, amount,
                     found->n_addresses);
}

static bool discover_all(GPtrArray *resources, const struct settings *settings, GError **error)
{
    if (settings->resources_file && !read_file(resources, settings->resources_file, error)) {
        g_prefix_error(error, "spark.worker.resourcesFile: %s: ", settings->resources_file);
        return false;
    }
    GTree *amounts = settings->resource_amounts;
    for (GTreeNode *node = g_tree_node_first(amounts); node; node = g_tree_node_next(node)) {
        uint64_t amount = g_ascii_strtoull(g_tree_node_value(node), NULL, 10);
        if (!ensure_amount(resources, g_tree_node_key(node), amount, settings, error))
            return false;
    }
    GTree *scripts = settings->discovery_scripts;
    for (GTreeNode *node = g_tree_node_first(scripts); node; node = g_tree_node_next(node)) {
        const char *name = g_tree_node_key(node);
        if (!g_tree_lookup(amounts, name) && !find(resources, name))
            return fail_with(error, KEY ".discoveryScript needs " KEY ".amount", name, name);
    }
    return true;
}

Fs__Allocation *resources_discover(const struct settings *settings, GError **error)
{
    g_autoptr(GPtrArray) resources = g_ptr_array_new_with_free_func(pb_free);
    if (!discover_all(resources, settings, error))
        return NULL;
    FOR_EACH_VALUE (Fs__ResourceAddresses, resource, resources)
        g_info("offering %zu of the resource %s", resource->n_addresses, resource->name);
    return pb_copy(PB(Allocation, .cores = (int32_t)settings->cores,
                      .memory_mb = (int32_t)settings->memory_mb, PB_ARRAY(resources, resources)));
}

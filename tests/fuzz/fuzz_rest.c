/* The body of a REST submission. It gives a driver, or an error that can go into a JSON reply. */
#include "master/pages/rest_create.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Fs__Candidate *line[] = {PB(Candidate, .address = "a:7077"),
                             PB(Candidate, .address = "[::1]:7078")};
    const struct rest_masters masters = {
        PB(MasterStateResponse, .url = "spark://a:7077", .n_line = size % 3, .line = line), 6066};
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) request = rest_parse((const char *)data, size, &error);
    if (request) {
        json_decref(rest_unknown_fields(request));
        g_autoptr(Fs__DriverDescription) driver = rest_describe_driver(request, &masters, &error);
        g_assert(!driver != !error);
    }
    g_assert(!error || g_utf8_validate(error->message, -1, NULL));
    return 0;
}

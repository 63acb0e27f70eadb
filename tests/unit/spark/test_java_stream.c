#include "spark/java_stream.h"

#include <string.h>

#include "base/collections.h"
#include "tests/unit/spark/peer.h"
#include "tests/unit/unit.h"

static const struct java_class objects = {.name = "[Ljava.lang.Object;"};
static const struct java_class shorts = {.name = "[S"};
static const struct java_class colour = {.name = "Colour", .flags = 0x12};
static const struct java_class custom = {.name = "Custom", .flags = JAVA_WRITE_METHOD};
static const struct java_class external = {
    .name = "External", .flags = JAVA_EXTERNALIZABLE, .parent = &custom};

static GString *written(const struct java_value *root)
{
    GString *stream = g_string_new(NULL);
    java_write(stream, root);
    return stream;
}

static const struct java_value *read_back(struct arena *arena, const GString *stream,
                                          GError **error)
{
    struct cursor input = {.at = (uint8_t *)stream->str, .left = stream->len};
    return java_read(arena, &input, error);
}

TEST(test_what_a_jvm_wrote_is_written_again_byte_for_byte)
{
    const char *const samples[][2] = {
        {"3.3.2", "app-50"},
        {"3.5.5", "app-50"},
        {"4.1.2", "app-50"},
        {"3.5.5", "ExecutorUpdated-lost"}, /* has cycles */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autoptr(GPtrArray) frames = sample_frames(samples[i][0], samples[i][1]);
        FOR_EACH_VALUE (GBytes, frame, frames) {
            g_auto(Arena) arena = {0};
            g_autoptr(GString) stream = written(parse_frame(&arena, frame).body);
            size_t size;
            const char *data = g_bytes_get_data(frame, &size);
            assert_true(stream->len < size);
            assert_memory_equal(stream->str, data + size - stream->len, stream->len);
        }
    }
}

/* ---- Random graphs ---- */

struct maker {
    struct arena *arena;
    GRand *random;
    GPtrArray *made; /* what later values may share, unfinished arrays included */
};

static const struct java_value *random_value(struct maker *maker, int depth);

static void offer(struct maker *maker, const struct java_value *value)
{
    if (value == &java_null)
        return;
    ((struct java_value *)value)->shared = true;
    g_ptr_array_add(maker->made, (void *)value);
}

static int below(struct maker *maker, int limit)
{
    return g_rand_int_range(maker->random, 0, limit);
}

static const struct java_value *random_string(struct maker *maker)
{
    const size_t sizes[] = {0, 1, 9, 300, UINT16_MAX, UINT16_MAX + 1};
    g_autofree char *text = g_strnfill(sizes[below(maker, 6)], (char)('a' + below(maker, 26)));
    return java_string(maker->arena, text);
}

static const uint8_t *random_bytes(struct maker *maker, size_t size)
{
    uint8_t *bytes = arena_alloc(maker->arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)below(maker, 256);
    return bytes;
}

static const struct java_value *random_array(struct maker *maker, int depth)
{
    size_t size = below(maker, 6);
    struct java_member *members = ARENA_NEW(maker->arena, struct java_member, size);
    const struct java_value *array =
        java_value_new(maker->arena, (struct java_value){JAVA_ARRAY, .size = size,
                                                         .class = &objects, .members = members});
    offer(maker, array);
    for (size_t i = 0; i < size; i++)
        members[i].value = random_value(maker, depth - 1);
    return array;
}

static const struct java_value *random_object(struct maker *maker, int depth)
{
    struct arena *arena = maker->arena;
    const struct java_value *base =
        java_object(arena, "Base", -1, NULL, FIELDS({"a", random_value(maker, depth - 1)}));
    const struct java_value *number = java_int(arena, (int32_t)g_rand_int(maker->random));
    return java_object(arena, "Derived", g_rand_int(maker->random), below(maker, 2) ? base : NULL,
                       FIELDS({"n", number}, {"b", random_value(maker, depth - 1)}));
}

static const struct java_value *random_custom(struct maker *maker, int depth)
{
    static const struct java_value end = {.kind = JAVA_END};
    size_t size = 250 + below(maker, 10);
    struct java_value block = {JAVA_BLOCK, .size = size, .bytes = random_bytes(maker, size)};
    struct java_member members[] = {{NULL, java_value_new(maker->arena, block)},
                                    {NULL, random_value(maker, depth - 1)},
                                    {NULL, &end}};
    struct java_value object = {JAVA_OBJECT, .size = G_N_ELEMENTS(members),
                                .class = below(maker, 2) ? &custom : &external};
    object.members = arena_copy(maker->arena, members, sizeof members);
    return java_value_new(maker->arena, object);
}

static const struct java_value *random_leaf(struct maker *maker)
{
    struct arena *arena = maker->arena;
    struct java_member name = {NULL, java_string(arena, "RED")};
    switch (below(maker, 5)) {
    case 0:
        return random_string(maker);
    case 1:
        return java_class_literal(arena, "Literal", 7);
    case 2:
        return java_value_new(
            arena, (struct java_value){JAVA_ENUM, .size = 1, .class = &colour,
                                       .members = arena_copy(arena, &name, sizeof name)});
    case 3:
        return java_value_new(arena,
                              (struct java_value){JAVA_PRIMITIVE_ARRAY, .size = 3, .class = &shorts,
                                                  .bytes = random_bytes(maker, 6)});
    default:
        return maker->made->pdata[below(maker, (int)maker->made->len)];
    }
}

static const struct java_value *random_value(struct maker *maker, int depth)
{
    const struct java_value *(*const makers[])(struct maker *, int) = {random_array, random_object,
                                                                       random_custom};
    const struct java_value *value =
        depth > 0 && below(maker, 4) ? makers[below(maker, 3)](maker, depth) : random_leaf(maker);
    offer(maker, value);
    return value;
}

/* @compared maps each value of @a seen so far to its counterpart in @b. A value that is shared in
 * one graph must then be shared in the other. */
static void assert_same(const struct java_value *a, const struct java_value *b,
                        GHashTable *compared)
{
    if (g_hash_table_contains(compared, a)) {
        assert_ptr_equal(g_hash_table_lookup(compared, a), b);
        return;
    }
    g_hash_table_insert(compared, (void *)a, (void *)b);
    assert_true(a->kind == b->kind && a->type == b->type && a->size == b->size);
    if (a->class)
        assert_true(g_str_equal(a->class->name, b->class->name) && a->class->id == b->class->id);
    if (a->kind == JAVA_PRIMITIVE) {
        assert_int_equal(a->number, b->number);
    } else if (a->kind == JAVA_STRING || a->kind == JAVA_BLOCK || a->class == &shorts) {
        assert_int_equal(memcmp(a->bytes, b->bytes, a->size * (a->class ? 2 : 1)), 0);
    } else {
        for (size_t i = 0; i < a->size; i++) {
            assert_int_equal(g_strcmp0(a->members[i].name, b->members[i].name), 0);
            assert_same(a->members[i].value, b->members[i].value, compared);
        }
    }
}

TEST(test_random_graphs_survive_a_round_trip)
{
    for (uint32_t seed = 0; seed < 300; seed++) {
        g_auto(Arena) arena = {0};
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GPtrArray) made = g_ptr_array_new();
        g_ptr_array_add(made, (void *)&java_null);
        const struct java_value *graph = random_value(&(struct maker){&arena, random, made}, 6);

        g_autoptr(GString) stream = written(graph);
        g_autoptr(GError) error = NULL;
        const struct java_value *copy = read_back(&arena, stream, &error);
        g_autoptr(GHashTable) compared = g_hash_table_new(NULL, NULL);
        if (copy)
            assert_same(graph, copy, compared);
        else
            fail_msg("seed %u: %s", seed, error->message);
    }
}

/* ---- Bounds ---- */

static void assert_unreadable(const GString *stream, const char *cause)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    assert_null(read_back(&arena, stream, &error));
    assert_contains(error->message, cause);
}

TEST(test_graphs_beyond_the_bounds_can_be_written_but_not_read)
{
    g_auto(Arena) arena = {0};
    const struct java_value *chain = &java_null;
    for (int i = 0; i < 100000; i++)
        chain = java_object(&arena, "Link", 1, NULL, FIELDS({"next", chain}));
    g_autoptr(GString) deep = written(chain);
    assert_unreadable(deep, "nested too deeply");

    const struct java_value *heir = NULL;
    for (int i = 0; i <= JAVA_MAX_HIERARCHY; i++)
        heir = java_object(&arena, "Heir", 1, heir, NO_FIELDS);
    g_autoptr(GString) derived = written(heir);
    assert_unreadable(derived, "too many superclasses");

    struct java_member *nulls = ARENA_NEW(&arena, struct java_member, JAVA_MAX_PARTS);
    for (size_t i = 0; i < JAVA_MAX_PARTS; i++)
        nulls[i].value = &java_null;
    g_autoptr(GString) wide = written(&(struct java_value){JAVA_ARRAY, .size = JAVA_MAX_PARTS,
                                                           .class = &objects, .members = nulls});
    assert_unreadable(wide, "too many values");
}

#define BYTES(literal) literal, sizeof(literal) - 1
#define CLASS_NAMED(two_letters) "\x72\0\2" two_letters "\0\0\0\0\0\0\0\1\2\0\0\x78"

TEST(test_malformed_streams_are_refused)
{
    static const struct {
        const char *bytes;
        size_t size;
        const char *cause;
    } cases[] = {
        {BYTES("\x7C\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"), "is cut short"},
        {BYTES("\x75" CLASS_NAMED("[J") "\x70\xFF\xFF\xFF\xFF"), "is cut short"},
        {BYTES("\x75" CLASS_NAMED("[L") "\x70\x7F\xFF\xFF\xFF"), "is cut short"},
        {BYTES("\x75" CLASS_NAMED("No") "\x70\0\0\0\0"), "class is no array"},
        {BYTES("\x73" CLASS_NAMED("Me") "\x71\0\x7E\0\0"), "lacks a class"}, /* its own parent */
        {BYTES("\x71\0\x7E\0\0"), "refers back to no object"},
        {BYTES("\x74\0\1\0"), "not modified UTF-8"},
        {BYTES("\x7B"), "unknown tag"},
        {BYTES("\x70\x70"), "goes on after its object"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) stream = g_string_new(NULL);
        put_number(stream, JAVA_STREAM_HEADER, 4);
        put_bytes(stream, cases[i].bytes, cases[i].size);
        assert_unreadable(stream, cases[i].cause);
    }
}

TEST(test_modified_utf8_is_converted_both_ways)
{
    const char *text = "aé€🔥\U0010FFFF";
    g_autofree char *modified = modified_utf8_from_text(text);
    assert_string_equal(modified, "aé€\xED\xA0\xBD\xED\xB4\xA5\xED\xAF\xBF\xED\xBF\xBF");
    g_autofree char *again = modified_utf8_to_text(modified, NULL);
    assert_string_equal(again, text);

    g_autofree char *lone = modified_utf8_to_text("\xED\xB4\xA5\xED\xA0\xBD", NULL);
    assert_string_equal(lone, "\uFFFD\uFFFD");
    assert_null(modified_utf8_to_text("\xE2\x82", NULL));
    assert_null(modified_utf8_to_text("\x80", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_a_jvm_wrote_is_written_again_byte_for_byte),
        cmocka_unit_test(test_random_graphs_survive_a_round_trip),
        cmocka_unit_test(test_graphs_beyond_the_bounds_can_be_written_but_not_read),
        cmocka_unit_test(test_malformed_streams_are_refused),
        cmocka_unit_test(test_modified_utf8_is_converted_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "spark/scala_collections.h"

#include <string.h>

#define GENERIC "scala.collection.generic."
#define IMMUTABLE "scala.collection.immutable."
#define MUTABLE "scala.collection.mutable."

/* The state of flattening one collection into @items. In a map, each key is followed by its
 * value. */
struct walk {
    struct decoder *decoder;
    struct named_value collection;
    GArray *items;
};

struct form {
    const char *class_name;
    void (*walk)(struct walk *walk);
};

static bool add_item(struct walk *walk, const struct java_value *value)
{
    struct named_value item = {walk->collection.field, value};
    g_array_append_val(walk->items, item);
    return decoder_spend(walk->decoder, item, sizeof item);
}

static const struct java_value *field_of(struct walk *walk, const struct java_value *object,
                                         const char *name)
{
    return decode_field(walk->decoder, (struct named_value){walk->collection.field, object}, name)
        .value;
}

static const struct java_value *own_field(struct walk *walk, const char *name)
{
    return field_of(walk, walk->collection.value, name);
}

static int64_t own_number(struct walk *walk, const char *name)
{
    return number_field(walk->decoder, walk->collection, name);
}

static const struct java_value *element(struct walk *walk, const struct java_value *array,
                                        uint64_t index)
{
    if (array->kind == JAVA_ARRAY && index < array->size)
        return array->members[index].value;
    decoder_fail(walk->decoder, walk->collection, "%s lacks some of its elements",
                 walk->collection.value->class->name);
    return &java_null;
}

static void add_elements(struct walk *walk, const struct java_value *array, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        if (!add_item(walk, element(walk, array, i)))
            return;
    }
}

static void add_array(struct walk *walk, const struct java_value *array)
{
    if (array->kind == JAVA_ARRAY)
        add_elements(walk, array, array->size);
    else
        decoder_fail_type(walk->decoder, (struct named_value){walk->collection.field, array},
                          "an array");
}

static void walk_nothing(struct walk *walk G_GNUC_UNUSED)
{
}

static void walk_array(struct walk *walk)
{
    add_array(walk, own_field(walk, "array"));
}

static void walk_unsafe_array(struct walk *walk)
{
    add_array(walk, own_field(walk, "unsafeArray"));
}

static void walk_array_buffer(struct walk *walk)
{
    add_elements(walk, own_field(walk, "array"), own_number(walk, "size0"));
}

static bool ends_items(const struct java_value *value)
{
    const char *class_name = decode_class_name(value);
    return value->kind == JAVA_END || g_str_equal(class_name, IMMUTABLE "ListSerializeEnd$") ||
           g_str_equal(class_name, GENERIC "SerializeEnd$");
}

/* For a class that writes its items as custom data. The raw data between them holds only counts,
 * and is skipped. */
static void walk_written(struct walk *walk)
{
    const struct java_value *collection = walk->collection.value;
    if (collection->kind != JAVA_OBJECT)
        decoder_fail_type(walk->decoder, walk->collection, "an object");
    for (size_t i = 0; i < collection->size; i++) {
        if (!decoder_spend(walk->decoder, walk->collection, 1))
            return;
        const struct java_member *member = &collection->members[i];
        if (member->name || member->value->kind == JAVA_BLOCK)
            continue;
        if (ends_items(member->value))
            return;
        add_item(walk, member->value);
    }
}

static void walk_stream(struct walk *walk)
{
    const struct java_value *cell = walk->collection.value;
    while (!java_is(cell, IMMUTABLE "Stream$Empty$") && add_item(walk, field_of(walk, cell, "hd")))
        cell = field_of(walk, cell, "tlVal");
}

static void walk_linked_list(struct walk *walk)
{
    const struct java_value *cell = own_field(walk, "first0");
    for (int64_t left = own_number(walk, "len");
         left > 0 && add_item(walk, field_of(walk, cell, "elem")); left--)
        cell = field_of(walk, cell, "next");
}

/* Two lists: the front, and the back with its last item first. */
static void walk_queue(struct walk *walk)
{
    struct walk half = *walk;
    half.collection.value = own_field(walk, "out");
    walk_written(&half);

    g_autoptr(GArray) back = g_array_new(FALSE, FALSE, sizeof(struct named_value));
    half.collection.value = own_field(walk, "in");
    half.items = back;
    walk_written(&half);
    for (size_t i = back->len; i > 0; i--)
        add_item(walk, g_array_index(back, struct named_value, i - 1).value);
}

/* A Scala 2.12 Vector is a tree with 32 branches to a node. Its "displays" are the nodes on the
 * path to the element last used, the focus, from the leaf up. A display may hold changes that its
 * parent lacks, so each look-up starts at the lowest display that covers the index. */
static void walk_vector(struct walk *walk)
{
    enum {
        BITS = 5,
        MASK = (1 << BITS) - 1
    };
    static const char *const displays[] = {"display0", "display1", "display2",
                                           "display3", "display4", "display5"};
    uint32_t focus = (uint32_t)own_number(walk, "focus");
    uint32_t end = (uint32_t)own_number(walk, "endIndex");
    for (uint32_t index = (uint32_t)own_number(walk, "startIndex"); index < end; index++) {
        int level = (int)MIN((g_bit_storage(index ^ focus) - 1) / BITS, G_N_ELEMENTS(displays) - 1);
        const struct java_value *node = own_field(walk, displays[level]);
        for (; level >= 0; level--)
            node = element(walk, node, index >> BITS * level & MASK);
        if (!add_item(walk, node))
            return;
    }
}

/* Map1 to Map4. */
static void walk_small_map(struct walk *walk)
{
    static const char *const fields[] = {"key1", "value1", "key2", "value2",
                                         "key3", "value3", "key4", "value4"};
    for (size_t i = 0; i < MIN(walk->collection.value->size, G_N_ELEMENTS(fields)); i++)
        add_item(walk, own_field(walk, fields[i]));
}

static void walk_written_tuples(struct walk *walk)
{
    g_autoptr(GArray) tuples = g_array_new(FALSE, FALSE, sizeof(struct named_value));
    walk_written(&(struct walk){walk->decoder, walk->collection, tuples});
    for (size_t i = 0; i < tuples->len; i++) {
        const struct java_value *tuple = g_array_index(tuples, struct named_value, i).value;
        add_item(walk, field_of(walk, tuple, "_1"));
        add_item(walk, field_of(walk, tuple, "_2"));
    }
}

static void walk_plain_array(struct walk *walk)
{
    add_array(walk, walk->collection.value);
}

static const struct form sequence_forms[] = {
    {"[Ljava.lang.String;", walk_plain_array},
    /* Scala 2.13 */
    {GENERIC "DefaultSerializationProxy", walk_written},
    {IMMUTABLE "ArraySeq$ofRef", walk_unsafe_array},
    {MUTABLE "ArraySeq$ofRef", walk_array},
    /* Scala 2.12 */
    {IMMUTABLE "List$SerializationProxy", walk_written},
    {IMMUTABLE "Queue", walk_queue},
    {IMMUTABLE "Queue$EmptyQueue$", walk_nothing},
    {IMMUTABLE "Stream$Cons", walk_stream},
    {IMMUTABLE "Stream$Empty$", walk_nothing},
    {IMMUTABLE "Vector", walk_vector},
    {MUTABLE "ArrayBuffer", walk_array_buffer},
    {MUTABLE "ArraySeq", walk_array},
    {MUTABLE "ListBuffer", walk_written},
    {MUTABLE "MutableList", walk_linked_list},
    {MUTABLE "Queue", walk_linked_list},
    {MUTABLE "WrappedArray$ofRef", walk_array},
    {0},
};

static const struct form map_forms[] = {
    {IMMUTABLE "Map$EmptyMap$", walk_nothing},
    {IMMUTABLE "Map$Map1", walk_small_map},
    {IMMUTABLE "Map$Map2", walk_small_map},
    {IMMUTABLE "Map$Map3", walk_small_map},
    {IMMUTABLE "Map$Map4", walk_small_map},
    /* Scala 2.13 */
    {GENERIC "DefaultSerializationProxy", walk_written_tuples},
    /* Scala 2.12 */
    {IMMUTABLE "HashMap$SerializationProxy", walk_written},
    {MUTABLE "HashMap", walk_written},
    {0},
};

static struct sequence flatten(struct decoder *decoder, struct named_value collection,
                               const struct form *forms, const char *expected)
{
    const struct java_value *value = collection.value;
    const char *class_name =
        value->kind == JAVA_ARRAY ? value->class->name : decode_class_name(value);
    const struct form *form = forms;
    while (form->class_name && !g_str_equal(form->class_name, class_name))
        form++;
    if (!form->class_name) {
        decoder_fail_type(decoder, collection, expected);
        return (struct sequence){0};
    }
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct named_value));
    form->walk(&(struct walk){decoder, collection, items});
    if (decoder->error || items->len == 0)
        return (struct sequence){0};
    size_t size = items->len * sizeof(struct named_value);
    return (struct sequence){items->len, arena_copy(decoder->arena, items->data, size)};
}

struct sequence decode_sequence(struct decoder *decoder, struct named_value collection)
{
    return flatten(decoder, collection, sequence_forms, "a known form of sequence");
}

struct map decode_map(struct decoder *decoder, struct named_value collection)
{
    /* In Scala 2.13, sys.env is a map inside this wrapper. */
    if (java_is(collection.value, IMMUTABLE "Map$WithDefault"))
        collection.value = decode_field(decoder, collection, "underlying").value;
    struct sequence flat = flatten(decoder, collection, map_forms, "a known form of map");
    if (flat.count % 2 != 0)
        decoder_fail(decoder, collection, "a key has no value");
    size_t count = flat.count / 2;
    struct map_entry *entries = ARENA_NEW(decoder->arena, struct map_entry, count);
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct map_entry){flat.items[2 * i], flat.items[2 * i + 1]};
    return (struct map){count, entries};
}

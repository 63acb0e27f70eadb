#include "master/pages/listing.h"

#include "base/collections.h"
#include "web/message_json.h"

enum {
    MAX_WORDS = 8
};

static const char *const phase_names[PHASES] = {"running", "waiting", "ended"};
static const char *const measure_names[MEASURES] = {"cores",   "memory",   "gpus",
                                                    "started", "duration", "share"};

/* Returns @count for any other name. */
static unsigned index_of(const char *name, const char *const *names, unsigned count)
{
    unsigned index = 0;
    while (index < count && !g_str_equal(names[index], name))
        index++;
    return index;
}

/* ---- Filtering ---- */

/* Unicode case folding is slow, so it is used only if neither string is pure ASCII. */
static bool contains(const char *text, const char *folded_word)
{
    if (g_str_is_ascii(folded_word) || g_str_is_ascii(text))
        return strcasestr(text, folded_word);
    g_autofree char *folded = g_utf8_strdown(text, -1);
    return strstr(folded, folded_word);
}

/* Keeps only the first MAX_WORDS, because each word is searched for in every row. */
static GStrv split_words(const char *filter)
{
    g_autofree char *folded = g_utf8_strdown(filter, -1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    char *rest = folded;
    const char *word;
    for (int count = 0; count < MAX_WORDS && (word = strtok_r(rest, " ", &rest)); count++)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

/* The word "queue:etl" finds what is in that queue or under it. */
static bool names_queue(const char *folded_word, const char *queue)
{
    if (!queue || !g_str_has_prefix(folded_word, "queue:"))
        return false;
    const char *wanted = folded_word + strlen("queue:");
    g_autofree char *folded = g_utf8_strdown(queue, -1);
    return g_str_has_prefix(folded, wanted) && strchr("/", folded[strlen(wanted)]);
}

static bool matches(const struct row *row, char **words)
{
    for (; *words; words++) {
        if (!contains(row->id, *words) && !contains(row->name, *words) &&
            !contains(row->user, *words) && !contains(row->state, *words) &&
            !(row->drained && contains("drained", *words)) && !names_queue(*words, row->queue))
            return false;
    }
    return true;
}

/* ---- Sorting ---- */

struct order {
    int (*compare)(const struct row *a, const struct row *b); /* NULL to compare the measure */
    enum measure measure;
    bool reversed;
};

/* These two replace g_ascii_tolower() and strspn(), which make a sort several times slower. */
static guchar lower(char letter)
{
    return g_ascii_isupper(letter) ? letter - 'A' + 'a' : letter;
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (g_ascii_isdigit(text[count]))
        count++;
    return count;
}

/* A slash comes before all else, so that a queue is followed by those under it. */
static guchar rank(char letter)
{
    return letter == '/' ? 1 : lower(letter);
}

/* Ignores case, and compares digits as numbers, so node-2 comes before node-10. */
static int compare_text(const char *a, const char *b)
{
    size_t same = 0;
    while (a[same] && lower(a[same]) == lower(b[same]))
        same++;
    size_t a_digits = count_digits(a + same);
    size_t b_digits = count_digits(b + same);
    bool in_number = (a_digits > 0 && b_digits > 0) || (same > 0 && g_ascii_isdigit(a[same - 1]));
    if (in_number && a_digits != b_digits)
        return COMPARE(a_digits, b_digits);
    return COMPARE(rank(a[same]), rank(b[same]));
}

static int compare_names(const struct row *a, const struct row *b)
{
    return compare_text(a->name, b->name);
}

static int compare_users(const struct row *a, const struct row *b)
{
    return compare_text(a->user, b->user);
}

static int compare_states(const struct row *a, const struct row *b)
{
    if (a->phase != b->phase)
        return COMPARE(a->phase, b->phase);
    return strcmp(a->state, b->state);
}

/* The default order: running rows, then waiting ones in queue order, then ended ones, latest first.
 * The rows are in one array, so their addresses give their original order. */
static int compare_phases(const struct row *a, const struct row *b)
{
    if (a->phase != b->phase)
        return COMPARE(a->phase, b->phase);
    return a->phase == PHASE_ENDED ? COMPARE(b, a) : COMPARE(a, b);
}

static struct order parse_order(const char *sort)
{
    bool reversed = *sort == '-';
    const char *key = sort + reversed;
    struct order order = {.measure = index_of(key, measure_names, MEASURES), .reversed = reversed};
    if (g_str_equal(key, "name"))
        order.compare = compare_names;
    else if (g_str_equal(key, "user"))
        order.compare = compare_users;
    else if (g_str_equal(key, "state"))
        order.compare = compare_states;
    else if (order.measure == MEASURES)
        order.compare = compare_phases;
    return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    const struct row *a = *(const struct row *const *)(order->reversed ? right : left);
    const struct row *b = *(const struct row *const *)(order->reversed ? left : right);
    if (order->compare)
        return order->compare(a, b);
    return COMPARE(a->measures[order->measure], b->measures[order->measure]);
}

/* ---- The page ---- */

json_t *listing_json(const GArray *rows, const struct query *query)
{
    g_auto(GStrv) words = split_words(query->filter);
    enum phase phase = index_of(query->phase, phase_names, PHASES);
    unsigned counts[PHASES] = {0};
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (unsigned i = 0; i < rows->len; i++) {
        struct row *row = &g_array_index(rows, struct row, i);
        if (!matches(row, words))
            continue;
        counts[row->phase]++;
        if (phase == PHASES || phase == row->phase)
            g_ptr_array_add(found, row);
    }

    struct order order = parse_order(query->sort);
    g_ptr_array_sort_with_data(found, compare_rows, &order);

    json_t *page = json_array();
    for (size_t i = query->skip; i < found->len && i - query->skip < query->limit; i++)
        json_array_append_new(page, message_json(((struct row *)found->pdata[i])->summary));
    json_t *phases = json_object();
    for (unsigned i = 0; i < PHASES; i++)
        json_object_set_new(phases, phase_names[i], json_integer(counts[i]));
    return json_pack("{so si so}", "rows", page, "total", (int)found->len, "phases", phases);
}

/* firesteel queues */
#include <stdio.h>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/invocation.h"
#include "cli/queue_documents.h"
#include "cli/queue_tables.h"
#include "cli/table.h"
#include "proto/store.h"

#define NO_FILE "no queue file is applied, so work is served in order of arrival"

static Fs__Message *ask(struct invocation *invocation, const Fs__RequestQueues *request,
                        GError **error)
{
    return invocation_ask(invocation, request, FS__MESSAGE__BODY_QUEUES_RESPONSE, error);
}

static bool order(struct invocation *invocation, const Fs__RequestApplyQueues *request,
                  GError **error)
{
    g_autoptr(Fs__Message) answer =
        invocation_ask(invocation, request, FS__MESSAGE__BODY_ANSWER, error);
    return answer != NULL;
}

static int show_tree(struct invocation *invocation, GError **error)
{
    g_autoptr(Fs__Message) reply = ask(invocation, PB(RequestQueues), error);
    if (!reply)
        return STATUS_FAILED;
    g_autoptr(json_t) document = queues_document(reply->queues_response);
    print_text(invocation->json ? json_text(document, true)
                                : queues_text(document, invocation->screen));
    if (!invocation->json && !reply->queues_response->has_file)
        print_note(NO_FILE);
    return STATUS_OK;
}

/* ---- get and clear ---- */

static void print_escaped_lines(char *text)
{
    g_auto(GStrv) lines = g_strsplit(g_strdelimit(g_strchomp(text), "\t\r", ' '), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *escaped = terminal_text(*line);
        puts(escaped);
    }
}

static int get_file(struct invocation *invocation, GError **error)
{
    g_autoptr(Fs__Message) reply = ask(invocation, PB(RequestQueues, .with_text = true), error);
    if (!reply)
        return STATUS_FAILED;
    bool has_file = reply->queues_response->has_file;
    ProtobufCBinaryData bytes = reply->queues_response->file->text;
    const char *start = bytes.len > 0 ? (const char *)bytes.data : "";
    g_autofree char *text = g_utf8_make_valid(start, (gssize)bytes.len);
    if (invocation->json)
        print_json(json_pack("{ss?}", "text", has_file ? text : NULL));
    else if (!has_file)
        fail_with(error, NO_FILE);
    else if (invocation->screen.width > 0)
        print_escaped_lines(text);
    else
        fwrite(start, 1, bytes.len, stdout);
    fflush(stdout);
    return *error ? STATUS_FAILED : STATUS_OK;
}

static int clear_file(struct invocation *invocation, GError **error)
{
    if (!order(invocation, PB(RequestApplyQueues, .clear = true), error))
        return STATUS_FAILED;
    if (invocation->json)
        return show_tree(invocation, error);
    print_note(NO_FILE);
    return STATUS_OK;
}

/* ---- apply ---- */

static const struct column preempted_columns[] = {
    {"To preempt", CELL_TEXT, "id", NULL},     {"Worker", CELL_TEXT, "worker", NULL},
    {"Cores", CELL_NUMBER, "cores", NULL},     {"Memory", CELL_MEMORY, "memory_mb", NULL},
    {"For", CELL_TEXT, "preempted_for", NULL}, {0},
};

/* The leader gives each mistake a line. All but the last become notes, and that stays the error. */
static void print_mistakes(GError **error)
{
    g_auto(GStrv) lines = g_strsplit((*error)->message, "\n", -1);
    for (char **line = lines; *line && line[1]; line++) {
        print_note("%s", *line);
        g_clear_error(error);
        fail_with(error, "%s", line[1]);
    }
}

static void print_changes(const json_t *document, bool applied, struct screen screen)
{
    size_t index;
    const json_t *text;
    json_array_foreach(json_object_get(document, "changes"), index, text)
    {
        g_autofree char *line = terminal_text(json_string_value(text));
        print_text(g_strconcat(line, "\n", NULL));
    }
    if (index == 0)
        print_text(g_strdup("no setting changes\n"));
    if (!applied) {
        print_text(g_strdup("\n"));
        print_text(queues_text(json_object_get(document, "result"), screen));
    }
    const json_t *preempted = json_object_get(document, "preempted");
    if (json_array_size(preempted) > 0) {
        print_text(g_strdup("\n"));
        print_text(table_text(preempted_columns, preempted, screen));
    }
    json_array_foreach(json_object_get(document, "notes"), index, text)
        print_note("%s", json_string_value(text));
    print_note(applied ? "the queue file is applied" : "this was a dry run, and changed nothing");
}

/* A dry run always comes first, because only its reply says what changes. */
static int apply_file(struct invocation *invocation, const char *path, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    g_autofree char *name = g_utf8_make_valid(is_stdin ? "stdin" : path, -1);
    g_autofree char *text = NULL;
    size_t size;
    if (!g_file_get_contents(is_stdin ? "/dev/stdin" : path, &text, &size, error))
        return STATUS_USAGE;

    if (!text[strspn(text, " \t\r\n")] && strlen(text) == size) {
        fail_with(error, "%s is empty; to remove all queues, run `firesteel queues clear`", name);
        return STATUS_USAGE;
    }

    /* The leader refuses this much with a reason, but would close the link on a huge frame. */
    Fs__QueueText *file =
        PB(QueueText, .file_name = name, .text = {MIN(size, MAX_RECORD_SIZE), (uint8_t *)text});
    bool applies = !flag_is_set(&invocation->arguments, "dry-run");
    g_autoptr(Fs__Message) reply =
        ask(invocation, PB(RequestQueues, .dry_run = true, .file = file), error);
    if (!reply || (applies && !order(invocation, PB(RequestApplyQueues, .file = file), error))) {
        print_mistakes(error);
        return STATUS_FAILED;
    }
    g_autoptr(json_t) document = changes_document(reply->queues_response, applies);
    if (invocation->json)
        print_json(g_steal_pointer(&document));
    else
        print_changes(document, applies, invocation->screen);
    return STATUS_OK;
}

static int run(struct invocation *invocation, GError **error)
{
    char **words = invocation->arguments.operands;
    unsigned count = g_strv_length(words);
    if (count == 2 && g_str_equal(*words, "apply"))
        return apply_file(invocation, words[1], error);
    if (flag_is_set(&invocation->arguments, "dry-run")) {
        fail_with(error, "--dry-run goes with `queues apply FILE`");
        return STATUS_USAGE;
    }
    if (count == 0)
        return show_tree(invocation, error);
    if (count == 1 && g_str_equal(*words, "get"))
        return get_file(invocation, error);
    if (count == 1 && g_str_equal(*words, "clear"))
        return clear_file(invocation, error);
    fail_with(error, "write `queues`, `queues apply FILE`, `queues get` or `queues clear`");
    return STATUS_USAGE;
}

static const struct flag flags[] = {
    {"dry-run", NULL, "Only say what would change, and who is preempted", 0},
    {0},
};

const struct command command_queues = {
    .name = "queues",
    .summary = "Show the queues that share the cluster, or change them",
    .usage = {"[get|clear]", "apply FILE"},
    .details = "USE and SHARE are what a queue has and what is fair, as the largest part of the\n"
               "cluster in any one resource. `apply` replaces the whole queue file (- is stdin),\n"
               "`get` prints it, and `clear` goes back to the order of arrival. Its keys are:\n"
               "  preemption.after, preemption.grace, drivers.maxShare\n"
               "  queue.NAME.weight, .order (fifo or fair), .users, .preemptible, .max.apps\n"
               "  queue.NAME.guarantee.R, .max.R, where R is cores, memory, gpu...",
    .example = "firesteel queues apply queues.conf --dry-run",
    .operands = OPERAND_ANY,
    .flags = {flags},
    .run = run,
};

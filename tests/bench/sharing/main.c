/* Plays one load on the model, and prints its figures as JSON. tests/bench/queues runs this. */
#include <stdio.h>
#include <stdlib.h>

#include "base/collections.h"
#include "tests/bench/sharing/model.h"

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
    DAY_MS = 24 * HOUR_MS,
};

/* ---- A mixed day ---- */

#define DAY_FILE                                       \
    "preemption.after 30s\npreemption.grace 60s\n"     \
    "queue.batch.weight 3\nqueue.notebooks.weight 1\n" \
    "queue.notebooks.order fair\n"

struct day {
    struct model *model;
    GRand *random;
    unsigned live; /* the jobs that have yet to end */
    GArray *short_waits_s;
    GArray *batch_times_s;
};

struct arrival {
    struct job job;
    struct timer timer;
};

static void on_batch_end(struct job *job)
{
    struct day *day = job->owner;
    double seconds = (double)(day->model->now.steady_ms - job->submitted_ms) / SECOND_MS;
    g_array_append_val(day->batch_times_s, seconds);
    day->live--;
}

static void on_short_end(struct job *job)
{
    struct day *day = job->owner;
    double seconds = (double)(job->first_launch_ms - job->submitted_ms) / SECOND_MS;
    g_array_append_val(day->short_waits_s, seconds);
    day->live--;
}

static void arrive(void *owner)
{
    g_autofree struct arrival *arrival = owner;
    model_submit(((struct day *)arrival->job.owner)->model, &arrival->job);
}

/* The job will come at a random time of the day. */
static void plan_arrival(struct day *day, const struct job *job)
{
    struct arrival *arrival = g_new(struct arrival, 1);
    *arrival = (struct arrival){.job = *job};
    arrival->job.owner = day;
    timer_set(&arrival->timer, &day->model->agenda, g_rand_int_range(day->random, 0, DAY_MS),
              arrive, arrival);
    day->live++;
}

/* Each wants 10% to 50% of the cluster, for 30 to 90 tasks in a row of 30 to 90 s each. */
static void plan_batch_jobs(struct day *day, int load_percent)
{
    for (double core_ms = load_percent / 100.0 * WORKERS * WORKER_CORES * DAY_MS; core_ms > 0;) {
        struct job job = {"batch", .executor_cores = 4,
                          .executor_memory_mb = 4 * MEMORY_PER_CORE_MB, .on_end = on_batch_end};
        job.executors = g_rand_int_range(day->random, 100, 501);
        job.tasks = job.executors * g_rand_int_range(day->random, 30, 91);
        job.task_ms = g_rand_int_range(day->random, 30 * SECOND_MS, 90 * SECOND_MS);
        core_ms -= (double)job.tasks * (double)job.task_ms * job.executor_cores;
        plan_arrival(day, &job);
    }
}

static void plan_short_jobs(struct day *day)
{
    for (int i = 0; i < DAY_MS / (30 * SECOND_MS); i++) {
        struct job job = {"notebooks", .executor_cores = 2,
                          .executor_memory_mb = MEMORY_PER_CORE_MB,
                          .task_ms = 10 * (int64_t)SECOND_MS, .on_end = on_short_end};
        job.executors = g_rand_int_range(day->random, 2, 11);
        job.tasks = job.executors * g_rand_int_range(day->random, 3, 31);
        plan_arrival(day, &job);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double percentile(GArray *values, unsigned percent)
{
    g_array_sort(values, compare_doubles);
    return g_array_index(values, double, (values->len - 1) * percent / 100);
}

static void play_day(const char *file, uint32_t seed, int load_percent)
{
    struct day day = {model_new(file), g_rand_new_with_seed(seed),
                      .short_waits_s = g_array_new(FALSE, FALSE, sizeof(double)),
                      .batch_times_s = g_array_new(FALSE, FALSE, sizeof(double))};
    plan_batch_jobs(&day, load_percent);
    plan_short_jobs(&day);
    model_run(day.model, DAY_MS);
    struct meters meters = day.model->meters;
    while (day.live > 0)
        model_run(day.model, MINUTE_MS);
    printf("{\"wait_s\": %g, \"batch_s\": %g, \"utilisation\": %g, \"preemptions\": %g}\n",
           percentile(day.short_waits_s, 95), percentile(day.batch_times_s, 50),
           100 * meters.finished_core_ms / DAY_MS / (WORKERS * WORKER_CORES),
           (double)meters.preemptions);
    g_array_unref(day.batch_times_s);
    g_array_unref(day.short_waits_s);
    g_rand_free(day.random);
    model_free(day.model);
}

/* ---- The cost of a decision ---- */

enum {
    QUEUES = 1000,
    LIVE_JOBS = 4000,
    DECISIONS_PER_S = 20,
};

struct shape {
    const char *name;
    const char *top;        /* of the file; NULL for no file */
    const char *queue_line; /* for each queue */
    int running;            /* about so many jobs fit */
    bool nested;
    bool has_priorities;
};

static const struct shape shapes[] = {
    {"none", NULL, NULL, 2000, false, false},
    {"flat", "", "weight 1", 2000, false, false},
    {"nested", "", "weight 1", 2000, true, false},
    {"fair", "", "order fair", 2000, false, false},
    {"capped", "", "max.cores 2", 900, false, false},
    {"guaranteed", "", "guarantee.cores 4", 2000, false, false},
    {"preempting", "preemption.after 1s\npreemption.grace 30s\n", "weight 1", 2000, false, true},
};

struct stream {
    const struct shape *shape;
    struct model *model;
    GRand *random;
};

static void name_queue(struct job *job, const struct shape *shape, int number)
{
    const char *separator = shape->nested ? "/" : "";
    snprintf(job->queue, sizeof job->queue, "q%d%s%d%s%d", number / 100, separator,
             number / 10 % 10, separator, number % 10);
}

static void submit_next(struct stream *stream);

static void on_end_in_stream(struct job *job)
{
    submit_next(job->owner);
}

static void submit_next(struct stream *stream)
{
    struct job job = {.executors = 1,
                      .executor_cores = 2,
                      .tasks = 1,
                      .on_end = on_end_in_stream,
                      .owner = stream};
    int mean_ms = stream->shape->running * SECOND_MS / DECISIONS_PER_S;
    job.task_ms = g_rand_int_range(stream->random, 1, 2 * mean_ms);
    job.executor_memory_mb = 2048 * g_rand_int_range(stream->random, 1, 5);
    job.priority = g_rand_int_range(stream->random, 0, 3) == 0 && stream->shape->has_priorities;
    name_queue(&job, stream->shape, g_rand_int_range(stream->random, 0, QUEUES));
    model_submit(stream->model, &job);
}

static void play_decisions(const struct shape *shape, uint32_t seed)
{
    g_autoptr(GString) file = g_string_new(shape->top);
    for (int i = 0; shape->top && i < QUEUES; i++) {
        struct job job;
        name_queue(&job, shape, i);
        g_string_append_printf(file, "queue.%s.%s\n", job.queue, shape->queue_line);
    }
    struct stream stream = {shape, model_new(shape->top ? file->str : NULL),
                            g_rand_new_with_seed(seed)};
    for (int i = 0; i < LIVE_JOBS; i++)
        submit_next(&stream);
    model_run(stream.model, 200 * (int64_t)SECOND_MS);
    struct meters *meters = &stream.model->meters;
    *meters = (struct meters){0};
    model_run(stream.model, 5 * (int64_t)MINUTE_MS);
    printf("{\"cpu_us\": %g, \"longest_ms\": %g, \"launches\": %g, \"preemptions\": %g}\n",
           (double)meters->cpu_ns / 1e3 / (double)meters->launches,
           (double)meters->longest_step_ns / 1e6, (double)meters->launches,
           (double)meters->preemptions);
    g_rand_free(stream.random);
    model_free(stream.model);
}

int main(int argc, char **argv)
{
    const char *load = argc > 2 ? argv[1] : "";
    uint32_t seed = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    if (argc == 4 && (g_str_equal(load, "fifo-day") || g_str_equal(load, "shared-day"))) {
        play_day(g_str_equal(load, "shared-day") ? DAY_FILE : NULL, seed,
                 (int)strtol(argv[3], NULL, 10));
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (g_str_equal(load, shapes[i].name)) {
            play_decisions(&shapes[i], seed);
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "Usage: %s LOAD SEED [PERCENT] (see tests/bench/queues)\n", argv[0]);
    return 2;
}

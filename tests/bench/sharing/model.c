#include "tests/bench/sharing/model.h"

#include <time.h>

#include "base/collections.h"
#include "base/log.h"

#define FIRST_LINK (UINT64_C(1) << 32) /* the workers', and then the jobs' */

struct executor {
    struct job *job;
    bool takes_tasks;
    struct timer task;
};

/* ---- The master ---- */

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void store(struct model *model, GPtrArray *records)
{
    FOR_EACH_VALUE (struct record, record, records) {
        GHashTable *folder = model->stored[record->folder];
        if (record->value)
            g_hash_table_replace(folder, g_strdup(record->id), g_bytes_ref(record->value));
        else
            g_hash_table_remove(folder, record->id);
    }
}

/* Answers the commit of the step that began at @began_ns, and meters both. */
static void finish_step(struct model *model, int64_t began_ns)
{
    g_autoptr(GPtrArray) done = g_ptr_array_new_with_free_func((GDestroyNotify)store_request_free);
    for (struct store_request *request; (request = g_queue_pop_head(&model->effects.store));) {
        if (request->kind == STORE_COMMIT)
            master_on_store(model->master, model->now,
                            &(struct store_event){.kind = STORE_COMMITTED});
        g_ptr_array_add(done, request);
    }
    int64_t took_ns = cpu_ns() - began_ns;
    FOR_EACH_VALUE (struct store_request, request, done) {
        if (request->kind == STORE_COMMIT && model->stored[0])
            store(model, request->records);
    }
    model->meters.cpu_ns += took_ns;
    model->meters.longest_step_ns = MAX(model->meters.longest_step_ns, took_ns);
}

/* Without @event, only time has passed. */
static void step(struct model *model, const struct link_event *event)
{
    int64_t began_ns = cpu_ns();
    if (event)
        master_on_link(model->master, model->now, event);
    else
        master_on_time(model->master, model->now);
    finish_step(model, began_ns);
}

void model_reload(struct model *model)
{
    int64_t began_ns = cpu_ns();
    master_on_reload(model->master, model->now);
    finish_step(model, began_ns);
}

void model_send(struct model *model, link_id link, const void *body)
{
    g_autoptr(GBytes) message = message_pack(body, 0, NULL);
    step(model, &(struct link_event){LINK_MESSAGE, link, .message = message});
}

/* ---- Jobs ---- */

static void finish_task(void *owner);

static void offer_task(struct executor *executor)
{
    struct job *job = executor->job;
    if (!executor->takes_tasks || timer_is_set(&executor->task) || job->tasks == 0)
        return;
    job->tasks--;
    timer_set(&executor->task, &job->model->agenda, job->model->now.steady_ms + job->task_ms,
              finish_task, executor);
}

static void finish_task(void *owner)
{
    struct executor *executor = owner;
    struct job *job = executor->job;
    job->model->meters.finished_core_ms += (double)job->task_ms * job->executor_cores;
    offer_task(executor);
    if (--job->unfinished_tasks > 0)
        return;
    model_send(job->model, job->link, PB(UnregisterApplication, .app_id = job->id));
    job->on_end(job);
}

static void on_executor_added(struct job *job, uint32_t id)
{
    g_assert(id == job->launched->len);
    struct executor *executor = g_new(struct executor, 1);
    *executor = (struct executor){job, .takes_tasks = true};
    g_ptr_array_add(job->launched, executor);
    job->first_launch_ms = MIN(job->first_launch_ms, job->model->now.steady_ms);
    job->model->meters.launches++;
    offer_task(executor);
}

static void on_executor_updated(struct job *job, const Fs__ExecutorUpdated *update)
{
    struct executor *executor = job->launched->pdata[update->id];
    job->model->meters.preemptions += executor->takes_tasks;
    executor->takes_tasks = false;
    if (!process_has_ended(update->status))
        return;
    job->tasks += timer_is_set(&executor->task);
    timer_cancel(&executor->task);
    FOR_EACH_VALUE (struct executor, other, job->launched)
        offer_task(other);
    model_send(job->model, job->link,
               PB(EndAcknowledged, .id = PB(ProcessId, .owner = job->id, .number = update->id)));
}

void model_submit(struct model *model, const struct job *job)
{
    struct job *copy = g_memdup2(job, sizeof *job);
    copy->model = model;
    copy->link = FIRST_LINK + WORKERS + model->jobs->len;
    copy->submitted_ms = model->now.steady_ms;
    copy->first_launch_ms = NEVER;
    copy->unfinished_tasks = job->tasks;
    copy->launched = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(model->jobs, copy);

    g_autofree char *token = g_strdup_printf("%u", model->jobs->len);
    g_autofree char *priority = g_strdup_printf("%d", job->priority);
    Fs__Variable *variables[] = {PB(Variable, .name = "FIRESTEEL_QUEUE", .value = copy->queue),
                                 PB(Variable, .name = "FIRESTEEL_PRIORITY", .value = priority)};
    Fs__Command *command = PB(Command, .n_arguments = 1, .arguments = (char *[]){"work"},
                              .n_environment = G_N_ELEMENTS(variables), .environment = variables);
    Fs__Profile *profile = PB(Profile, .cores = job->executor_cores, .target = job->executors,
                              .memory_mb = job->executor_memory_mb);
    model_send(model, copy->link,
               PB(RegisterApplication, .token = token,
                  .description = PB(ApplicationDescription, .user = "ann",
                                    .default_profile = profile, .command = command)));
}

static void job_free(void *data)
{
    struct job *job = data;
    FOR_EACH_VALUE (struct executor, executor, job->launched)
        timer_cancel(&executor->task);
    g_ptr_array_unref(job->launched);
    g_free(job->id);
    g_free(job);
}

/* ---- The loop ---- */

static struct job *job_on(const struct model *model, link_id link)
{
    return model->jobs->pdata[link - FIRST_LINK - WORKERS];
}

static void receive(struct model *model, link_id link, const Fs__Message *message)
{
    switch (message->body_case) {
    case FS__MESSAGE__BODY_ANSWER:
        g_assert_cmpstr(message->answer->message, ==, "");
        break;
    case FS__MESSAGE__BODY_REGISTERED_APPLICATION:
        job_on(model, link)->id = g_strdup(message->registered_application->app_id);
        break;
    case FS__MESSAGE__BODY_EXECUTOR_ADDED:
        on_executor_added(job_on(model, link), message->executor_added->id);
        break;
    case FS__MESSAGE__BODY_EXECUTOR_UPDATED:
        on_executor_updated(job_on(model, link), message->executor_updated);
        break;
    case FS__MESSAGE__BODY_KILL_EXECUTOR:
        model_send(model, link,
                   PB(ExecutorStateChanged, .id = message->kill_executor->id,
                      .status = PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_KILLED)));
        break;
    default:
        break;
    }
}

static void deliver_messages(struct model *model)
{
    for (struct link_effect *effect; (effect = traffic_next(&model->effects.traffic));) {
        g_autoptr(Fs__Message) message =
            effect->kind == LINK_SEND ? PB_UNPACK(Message, effect->bytes, NULL) : NULL;
        if (message)
            model->receive(model, effect->link, message);
        link_effect_free(effect);
    }
}

void model_settle(struct model *model)
{
    for (deliver_messages(model); master_deadline_ms(model->master) <= model->now.steady_ms;
         deliver_messages(model))
        step(model, NULL);
}

void model_run(struct model *model, int64_t ms)
{
    int64_t end_ms = model->now.steady_ms + ms;
    for (deliver_messages(model); model->now.steady_ms < end_ms; deliver_messages(model)) {
        int64_t master_ms = master_deadline_ms(model->master);
        int64_t next_ms = MIN(MIN(master_ms, agenda_deadline_ms(&model->agenda)), end_ms);
        model->now.wall_ms += next_ms - model->now.steady_ms;
        model->now.steady_ms = next_ms;
        if (master_ms <= next_ms)
            step(model, NULL);
        agenda_run(&model->agenda, next_ms);
    }
}

static void add_worker(struct model *model, int number)
{
    g_autofree char *id = g_strdup_printf("w%d", number);
    Fs__Allocation *capacity =
        PB(Allocation, .cores = WORKER_CORES, .memory_mb = WORKER_CORES * MEMORY_PER_CORE_MB);
    model_send(model, FIRST_LINK + number,
               PB(RegisterWorker, .serial = 1,
                  .description = PB(WorkerDescription, .id = id, .capacity = capacity,
                                    .endpoint = PB(Endpoint, .host = id, .port = 1))));
}

void model_apply_queue_file(struct model *model G_GNUC_UNUSED, const char *text G_GNUC_UNUSED)
{
#ifdef PB_DESCRIPTOR_RequestApplyQueues
    Fs__QueueText *file = PB(QueueText, .text = {strlen(text), (uint8_t *)text});
    g_autoptr(GBytes) message = message_pack(PB(RequestApplyQueues, .file = file), 1, NULL);
    step(model, &(struct link_event){LINK_MESSAGE, FIRST_LINK - 1, .message = message});
#else
    g_error("this commit has no queues");
#endif
}

void model_restart(struct model *model, unsigned records_per_step)
{
    static const struct master_identity identity = {1, "spark://m:7077", "http://m:8080", 0};
    master_free(model->master);
    model->master = master_new(model->settings, &identity, &model->effects, records_per_step);
}

void model_elect(struct model *model, struct store_event event)
{
    g_autoptr(GPtrArray) records = records_new();
    event.kind = STORE_ELECTED;
    event.epoch = PB(Epoch, .store = 1, .counter = 1);
    event.records = records;
    int64_t began_ns = cpu_ns();
    master_on_store(model->master, model->now, &event);
    finish_step(model, began_ns);
    while (master_state(model->master) == FS__MASTER_STATE__MASTER_STANDBY)
        step(model, NULL);
}

struct model *model_new_empty(void)
{
    log_nothing();
    struct model *model = g_new(struct model, 1);
    *model = (struct model){.now.wall_ms = INT64_C(1800000000000),
                            .settings = settings_new(DAEMON_MASTER),
                            .jobs = g_ptr_array_new_with_free_func(job_free),
                            .receive = receive};
    agenda_init(&model->agenda);
    model->settings->worker_timeout_ms = INT32_MAX; /* so the workers need send no heartbeats */
    model_restart(model, UINT_MAX);
    model_elect(model, (struct store_event){0});
    return model;
}

struct model *model_new(const char *queue_file)
{
    struct model *model = model_new_empty();
    for (int i = 0; i < WORKERS; i++)
        add_worker(model, i);
    if (queue_file)
        model_apply_queue_file(model, queue_file);
    return model;
}

void model_free(struct model *model)
{
    master_free(model->master);
    g_ptr_array_unref(model->jobs);
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        g_clear_pointer(&model->stored[folder], g_hash_table_unref);
    agenda_clear(&model->agenda);
    settings_free(model->settings);
    g_free(model);
}

/* Plays every kind of event on a mixed cluster and on a tenth of it, and prints what each costs as
 * JSON, one a line. The two take turns, since the machine's speed drifts. tests/bench/queues runs
 * this. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/collections.h"
#include "tests/bench/sharing/mixed.h"

enum {
    REPEATS = 400,
    SECOND_MS = 1000,
    TIMEOUT_MS = 5 * SECOND_MS,
};

struct run {
    struct mixed *mixed;
    int workers;
    struct application *wide; /* the app that is on every worker */
    int repeat;
};

/* Each event returns how many workers, apps or drivers it is about. The processes that it has the
 * master launch or kill are added to that. */

static void *draw_from(struct run *run, GPtrArray *array, unsigned first)
{
    return array->pdata[mixed_draw(run->mixed, (int)first, (int)array->len - 1)];
}

static int all_jobs(const struct run *run)
{
    return (int)(run->mixed->apps->len + run->mixed->driver_ids->len);
}

/* ---- Apps ---- */

static int spread_app(struct run *run)
{
    run->wide = mixed_add_app(run->mixed, (struct size){1, 512, 0, ""}, run->workers);
    return 0;
}

static int fill_cluster(struct run *run)
{
    for (int i = 0; i < 2 * run->workers; i++) {
        struct size size = mixed_draw_size(run->mixed);
        mixed_add_app(run->mixed, size, mixed_draw(run->mixed, 1, 3));
    }
    for (int i = 0; i < run->workers * 2 / 5; i++)
        mixed_add_driver(run->mixed);
    return all_jobs(run);
}

static int queue_app(struct run *run)
{
    mixed_add_app(run->mixed, (struct size){8, 16384 + run->repeat, 0, ""}, 2);
    return 1;
}

static int place_app(struct run *run)
{
    mixed_add_app(run->mixed, (struct size){1, 1 + run->repeat % 64, 0, ""}, 2);
    return 1;
}

static int change_target(struct run *run)
{
    struct application *app = draw_from(run, run->mixed->apps, 1);
    mixed_set_target(run->mixed, app, mixed_draw(run->mixed, 0, 4));
    return 1;
}

static int release_executor(struct run *run)
{
    uint32_t number = run->repeat;
    mixed_set_target(run->mixed, run->wide, run->wide->target - 1);
    mixed_send(
        run->mixed, run->wide->link,
        PB(KillExecutors, .app_id = run->wide->id, .n_executor_ids = 1, .executor_ids = &number));
    return 1;
}

static int end_app(struct run *run)
{
    GPtrArray *apps = run->mixed->apps;
    unsigned index = mixed_draw(run->mixed, 1, (int)apps->len - 1);
    const struct application *app = apps->pdata[index];
    mixed_send(run->mixed, app->link, PB(UnregisterApplication, .app_id = app->id));
    g_ptr_array_remove_index_fast(apps, index);
    return 1;
}

static int end_wide_app(struct run *run)
{
    mixed_send(run->mixed, NO_LINK, PB(RequestKillApplication, .app_id = run->wide->id));
    g_ptr_array_remove_index_fast(run->mixed->apps, 0);
    return 1;
}

/* ---- Processes ---- */

static int end_one_of(struct run *run, GPtrArray *processes, Fs__ProcessStatus *status)
{
    unsigned index = mixed_draw(run->mixed, 0, (int)processes->len - 1);
    mixed_end(run->mixed, processes->pdata[index], status);
    g_ptr_array_remove_index_fast(processes, index);
    return 1;
}

#define SUCCESS                                                                            \
    PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_EXITED, .exit_code_known = true, \
       .ran_ms = 60 * SECOND_MS)

static int end_executor(struct run *run)
{
    return end_one_of(run, run->mixed->executors, SUCCESS);
}

static int fail_executor(struct run *run)
{
    return end_one_of(run, run->mixed->executors,
                      PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_FAILED, .ran_ms = 1));
}

static int end_driver(struct run *run)
{
    return run->mixed->drivers->len > 0 ? end_one_of(run, run->mixed->drivers, SUCCESS) : 0;
}

static int submit_driver(struct run *run)
{
    mixed_add_driver(run->mixed);
    return 1;
}

static int kill_driver(struct run *run)
{
    GPtrArray *ids = run->mixed->driver_ids;
    g_autofree char *id =
        g_ptr_array_steal_index_fast(ids, mixed_draw(run->mixed, 0, (int)ids->len - 1));
    mixed_send(run->mixed, NO_LINK, PB(RequestKillDriver, .driver_id = id));
    return 1;
}

static int kill_all(struct run *run)
{
    mixed_send(run->mixed, NO_LINK, PB(RequestKillAllDrivers));
    return (int)run->mixed->driver_ids->len;
}

/* ---- Workers ---- */

static int add_worker(struct run *run)
{
    mixed_add_worker(run->mixed);
    return 1;
}

static int send_heartbeat(struct run *run)
{
    struct node *node = draw_from(run, run->mixed->nodes, 0);
    mixed_send(run->mixed, node->link, PB(Heartbeat, .worker_id = node->id));
    return 1;
}

static int restart_worker(struct run *run)
{
    struct node *node = draw_from(run, run->mixed->nodes, 0);
    node->process_id++;
    mixed_register_worker(run->mixed, node);
    return 1;
}

static int set_drained(struct run *run, bool drained)
{
    struct node *node = run->mixed->nodes->pdata[run->repeat];
    mixed_send(run->mixed, NO_LINK,
               PB(RequestDrain, .worker_id = node->id, .drained = drained, .keep = drained,
                  .deadline_in_ms = drained ? 3600 * SECOND_MS : 0));
    return 1;
}

static int drain(struct run *run)
{
    return set_drained(run, true);
}

static int undrain(struct run *run)
{
    return set_drained(run, false);
}

static int decommission(struct run *run)
{
    char *host = ((struct node *)run->mixed->nodes->pdata[REPEATS + run->repeat])->id;
    mixed_send(run->mixed, NO_LINK, PB(DecommissionWorkersOnHosts, .n_hosts = 1, .hosts = &host));
    return 1;
}

static int decommission_many(struct run *run)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (int i = 1; i <= run->workers / 10; i++)
        g_ptr_array_add(hosts, ((struct node *)run->mixed->nodes->pdata[run->workers - i])->id);
    mixed_send(run->mixed, NO_LINK, PB(DecommissionWorkersOnHosts, PB_ARRAY(hosts, hosts)));
    return (int)hosts->len;
}

/* ---- Queues ---- */

static int review(struct run *run)
{
    model_run(run->mixed->model, 21 * (int64_t)SECOND_MS);
    model_settle(run->mixed->model);
    return 2 * all_jobs(run);
}

static int move(struct run *run)
{
    struct application *app = draw_from(run, run->mixed->apps, 1);
    char *id = run->repeat % 2 ? app->id : draw_from(run, run->mixed->driver_ids, 0);
    mixed_send(run->mixed, NO_LINK, PB(RequestMove, .id = id, .queue = "q0/0"));
    return 1;
}

static int move_wide_app(struct run *run)
{
    mixed_send(run->mixed, NO_LINK, PB(RequestMove, .id = run->wide->id, .queue = "q0/1"));
    return run->workers;
}

static int apply_queues(struct run *run)
{
    mixed_apply_queues(run->mixed);
    return all_jobs(run);
}

/* ---- Questions ---- */

static int ask_about_wide_app(struct run *run)
{
    mixed_send(run->mixed, NO_LINK, PB(RequestDetails, .id = run->wide->id));
    return run->workers;
}

static int ask_why_app_waits(struct run *run)
{
    const struct application *last =
        run->mixed->apps->pdata[run->mixed->apps->len - 1 - run->repeat];
    mixed_send(run->mixed, NO_LINK, PB(RequestDetails, .id = last->id));
    return run->workers;
}

static int list_queues(struct run *run)
{
    mixed_send(run->mixed, NO_LINK, PB(RequestQueues));
    return all_jobs(run);
}

static int try_queue_file(struct run *run)
{
    static char file[] = "preemption.after 1s\nqueue.q0/0.guarantee.cores 5000\n";
    Fs__QueueText *text = PB(QueueText, .text = {strlen(file), (uint8_t *)file});
    mixed_send(run->mixed, NO_LINK, PB(RequestQueues, .dry_run = true, .file = text));
    return all_jobs(run);
}

/* ---- A new leader ---- */

static int reload(struct run *run)
{
    model_reload(run->mixed->model);
    model_settle(run->mixed->model);
    return (int)(run->mixed->nodes->len + run->mixed->apps->len);
}

/* A standby has done this before it is elected, so it is not metered. */
static void read_store(struct model *model)
{
    g_autoptr(GPtrArray) records = records_new();
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        g_autoptr(GList) ids = g_hash_table_get_keys(model->stored[folder]);
        for (GList *at = ids; at; at = at->next)
            records_add(records, folder, at->data,
                        g_bytes_ref(g_hash_table_lookup(model->stored[folder], at->data)));
    }
    struct meters before = model->meters;
    master_on_store(model->master, model->now,
                    &(struct store_event){.kind = STORE_CHANGED, .records = records});
    model_settle(model);
    model->meters = before;
}

static int elect(struct run *run)
{
    struct mixed *mixed = run->mixed;
    mixed->model->settings->worker_timeout_ms = TIMEOUT_MS;
    mixed->model->settings->recovery_grace_ms = INT32_MAX;
    model_restart(mixed->model, RECORDS_PER_STEP);
    read_store(mixed->model);
    model_elect(mixed->model, (struct store_event){.adds_to_earlier = true});
    return (int)mixed->nodes->len + all_jobs(run);
}

/* The workers come back with nothing running, so the whole cluster is to be filled again. */
static int return_to_new_leader(struct run *run)
{
    struct mixed *mixed = run->mixed;
    for (unsigned i = 1; i < mixed->nodes->len; i++)
        mixed_register_worker(mixed, mixed->nodes->pdata[i]);
    FOR_EACH_VALUE (struct application, app, mixed->apps)
        mixed_reattach_app(mixed, app);
    g_assert(master_state(mixed->model->master) == FS__MASTER_STATE__MASTER_RECOVERING);
    return (int)(mixed->nodes->len + mixed->apps->len);
}

static int complete_recovery(struct run *run)
{
    mixed_register_worker(run->mixed, run->mixed->nodes->pdata[0]);
    g_assert(master_state(run->mixed->model->master) == FS__MASTER_STATE__MASTER_ALIVE);
    return 0;
}

static int lose_all_workers(struct run *run)
{
    model_run(run->mixed->model, TIMEOUT_MS + 1);
    model_settle(run->mixed->model);
    return (int)run->mixed->nodes->len;
}

static const struct event {
    const char *name;
    int (*play)(struct run *run);
    int repeats;
    bool needs_queues;
} events[] = {
    {"An app is placed on every worker", spread_app, 1, false},
    {"Apps and drivers fill the cluster", fill_cluster, 1, false},
    {"A review, with preemption", review, 1, true},
    {"A job is moved", move, REPEATS, true},
    {"An app on every worker is moved", move_wide_app, 1, true},
    {"An app queues", queue_app, REPEATS, false},
    {"A waiting app is explained", ask_why_app_waits, 5, false},
    {"An app on every worker is shown", ask_about_wide_app, 1, false},
    {"The queues are shown", list_queues, 1, false},
    {"A queue file is tried", try_queue_file, 1, false},
    {"An app is placed", place_app, REPEATS, false},
    {"An app changes its target", change_target, REPEATS, false},
    {"An app on every worker gives up an executor", release_executor, REPEATS, false},
    {"An executor ends", end_executor, REPEATS, false},
    {"An executor fails", fail_executor, REPEATS, false},
    {"An app ends", end_app, REPEATS, false},
    {"A driver is submitted", submit_driver, REPEATS, false},
    {"A driver ends", end_driver, REPEATS / 4, false},
    {"A driver is killed", kill_driver, REPEATS, false},
    {"A heartbeat", send_heartbeat, 10 * REPEATS, false},
    {"A worker registers", add_worker, REPEATS, false},
    {"A worker is lost, and registers again", restart_worker, REPEATS, false},
    {"A host is drained", drain, REPEATS, false},
    {"A host is undrained", undrain, REPEATS, false},
    {"A host is decommissioned", decommission, REPEATS, false},
    {"A tenth of the hosts are decommissioned", decommission_many, 1, false},
    {"An app on every worker ends", end_wide_app, 1, false},
    {"A queue file is applied", apply_queues, 1, true},
    {"The settings are reloaded", reload, 1, false},
    {"All drivers are killed", kill_all, 1, false},
    {"A standby is elected, and loads the cluster", elect, 1, false},
    {"A peer returns to a new leader", return_to_new_leader, 1, false},
    {"Recovery completes, and all is placed", complete_recovery, 1, false},
    {"All workers time out at once", lose_all_workers, 1, false},
};

static void measure(struct run *run, const struct event *event)
{
    struct meters *meters = &run->mixed->model->meters;
    *meters = (struct meters){0};
    run->mixed->orders = 0;
    uint64_t touched = 0;
    for (run->repeat = 0; run->repeat < event->repeats; run->repeat++)
        touched += event->play(run);
    touched += run->mixed->orders;
    printf("{\"event\": \"%s\", \"workers\": %d, \"touched\": %g, \"cpu_us\": %.2f, "
           "\"longest_ms\": %.1f}\n",
           event->name, run->workers, (double)touched,
           (double)meters->cpu_ns / 1e3 / (double)touched, (double)meters->longest_step_ns / 1e6);
    fflush(stdout);
}

static struct run begin_run(bool has_queues, int workers)
{
    struct run run = {mixed_new(has_queues, workers), .workers = workers};
    for (int i = 0; i < workers; i++)
        mixed_add_worker(run.mixed);
    return run;
}

int main(int argc, char **argv)
{
    int workers = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (workers < 40 * REPEATS) {
        fprintf(stderr, "Usage: %s fifo|queues WORKERS, of which %d at least\n", argv[0],
                40 * REPEATS);
        return 2;
    }
    mallopt(M_MXFAST, 0); /* as the daemon does */
    bool has_queues = g_str_equal(argv[1], "queues");
    struct run small = begin_run(has_queues, workers / 10);
    struct run large = begin_run(has_queues, workers);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        if (has_queues || !events[i].needs_queues) {
            measure(&small, &events[i]);
            measure(&large, &events[i]);
        }
    }
    return EXIT_SUCCESS;
}

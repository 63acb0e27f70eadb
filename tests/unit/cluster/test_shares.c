/* Fair shares, against the DRF paper and against a plain model.
 *
 * The model is the paper's algorithm with very small tasks. It hands out one crumb at a time, from
 * the top of the tree down, to whoever has the least, until nobody can take another. */
#include <math.h>

#include "tests/unit/cluster/random_tree.h"

/* ---- Ghodsi et al., "Dominant Resource Fairness", NSDI 2011 ---- */

static void check_example(int cores, int memory, const int needs[][2], const double *tasks,
                          size_t users)
{
    static const char *const names[] = {"a", "b", "c"};
    g_autoptr(Rig) rig = teams_new("queue.a.weight 1\nqueue.b.weight 1\nqueue.c.weight 1", 0, 0, 0);
    struct rig_peer apps[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < users; i++)
        apps[i] = teams_add_app(rig, IN_QUEUE(names[i], ""), GREEDY(needs[i][0], needs[i][1]));
    teams_add_worker(rig, 0, cores, memory, 0);
    for (size_t i = 0; i < users; i++) {
        assert_float_equal(teams_queue(rig, names[i])->fair[0]->value / needs[i][0], tasks[i],
                           1e-4);
        assert_int_equal(teams_cores(rig, apps[i]), needs[i][0] * tasks[i]);
    }
}

/* Section 4.1: of 9 CPUs and 18 GB, A gets three tasks and B two. */
TEST(the_worked_example_of_the_paper)
{
    check_example(9, 18, (const int[][2]){{1, 4}, {3, 1}}, (double[]){3, 2}, 2);
}

/* Each result solves the equations of that section: equal dominant shares, and one resource full.
 */
TEST(the_properties_that_the_paper_proves)
{
    /* Sharing incentive: neither gets less than half of its dominant resource. */
    check_example(30, 30, (const int[][2]){{1, 3}, {1, 1}}, (double[]){5, 15}, 2);
    /* Bottleneck fairness: cores dominate for both, so each gets half of them. */
    check_example(24, 24, (const int[][2]){{3, 2}, {4, 1}}, (double[]){4, 3}, 2);
    /* Strategy-proofness: the first gains no task by claiming twice its memory. */
    check_example(60, 60, (const int[][2]){{4, 1}, {1, 2}}, (double[]){10, 20}, 2);
    check_example(60, 60, (const int[][2]){{4, 2}, {1, 2}}, (double[]){10, 20}, 2);
    /* Population monotonicity: with a third user, neither of those has more. */
    check_example(60, 60, (const int[][2]){{4, 1}, {1, 2}, {1, 1}}, (double[]){6, 12, 24}, 3);
}

/* ---- The model ---- */

enum {
    MAX_JOBS = 10,
    CRUMBS = 3000, /* in the whole cluster */
};

#define TOLERANCE 0.01 /* of the cluster */

struct job {
    const struct branch *branch;
    int priority;
    struct vector executor;
    double wanted; /* executors */
    double granted;
};

struct model {
    struct tree tree;
    struct vector capacity;
    struct job jobs[MAX_JOBS];
    int n_jobs;
    struct vector used;
    struct vector used_within[MAX_BRANCHES];
    struct vector used_directly[MAX_BRANCHES];
};

static ptrdiff_t index_of(const struct model *model, const struct branch *branch)
{
    return branch - model->tree.branches;
}

static double crumb_of(const struct model *model, const struct job *job)
{
    return 1 / largest_fraction(&job->executor, &model->capacity) / CRUMBS;
}

static bool can_take_crumb(const struct model *model, const struct job *job)
{
    struct vector crumb = {0};
    vector_add(&crumb, &job->executor, crumb_of(model, job));
    bool can = job->granted < job->wanted && vector_fits(&model->used, &crumb, &model->capacity);
    for (const struct branch *at = job->branch; at && can; at = at->parent)
        can = vector_fits(&model->used_within[index_of(model, at)], &crumb, &at->max) &&
              vector_fits(&(struct vector){0}, &job->executor, &at->max);
    return can;
}

static struct job *next_job_of(struct model *model, const struct branch *branch)
{
    struct job *best = NULL;
    for (struct job *job = model->jobs; job < model->jobs + model->n_jobs; job++) {
        if (job->branch != branch || !can_take_crumb(model, job))
            continue;
        if (!best || job->priority > best->priority ||
            (job->priority == best->priority && branch->fair &&
             job->granted / crumb_of(model, job) < best->granted / crumb_of(model, best)))
            best = job;
    }
    return best;
}

/* Lower goes first. It is negative while @job would bring @branch closer to its guarantee. */
static double standing(const struct model *model, const struct branch *branch,
                       const struct job *job)
{
    const struct vector *used = &model->used_within[index_of(model, branch)];
    double reached = largest_fraction(used, &branch->guarantee);
    if (reached < 1 && largest_fraction(&job->executor, &branch->guarantee) > 0)
        return reached - 2;
    return largest_fraction(used, &model->capacity) / branch->weight;
}

/* @parent is NULL for the whole cluster. Its own jobs are like one more child, of weight 1. */
static struct job *next_job_within(struct model *model, const struct branch *parent)
{
    struct job *best = parent ? next_job_of(model, parent) : NULL;
    double least =
        best ? largest_fraction(&model->used_directly[index_of(model, parent)], &model->capacity)
             : INFINITY;
    for (int i = 0; i < model->tree.count; i++) {
        const struct branch *child = &model->tree.branches[i];
        struct job *job = child->parent == parent ? next_job_within(model, child) : NULL;
        if (job && standing(model, child, job) < least) {
            best = job;
            least = standing(model, child, job);
        }
    }
    return best;
}

static void hand_out_crumbs(struct model *model)
{
    for (struct job *job; (job = next_job_within(model, NULL));) {
        double crumb = crumb_of(model, job);
        job->granted += crumb;
        vector_add(&model->used, &job->executor, crumb);
        vector_add(&model->used_directly[index_of(model, job->branch)], &job->executor, crumb);
        for (const struct branch *at = job->branch; at; at = at->parent)
            vector_add(&model->used_within[index_of(model, at)], &job->executor, crumb);
    }
}

/* ---- Random trees ---- */

static struct vector draw_executor(GRand *random, bool has_gpus)
{
    struct vector executor = {.of[CORES] = between(random, 1, 3)};
    executor.of[MEMORY] = 100 * between(random, 1, 6);
    executor.of[GPU] = has_gpus && one_in(random, 3);
    return executor;
}

/* The executors under one top-level queue are in proportion, unless they are @mixed. */
static void draw_jobs(struct model *model, GRand *random, bool mixed)
{
    struct vector shapes[MAX_BRANCHES];
    for (int i = 0; i < model->tree.count; i++) {
        const struct branch *parent = model->tree.branches[i].parent;
        shapes[i] = parent ? shapes[index_of(model, parent)]
                           : draw_executor(random, model->capacity.of[GPU] > 0);
    }
    model->n_jobs = between(random, 1, MAX_JOBS);
    for (struct job *job = model->jobs; job < model->jobs + model->n_jobs; job++) {
        int index = between(random, 0, model->tree.count - 1);
        job->branch = &model->tree.branches[index];
        job->priority = one_in(random, 4);
        job->wanted = one_in(random, 2) ? INT32_MAX : between(random, 1, 30);
        if (mixed)
            job->executor = draw_executor(random, false);
        else
            vector_add(&job->executor, &shapes[index], between(random, 1, 2));
    }
}

static void add_apps(struct rig *rig, const struct model *model)
{
    for (const struct job *job = model->jobs; job < model->jobs + model->n_jobs; job++) {
        Fs__Profile *profile = PB(Profile, .cores = (int)job->executor.of[CORES],
                                  .memory_mb = (int)job->executor.of[MEMORY],
                                  .target = (int)job->wanted, GPUS((int)job->executor.of[GPU]));
        profile->n_resources = job->executor.of[GPU] > 0;
        teams_add_app(rig, IN_QUEUE(job->branch->name, job->priority ? "1" : "0"), profile);
    }
}

/* Returns the largest difference between the master's and the model's share of a queue. */
static double compare_with_model(uint32_t seed, bool mixed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct model model = {.capacity.of[CORES] = between(random, 20, 100)};
    model.capacity.of[MEMORY] = 100 * between(random, 30, 300);
    model.capacity.of[GPU] = one_in(random, 2) ? 4 : 0;
    tree_draw_names(&model.tree, random);
    g_autoptr(GString) drawn = tree_draw_settings(&model.tree, random, &model.capacity);
    g_autoptr(GRegex) apps_caps = g_regex_new(".*max.apps.*", 0, 0, NULL);
    g_autofree char *text = g_regex_replace(apps_caps, drawn->str, -1, 0, "", 0, NULL);
    draw_jobs(&model, random, mixed);
    hand_out_crumbs(&model);

    g_autoptr(Rig) rig = teams_new(text, 0, 0, 0);
    add_apps(rig, &model);
    teams_add_worker(rig, 0, (int)model.capacity.of[CORES], (int)model.capacity.of[MEMORY],
                     (int)model.capacity.of[GPU]);
    double largest = 0;
    for (int i = 0; i < model.tree.count; i++) {
        double expected = largest_fraction(&model.used_within[i], &model.capacity);
        largest = MAX(largest,
                      fabs(teams_queue(rig, model.tree.branches[i].name)->fair_share - expected));
    }
    return largest;
}

TEST(the_shares_of_random_trees_are_those_of_the_model)
{
    struct seeds seeds = seeds_to_play(20);
    for (uint32_t seed = seeds.first; seed <= seeds.last; seed++) {
        if (compare_with_model(seed, false) > TOLERANCE)
            fail_msg("seed %u: a share is off by %.3f", seed, compare_with_model(seed, false));
    }
}

/* If a queue's jobs differ, its mix of resources changes as it grows. The master only
 * approaches that, in a few rounds. */
TEST(with_mixed_executors_most_are)
{
    struct seeds seeds = seeds_to_play(15);
    unsigned trees = 0;
    unsigned misses = 0;
    double worst = 0;
    for (uint32_t seed = seeds.first; seed <= seeds.last; seed++, trees++) {
        double difference = compare_with_model(seed, true);
        misses += difference > TOLERANCE;
        worst = MAX(worst, difference);
    }
    print_message("%u of %u trees differ, by %.2f at most\n", misses, trees, worst);
    assert_in_range(misses, 0, trees / 25 + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worked_example_of_the_paper),
        cmocka_unit_test(the_properties_that_the_paper_proves),
        cmocka_unit_test(the_shares_of_random_trees_are_those_of_the_model),
        cmocka_unit_test(with_mixed_executors_most_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

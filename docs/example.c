/* Runs a command on three executors, and says how each has ended.
 *
 *     cc example.c $(pkg-config --cflags --libs firesteel) -o example
 *     ./example spark://m1:7077,m2:7077,m3:7077 uname -a
 */
#include <firesteel/firesteel.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXECUTORS = 3,
    TIMEOUT_MS = 60 * 1000
};

/* Gives up after a minute with no event. A change of leader needs no code here. */
static bool follow(struct firesteel *client)
{
    const struct firesteel_event *event;
    while ((event = firesteel_wait(client, TIMEOUT_MS))) {
        if (event->kind == FIRESTEEL_APP_REMOVED)
            break;
        if (event->kind != FIRESTEEL_EXECUTOR_ENDED)
            continue;
        printf("executor %u: %s\n", event->executor, event->message);
        if (event->completed == EXECUTORS)
            return true;
    }
    fprintf(stderr, "%s\n", event ? event->message : firesteel_error(client));
    return false;
}

int main(int argc, char **argv)
{
    char *error;
    struct firesteel *client = firesteel_connect(argc > 2 ? argv[1] : "", NULL, &error);
    if (!client) {
        fprintf(stderr, "usage: example URL COMMAND...\n%s\n", error);
        free(error);
        return EXIT_FAILURE;
    }

    struct firesteel_job job = FIRESTEEL_JOB_INIT;
    job.command = (const char *const *)argv + 2;
    job.executors = EXECUTORS;
    job.run_to_completion = true;
    bool done = firesteel_register(client, &job);
    if (done)
        done = follow(client);
    else
        fprintf(stderr, "%s\n", firesteel_error(client));

    firesteel_await(client, firesteel_unregister(client), TIMEOUT_MS);
    firesteel_close(client);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

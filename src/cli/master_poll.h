/* master_poll.h - asks every master for its state, whether it leads or not: those in the client's
 * URL, and any others that they know to be in the election. */
#pragma once

#include "client/client.h"

struct polled_master {
    char *address;
    bool listed;                    /* in the URL */
    Fs__MasterStateResponse *state; /* without its lists; NULL if it gave none */
    char *problem;                  /* NULL if all is well with it */
    link_id link;                   /* while it may yet answer */
};

/* Returns an array of struct polled_master. A silent master delays it by a second, or by a quarter
 * of one if the leader does not count it as a candidate. */
GPtrArray *master_poll_run(struct firesteel *client);

/* The one that leads in the latest epoch, or NULL. */
const struct polled_master *master_poll_leader(GPtrArray *poll);

/* What each has answered, on one line. */
char *master_poll_describe(GPtrArray *poll);

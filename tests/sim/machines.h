/* machines.h - the machines of a run, and the processes that they start again and again. */
#pragma once

#include "world/node.h"

/* Adds the machines that the scenario calls for. Their first processes start soon. */
void machines_create(struct world *world);

/* A live process that is not paused, on a machine of @among. NULL if there is none. */
struct node *machines_draw_process(struct world *world, machine_set among);

machine_set machines_with_role(const struct world *world, enum machine_role role);

/* The machine is off until its next process starts. */
void machine_power_off(struct machine *machine);

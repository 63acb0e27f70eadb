/* details.h - reads a DetailsResponse, which holds a worker, an app, a driver or nothing. */
#pragma once

#include "proto/codec.h"

/* NULL if it holds nothing. */
const char *details_id(const Fs__DetailsResponse *details);

/* Each returns NULL if the response holds another kind. */
const Fs__WorkerSummary *details_worker(const Fs__DetailsResponse *details);
const Fs__AppSummary *details_app(const Fs__DetailsResponse *details);
const Fs__DriverSummary *details_driver(const Fs__DetailsResponse *details);

/* Whether it holds an app or a driver that has ended. */
bool details_have_ended(const Fs__DetailsResponse *details);

/* The pause before the next poll for details. It grows with the @times that we have polled. */
int details_pause_ms(unsigned times);

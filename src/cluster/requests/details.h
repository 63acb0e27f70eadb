/* details.h - all that the books say of one worker, app or driver, found by a part of its id. */
#pragma once

#include "cluster/state/cluster.h"

void details_on_request(const struct request *request, const Fs__RequestDetails *message);

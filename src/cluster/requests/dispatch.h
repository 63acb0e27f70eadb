/* dispatch.h - hands each message to its function in handlers.h, like receive() in Spark's Master.
 */
#pragma once

#include "cluster/requests/request.h"

void dispatch(const struct request *request, const Fs__Message *message);

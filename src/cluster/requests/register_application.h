/* register_application.h - an app arrives, or returns to a new leader. A repeat gets the same app.
 */
#pragma once

#include "cluster/state/cluster.h"

void registration_on_request(const struct request *request, const Fs__RegisterApplication *given);
void registration_on_return(const struct request *request,
                            const Fs__MasterChangeAcknowledged *message);

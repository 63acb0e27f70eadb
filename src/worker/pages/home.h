/* home.h - the worker's front page, which lists its executors and drivers. */
#pragma once

#include "worker/pages/view.h"

GString *worker_home_page(const struct worker_view *view);

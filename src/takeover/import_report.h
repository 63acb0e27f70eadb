/* import_report.h - tells the operator what an import holds. */
#pragma once

#include "takeover/import.h"

/* Such as "2 workers, 1 app and 0 drivers". */
char *import_count(const struct import *import);

/* Appends a line for each worker, app and driver. */
void import_list(const struct import *import, GString *text);

void import_log_warnings(const struct import *import);

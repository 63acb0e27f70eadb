/* submit_arguments.h - reads spark-submit's options, up to the application's jar or script. */
#pragma once

#include <stdbool.h>

/* Whether spark-submit, given only @arguments, would find an application in them: after options
 * that it knows comes a script, a jar, or any file if there is a --class. They end with NULL. */
bool arguments_name_application(const char *const *arguments);

/* inputs.h - checks what a caller hands to the library, and turns it into protocol messages. The
 * caller may have been built with an older or a newer header, so each public struct is read
 * according to its size field. Results are owned by the caller, and NULL after an error. */
#pragma once

#include <firesteel/firesteel.h>

#include "proto/codec.h"

/* Fails unless @text is UTF-8 or NULL. @what names it in the error. */
bool check_text(const char *what, const char *text, GError **error);

/* Returns the two halves of NAME=VALUE. */
GStrv split_assignment(const char *what, const char *assignment, GError **error);

/* @options borrows its text from @given, which may be NULL. */
bool options_read(const struct firesteel_options *given, struct firesteel_options *options,
                  GError **error);

Fs__DriverDescription *job_as_driver(const struct firesteel_job *given, GError **error);
Fs__ApplicationDescription *job_as_app(const struct firesteel_job *given, const char *user,
                                       GError **error);

/*
 * One line on standard error, if that is a terminal, with the rate and the time left of work that
 * takes long. The process has one terminal, so this module's state is the process's.
 */
#pragma once

#include "base/compiler.h"

/* Starts the clock for a new piece of work. */
void progress_start(void);
/* A bennu_progress_fn. `context` is NULL or a word for the work, such as "reading". */
void progress_update(void *context, const char *unit, uint64_t done, uint64_t total);
/* Erases the line, which the next update draws again. */
void progress_clear(void);
/* Erases the line, and keeps it away until the next progress_start(). */
void progress_hide(void);

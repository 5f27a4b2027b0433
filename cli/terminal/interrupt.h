/* Ctrl-C. Signals belong to the process, so this module's state does too. */
#pragma once

#include "api/bennu.h"
#include "base/error.h"

/* From now on Ctrl-C cancels the statement of `conn`, and a closed pipe is an error, not a signal.
 */
void interrupt_watch(bennu_conn *conn);
/* Whether Ctrl-C was pressed since interrupt_clear(). */
bool interrupt_pending(void);
void interrupt_clear(void);
/* Fails with 57014 if an interrupt is pending. */
MUST_USE enum status interrupt_check(struct error *err);
/*
 * Waits until `descriptor`, unless it is -1, can be read, or `seconds`, unless negative, have
 * passed. Returns false if a signal came first.
 */
bool interrupt_wait(int descriptor, double seconds);

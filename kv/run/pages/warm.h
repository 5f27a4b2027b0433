/* Brings a new run into the cache before readers are sent to it, so that they need not wait. */
#pragma once

#include "kv/run/run.h"

/*
 * Loads the columns that `model`, an older run of the same rows, has mostly cached. It stops at the
 * first failure, and when memory ceases to be plentiful.
 */
void run_warm_like(struct run *run, struct run_ref model, const struct cancel *cancel);

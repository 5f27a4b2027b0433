/*
 * The order of a run's pages in its files. Usually each column's follow one another, which suits
 * scans. In an *interleaved* run a block's narrow pages lie side by side, so that a lookup past the
 * cache gets them with one read, and a scan has to read through the gaps.
 *
 * Either kind of reader pays about the same for each page that lies the wrong way for it. So a run
 * *leans* one step for each narrow page that lookups miss in a full cache, and one step back for
 * each that scans load, and the runs that are made from it take the order that it leans to.
 */
#pragma once

#include "kv/run/run.h"

void run_lean(struct run *run, int64_t steps);
/* Whether its readers have lost as much to its order as rewriting it would cost. */
bool run_wants_other_order(const struct run *run);
/* Whether a run that is made from these should be interleaved. The oldest is last. */
bool runs_want_interleaving(const struct run_ref *runs, size_t count);
/* Lets `run` start with some of what those have learnt. */
void run_lean_like(struct run *run, const struct run_ref *runs, size_t count);

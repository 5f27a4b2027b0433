/* Decides a condition for a whole chunk, from the bounds of its columns and without reading them.
 */
#pragma once

#include "kv/store.h"
#include "sql/expr/evaluate.h"

enum verdict { VERDICT_NO_ROWS, VERDICT_SOME_ROWS, VERDICT_ALL_ROWS };

struct bounds_test;

/*
 * Works out the values that `condition` compares columns with, so the test holds for the present
 * parameters only. Gives NULL if bounds can never decide it. Any thread may use the result.
 */
MUST_USE enum status bounds_test_create(struct arena *arena, const struct expr *condition,
                                        struct eval_env *env, const struct bounds_test **test,
                                        struct error *err);
/* The condition's columns are the scanner's fields. `test` may be NULL. */
enum verdict bounds_test_apply(const struct bounds_test *test, struct store_scanner *scanner);

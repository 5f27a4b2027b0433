/* Finds members of JSON values, which are valid and have no space around them. */
#pragma once

#include "sql/functions/define.h"
#include "sql/types/json.h"

/* Whether a JSON string stands for `text`. */
bool json_string_is(struct slice string, struct slice text);
/* Each of these gives a slice without data if there is no such member. A negative index counts from
 * the end. */
struct slice json_field(struct slice json, struct slice key);
struct slice json_element(struct slice json, int64_t index);
/* Reads a step of a path as an array's index. */
bool json_step_index(struct slice step, int64_t *index);

/* What the Tab key offers, judged by the words before it. */
#pragma once

#include "cli/terminal/editor.h"

/* `context` is the shell. */
completion_fn complete_input;

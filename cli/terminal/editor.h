/*
 * Line editing, history and completion, by readline. A process can have one editor.
 *
 * History is kept in $BENNU_HISTORY or ~/.bennu_history, a statement to an entry. An entry that
 * starts with a space or mentions a password is left out.
 */
#pragma once

#include "base/buffer.h"

struct editor;

struct completion {
    struct slice text; /* The entry so far, with the line that is being edited. */
    struct slice word; /* The part of `text` to complete, which ends at the cursor. */
    struct slice
        qualifier;   /* What stands before `word` and is replaced with it, such as "orders.". */
    bool wants_file; /* Set this to have file names offered. */
    size_t count;
    struct buffer offers; /* Each with a NUL after it. */
};

typedef void completion_fn(void *context, struct completion *completion);
/* Passes over an offer that does not start with the word. */
void completion_offer(struct completion *completion, struct slice offer);

MUST_USE enum status editor_open(completion_fn *complete, void *context, struct editor **editor,
                                 struct error *err);
void editor_close(struct editor *editor);

/* As source_read(). Pasted text is given a line at a time. */
MUST_USE enum status editor_read(struct editor *editor, const char *prompt, struct slice *line,
                                 struct error *err);
/* Forgets the pasted lines that have not been read. */
void editor_drop_pasted(struct editor *editor);

void editor_extend_entry(struct editor *editor, struct slice lines);
/* Adds the entry to the history. */
void editor_end_entry(struct editor *editor);

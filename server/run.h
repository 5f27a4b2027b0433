/* Running one statement for a client, under either protocol. */
#pragma once

#include "server/peer.h"

struct run {
    bennu_stmt *stmt;
    struct slice sql;
    struct slice formats; /* As for reply_columns(). */
    bool describe;        /* Send the columns first. */
    uint64_t shape;       /* If not 0, what run_shape() must still give. */
    uint32_t row_limit;   /* 0 for none. */
    bool resumed;         /* It has given rows before. */
    bool suspended;       /* Set if it stopped at the limit. */
};

/* Sends the rows and the tag, and does any COPY with the client. */
MUST_USE enum status run_statement(struct peer *peer, struct run *run, struct error *err);

/* A hash, not 0, of the types of the statement's columns. */
uint64_t run_shape(bennu_stmt *stmt);

/* The next token of `*sql` that is not space, a comment or a semicolon; empty at the end. */
struct slice run_next_token(struct slice *sql);
bool run_token_is(struct slice token, const char *word);

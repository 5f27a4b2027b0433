/*
 * A statement that takes its rows one by one from a program, as parameters. It keeps its
 * transaction, and the session, from when it is opened until it is finished or freed.
 */
#pragma once

#include "exec/statement.h"

struct append_request {
    const char *table; /* Names are written as in SQL. */
    const char *const *columns;
    size_t count;
    bool upsert;
};

/* A failure of any of these fails the transaction, and leaves the statement only to be freed. */
MUST_USE enum status appender_open(struct session *session, const struct append_request *request,
                                   struct statement **statement, struct error *err);
MUST_USE enum status appender_add_row(struct statement *statement, struct error *err);
MUST_USE enum status appender_finish(struct statement *statement, struct error *err);

/* Fails the transaction if the statement is an appender that has not finished. */
void appender_abandon(struct statement *statement);

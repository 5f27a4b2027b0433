/*
 * The state of one parse, and what the grammar's actions call to build the tree. A function that
 * returns a pointer gives NULL on failure, with the error set.
 */
#pragma once

#include "sql/parse/statement.h"
#include "sql/parse/tokens.h"

struct parser {
    struct token_reader reader;
    struct arena *arena;
    struct error *err;
    bool failed;
    uint32_t question_marks;
    bool numbered_parameters;
    struct syntax_statement *statement;
    struct syntax_expr *expr;
    /* Definitions do not nest, so their clauses gather here until the statement takes them. */
    struct parser_definition *definition;
    syntax_option_list options;
};

struct parser_definition {
    struct syntax_create_table table;
    struct syntax_create_index index;
    struct syntax_column_definition *column; /* The one whose constraints are being read. */
    bool nullable;                           /* That column was declared NULL. */
    const char *constraint_name;             /* For the next constraint. */
    syntax_action_list actions;
};

/* Generated from grammar/. Feeds it `start`, then tokens up to a semicolon or the end. */
MUST_USE enum status grammar_run(struct parser *p, int start);

/* ---- builder.c ---- */

void *build_new(struct parser *p, size_t size);
enum status build_unsupported(struct parser *p, uint32_t position, const char *what);
enum status build_error(struct parser *p, uint32_t position, const char *message);
/* A syntax error at a token that was read earlier. */
enum status build_unexpected(struct parser *p, uint32_t position);
/* The text from `position` through the last token that the grammar has taken. */
const char *build_span(struct parser *p, uint32_t position);
enum status build_integer(struct parser *p, struct token number, int64_t *value);

struct syntax_path *build_path(struct parser *p, struct syntax_path *path, struct token part);
enum status build_name(struct parser *p, const struct syntax_path *path, struct syntax_name *name);

static inline struct syntax_name build_word(struct token token)
{
    return (struct syntax_name){NULL, token.text, token.position};
}

struct syntax_type *build_type(struct parser *p, const struct syntax_path *path,
                               syntax_expr_list modifiers);
enum status build_type_zone(struct parser *p, struct syntax_type *type, struct token zone);

/* With `count` arguments after it. */
struct syntax_expr *build_expr(struct parser *p, enum syntax_expr_kind kind, uint32_t position,
                               size_t count, ...);
struct syntax_expr *build_list(struct parser *p, enum syntax_expr_kind kind, uint32_t position,
                               syntax_expr_list args);
struct syntax_expr *build_literal(struct parser *p, enum syntax_expr_kind kind, struct token token);
struct syntax_expr *build_parameter(struct parser *p, struct token token);
struct syntax_expr *build_subquery(struct parser *p, enum syntax_expr_kind kind, uint32_t position,
                                   struct syntax_query *query);
/* `left` is NULL for a prefix operator. */
struct syntax_expr *build_operator(struct parser *p, struct token sign, struct syntax_expr *left,
                                   struct syntax_expr *right);
struct syntax_expr *build_junction(struct parser *p, enum syntax_expr_kind kind,
                                   struct syntax_expr *left, struct syntax_expr *right);
/* LIKE, ILIKE or SIMILAR TO. `escape` may be NULL. */
struct syntax_expr *build_match(struct parser *p, struct token sign, struct syntax_expr *text,
                                struct syntax_expr *pattern, struct syntax_expr *escape);
struct syntax_expr *build_cast(struct parser *p, uint32_t position, struct syntax_expr *value,
                               const struct syntax_type *type);
/* A typed literal. `first` and `last` are an interval's fields, or NULL. */
struct syntax_expr *build_typed(struct parser *p, const struct syntax_type *type,
                                struct token string, const char *first, const char *last);
struct syntax_expr *build_call(struct parser *p, struct syntax_name name, syntax_expr_list args);
/* A call with up to four arguments, of which those that are NULL are left out. */
struct syntax_expr *build_special(struct parser *p, const char *name, uint32_t position,
                                  struct syntax_expr *a, struct syntax_expr *b,
                                  struct syntax_expr *c, struct syntax_expr *d);
struct syntax_expr *build_sequence_call(struct parser *p, struct token function,
                                        struct syntax_name sequence);

struct syntax_query *build_query(struct parser *p, enum syntax_query_kind kind, uint32_t position);
struct syntax_query *build_set(struct parser *p, struct token operation, bool all,
                               struct syntax_query *left, struct syntax_query *right);
/* Adds the clauses in `tail` to a query, which may be a parenthesised one that has some. */
enum status build_query_tail(struct parser *p, struct syntax_query *query,
                             const struct syntax_query *tail);
struct syntax_query *build_table_query(struct parser *p, struct syntax_name table);
struct syntax_source *build_source(struct parser *p, enum syntax_source_kind kind,
                                   uint32_t position);
struct syntax_source *build_join(struct parser *p, int kind, struct syntax_source *left,
                                 struct syntax_source *right);
/* Ends a row of VALUES. */
enum status build_values_row(struct parser *p, struct syntax_query *query);

/* ---- definition.c ---- */

struct syntax_statement *build_statement(struct parser *p, enum syntax_statement_kind kind);
/* A query, or the CREATE TABLE AS that SELECT INTO means. */
struct syntax_statement *build_query_statement(struct parser *p, struct syntax_query *query);

/* These two add to `p->options`, which the third empties. */
enum status build_option(struct parser *p, struct syntax_name name, struct token value);
enum status build_list_option(struct parser *p, struct syntax_name name, syntax_name_list names);
syntax_option_list build_take_options(struct parser *p);

enum status build_column(struct parser *p, struct syntax_name name, const struct syntax_type *type);
enum status build_nullability(struct parser *p, uint32_t position, bool not_null);
/* Fails if the column already has a default, an identity or a generation expression. */
enum status build_column_source(struct parser *p, uint32_t position);
/* With no keys, it is on the current column, if there is one. */
struct syntax_constraint *build_constraint(struct parser *p, int kind, uint32_t position,
                                           syntax_key_list keys);
enum status build_not_null_constraint(struct parser *p, struct syntax_name column);
enum status build_key(struct parser *p, syntax_key_list *keys, struct syntax_stored value,
                      const struct syntax_order *order);
struct syntax_statement *build_create_table(struct parser *p, struct syntax_name name,
                                            struct syntax_query *query);
/* Without a query, the view maps an HBase table. */
enum status build_view(struct parser *p, struct syntax_create_view *view, struct syntax_name name,
                       struct syntax_query *query);
/* The action takes the options, split points and constraints that have gathered. */
struct syntax_action *build_action(struct parser *p, enum syntax_action_kind kind,
                                   struct syntax_name name);
struct syntax_statement *build_alter(struct parser *p, enum syntax_object object,
                                     struct syntax_name name);
struct syntax_statement *build_setting(struct parser *p, enum syntax_statement_kind kind,
                                       struct syntax_name name);

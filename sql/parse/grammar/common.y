// The parser's set-up, and the names and types that all statements use.
//
// A keyword that is not reserved stands for a name wherever the grammar has no use for it. Lemon
// decides that before it tries a state's default reduction. So where a name is optional, a keyword
// that may come instead must be shifted at once, with no empty rule to reduce before it. And sets
// of tokens (A|B) that can come at one place must be the same or have none in common.

%name grammar
%token_prefix TK_
%token_type {struct token}
%default_type {struct syntax_expr *}
%extra_context {struct parser *p}
%stack_size 0
%start_symbol input

%include {
#include <stdlib.h>

#include "base/limit.h"
#include "sql/bind/relation.h"
#include "sql/parse/builder.h"

#define grammar_ENGINEALWAYSONSTACK
#define YYNOERRORRECOVERY

/* More than any statement within the limit on nesting needs. */
#define STACK_DEPTH_MAX (20 * LIMIT_NESTING)

/* An action ends the parse with these, once the error is set, by going to the error state. */
#define REQUIRE(condition)                                      \
    do {                                                        \
        if (!(condition)) {                                     \
            p->failed = true;                                   \
            return yypParser->yytos->stateno = YY_ERROR_ACTION; \
        }                                                       \
    } while (0)
#define DO(call) REQUIRE((call) == STATUS_OK)
#define MAKE(pointer, call) REQUIRE(((pointer) = (call)) != NULL)
#define NEW(pointer) MAKE(pointer, build_new(p, sizeof *(pointer)))
#define REFUSE(token, what) DO(build_unsupported(p, (token).position, what))
#define CLEAR(value) memset(&(value), 0, sizeof(value))
#define PUSH(list, ...)                                                                           \
    do {                                                                                          \
        if ((list).count == (list).capacity) {                                                    \
            (list).items = arena_grow(p->arena, (list).items, (list).count, &(list).capacity,     \
                                      sizeof *(list).items);                                      \
            DO((list).items != NULL ? STATUS_OK : error_out_of_memory(p->err));                   \
        }                                                                                         \
        (list).items[(list).count++] = (__VA_ARGS__);                                             \
    } while (0)
#define START(list, ...)         \
    do {                         \
        CLEAR(list);             \
        PUSH(list, __VA_ARGS__); \
    } while (0)

#define NO_EXPRS ((syntax_expr_list){0})
#define NO_KEYS ((syntax_key_list){0})
#define NO_VALUE ((struct token){0})
#define WORD(word) ((struct token){word})
#define NAMED(word, token) ((struct syntax_name){NULL, word, (token).position})
#define OPTION(word, token, value) DO(build_option(p, NAMED(word, token), value))
#define STATEMENT(result, kind) MAKE(result, build_statement(p, kind))
}

%syntax_error {
    if (!p->failed)
        token_error(&p->reader, "syntax error", p->err);
    p->failed = true;
}

%stack_overflow {
    error_out_of_memory(p->err);
    p->failed = true;
}

%code {
static enum status feed(yyParser *engine, struct parser *p, int start)
{
#ifndef YYGROWABLESTACK
    /* If its first allocation fails, an older lemon falls back on a stack that it cannot grow. */
    if (engine->yystack == &engine->yystk0)
        return error_out_of_memory(p->err);
#endif
    grammar(engine, start, p->reader.token);
    for (int parentheses = 0; !p->failed;) {
        TRY(token_next(&p->reader, p->err));
        parentheses += (p->reader.token.kind == TK_LP) - (p->reader.token.kind == TK_RP);
        grammar(engine, p->reader.token.kind, p->reader.token);
        if (parentheses > LIMIT_NESTING || engine->yytos - engine->yystack > STACK_DEPTH_MAX)
            return error_at(p->err, p->reader.token.position, SQLSTATE_TOO_COMPLEX,
                            "statement is nested more than the limit of %d levels", LIMIT_NESTING);
        if (p->reader.token.kind == 0)
            break;
    }
    return p->failed ? STATUS_ERROR : STATUS_OK;
}

enum status grammar_run(struct parser *p, int start)
{
    yyParser engine;
    grammarInit(&engine, p);
    enum status status = feed(&engine, p, start);
    grammarFinalize(&engine);
    return status;
}
}

%left UNION EXCEPT.
%left INTERSECT.
%left OR.
%left AND.
%right NOT.
%nonassoc IS ISNULL NOTNULL.
%nonassoc COMPARISON EQ.
%nonassoc BETWEEN IN LIKE ILIKE SIMILAR NOT_INFIX OVERLAPS.
%nonassoc ESCAPE.
%left SIGN QUESTION OPERATOR.
%left PLUS MINUS.
%left STAR DIVISION.
%left CARET.
%left AT_TIME_ZONE AT_LOCAL.
%left COLLATE.
%right UNARY.
%left LB.
%left RP.
%left TYPECAST.
%left JOIN CROSS LEFT FULL RIGHT INNER NATURAL.

input ::= START_STATEMENT statement(S). { p->statement = S; S->end = p->reader.previous_end; }
input ::= START_EXPRESSION expr(E). { p->expr = E; }

// Where the next token starts.
%type here {uint32_t}
here(A) ::= . { A = p->reader.token.position; }

// ---- Names ----

%type label {struct token}
label(A) ::= ID(A).
label(A) ::= reserved(A).

%type path {struct syntax_path *}
path(A) ::= ID(W). { MAKE(A, build_path(p, NULL, W)); }
path(A) ::= path(A) DOT ID(W). { MAKE(A, build_path(p, A, W)); }

%type name {struct syntax_name}
name(A) ::= path(P). { DO(build_name(p, P, &A)); }

%type word {struct syntax_name}
word(A) ::= ID(W). { A = build_word(W); }

%type names {syntax_name_list}
names(A) ::= name(N). { START(A, N); }
names(A) ::= names(A) COMMA name(N). { PUSH(A, N); }

%type name_group {syntax_name_list}
name_group(A) ::= LP names(N) RP. { A = N; }

%type name_group_opt {syntax_name_list}
name_group_opt(A) ::= . { CLEAR(A); }
name_group_opt(A) ::= name_group(A).

// No table inherits from another, so ONLY changes nothing.
%type table_name {struct syntax_name}
table_name(A) ::= name(A).
table_name(A) ::= ONLY name(N). { A = N; }

%type table_names {syntax_name_list}
table_names(A) ::= table_name(N). { START(A, N); }
table_names(A) ::= table_names(A) COMMA table_name(N). { PUSH(A, N); }

%type column {struct syntax_column}
column(A) ::= name(N). { A = (struct syntax_column){N}; }
column(A) ::= typed_column(A).

%type typed_column {struct syntax_column}
typed_column(A) ::= path(P) type(T). { A.type = T; DO(build_name(p, P, &A.name)); }

%type columns {syntax_column_list}
columns(A) ::= column(C). { START(A, C); }
columns(A) ::= columns(A) COMMA column(C). { PUSH(A, C); }

%type column_group_opt {syntax_column_list}
column_group_opt(A) ::= . { CLEAR(A); }
column_group_opt(A) ::= LP columns(C) RP. { A = C; }

%type signed_number {struct token}
signed_number(A) ::= NUMBER(A).
signed_number(A) ::= PLUS NUMBER(N). { A = N; }
signed_number(A) ::= MINUS(M) NUMBER(N). {
    struct syntax_expr *number;
    MAKE(number, build_literal(p, SYNTAX_NUMBER, N));
    MAKE(number, build_operator(p, M, NULL, number));
    A = N;
    A.text = number->text.data;
}

// ---- Types ----

%token_class field YEAR|MONTH|DAY|HOUR|MINUTE|SECOND.

%type type {struct syntax_type *}
type(A) ::= element_type(A).
type(A) ::= element_type(A) bounds. { A->array = true; }
type(A) ::= element_type(A) ARRAY. { A->array = true; }
type(A) ::= element_type(A) ARRAY bound. { A->array = true; }

bounds ::= bound.
bounds ::= bounds bound.
bound ::= LB RB.
bound ::= LB NUMBER RB.

%type element_type {struct syntax_type *}
element_type(A) ::= named_type(A).
element_type(A) ::= named_type(A) ZONE_CLAUSE(Z). { DO(build_type_zone(p, A, Z)); }
element_type ::= named_type field(F) last_field. { REFUSE(F, "an interval type with fields"); }

%type named_type {struct syntax_type *}
named_type(A) ::= path(P). { MAKE(A, build_type(p, P, NO_EXPRS)); }
named_type(A) ::= path(P) LP exprs(M) RP. { MAKE(A, build_type(p, P, M)); }

%type last_field {const char *}
last_field(A) ::= . { A = NULL; }
last_field(A) ::= TO field(F). { A = F.text; }


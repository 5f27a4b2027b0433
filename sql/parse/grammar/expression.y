// Expressions. As in PostgreSQL there are three levels: `expr` is any, `operand` lacks the forms
// that use words such as AND and NOT, and `primary` has no operator outside parentheses.

%type exprs {syntax_expr_list}
exprs(A) ::= expr(E). { START(A, E); }
exprs(A) ::= exprs(A) COMMA expr(E). { PUSH(A, E); }

%type exprs_opt {syntax_expr_list}
exprs_opt(A) ::= . { CLEAR(A); }
exprs_opt(A) ::= exprs(A).

expr_opt(A) ::= . { A = NULL; }
expr_opt(A) ::= expr(A).

%type negation {bool}
negation(A) ::= . { A = false; }
negation(A) ::= NOT. { A = true; }

%include {
#define BINARY(left, sign, right) MAKE(left, build_operator(p, sign, left, right))
#define TEST(value, kind, token, is_negated)                        \
    do {                                                            \
        MAKE(value, build_expr(p, kind, (token).position, 1, value)); \
        (value)->negated = is_negated;                              \
    } while (0)
#define SPECIAL(result, name, token, a, b, c, d) \
    MAKE(result, build_special(p, name, (token).position, a, b, c, d))
}

expr(A) ::= primary(A).
expr(A) ::= DEFAULT(T). { MAKE(A, build_expr(p, SYNTAX_DEFAULT, T.position, 0)); }
expr(A) ::= expr(A) TYPECAST(O) type(T). { MAKE(A, build_cast(p, O.position, A, T)); }
expr(A) ::= expr(A) COLLATE(O) path(C). { TEST(A, SYNTAX_COLLATE, O, false); A->path = C; }
expr(A) ::= expr(A) AT_TIME_ZONE(O) expr(Z). { SPECIAL(A, "timezone", O, Z, A, NULL, NULL); }
expr(A) ::= expr(A) AT_LOCAL(O). { SPECIAL(A, "timezone", O, A, NULL, NULL, NULL); }
expr(A) ::= PLUS|MINUS(O) expr(E). [UNARY] { MAKE(A, build_operator(p, O, NULL, E)); }
expr(A) ::= SIGN(O) expr(E). { MAKE(A, build_operator(p, O, NULL, E)); }
expr(A) ::= expr(A) CARET(O) expr(B). { BINARY(A, O, B); }
expr(A) ::= expr(A) STAR|DIVISION(O) expr(B). { BINARY(A, O, B); }
expr(A) ::= expr(A) PLUS|MINUS(O) expr(B). { BINARY(A, O, B); }
expr(A) ::= expr(A) SIGN|QUESTION(O) expr(B). { BINARY(A, O, B); }
expr(A) ::= expr(A) named_sign(O) expr(B). [SIGN] { BINARY(A, O, B); }
expr(A) ::= expr(A) COMPARISON|EQ(O) expr(B). { BINARY(A, O, B); }
expr(A) ::= expr(A) AND expr(B). { MAKE(A, build_junction(p, SYNTAX_AND, A, B)); }
expr(A) ::= expr(A) OR expr(B). { MAKE(A, build_junction(p, SYNTAX_OR, A, B)); }
expr(A) ::= NOT(O) expr(E). { MAKE(A, build_expr(p, SYNTAX_NOT, O.position, 1, E)); }
expr(A) ::= expr(A) match(O) expr(B). [LIKE] { MAKE(A, build_match(p, O, A, B, NULL)); }
expr(A) ::= expr(A) match(O) expr(B) ESCAPE expr(E). [LIKE] {
    MAKE(A, build_match(p, O, A, B, E));
}
expr(A) ::= expr(A) ISNULL(O). { TEST(A, SYNTAX_IS_NULL, O, false); }
expr(A) ::= expr(A) NOTNULL(O). { TEST(A, SYNTAX_IS_NULL, O, true); }
expr(A) ::= expr(A) IS(O) negation(N) NULL. { TEST(A, SYNTAX_IS_NULL, O, N); }
expr(A) ::= expr(A) IS(O) negation(N) TRUE. { TEST(A, SYNTAX_IS_TRUE, O, N); }
expr(A) ::= expr(A) IS(O) negation(N) FALSE. { TEST(A, SYNTAX_IS_FALSE, O, N); }
expr(A) ::= expr(A) IS(O) negation(N) UNKNOWN. { TEST(A, SYNTAX_IS_UNKNOWN, O, N); }
expr ::= expr IS(O) negation JSON. { REFUSE(O, "IS JSON"); }
expr(A) ::= expr(A) IS(O) negation(N) DISTINCT FROM expr(B). {
    MAKE(A, build_expr(p, SYNTAX_IS_DISTINCT, O.position, 2, A, B));
    A->negated = N;
}
expr(A) ::= expr(A) between(O) symmetry(S) operand(L) AND expr(H). [BETWEEN] {
    MAKE(A, build_expr(p, SYNTAX_BETWEEN, O.position, 3, A, L, H));
    A->negated = O.kind == TK_NOT_INFIX;
    A->number = S;
}
expr(A) ::= expr(A) in(O) LP in_items(L) RP. {
    L.items[0] = A;
    MAKE(A, build_list(p, SYNTAX_IN, O.position, L));
    A->negated = O.kind == TK_NOT_INFIX;
}
expr(A) ::= expr(A) in(O) nested_query(Q). [UNARY] {
    struct syntax_expr *rows;
    MAKE(rows, build_subquery(p, SYNTAX_SUBQUERY, Q->position, Q));
    MAKE(A, build_expr(p, SYNTAX_ANY, O.position, 2, A, rows));
    A->operator_name = "=";
    if (O.kind == TK_NOT_INFIX)
        TEST(A, SYNTAX_NOT, O, false);
}
expr(A) ::= expr(A) quantified_sign(O) ANY|SOME|ALL(Q) quantified(B). {
    MAKE(A, build_expr(p, Q.kind == TK_ALL ? SYNTAX_ALL : SYNTAX_ANY, O.position, 2, A, B));
    A->operator_name = O.text;
    A->negated = O.kind == TK_NOT_INFIX;
}
expr(A) ::= expr(A) OVERLAPS(O) expr(B). {
    if (A->kind != SYNTAX_ROW || A->args.count != 2 || B->kind != SYNTAX_ROW || B->args.count != 2)
        DO(build_error(p, O.position, "wrong number of parameters on a side of OVERLAPS"));
    SPECIAL(A, "overlaps", O, A->args.items[0], A->args.items[1], B->args.items[0],
            B->args.items[1]);
}

// These give a token of the kind NOT_INFIX when they are negated.
%type between {struct token}
between(A) ::= BETWEEN(A).
between(A) ::= NOT_INFIX(A) BETWEEN.

%type in {struct token}
in(A) ::= IN(A).
in(A) ::= NOT_INFIX(A) IN.

%type match {struct token}
match(A) ::= like(A).
match(A) ::= SIMILAR(A) TO. { A.text = "~"; }
match(A) ::= NOT_INFIX(A) SIMILAR TO. { A.text = "~"; }

%type like {struct token}
like(A) ::= LIKE(A). { A.text = "~~"; }
like(A) ::= ILIKE(A). { A.text = "~~*"; }
like(A) ::= NOT_INFIX(A) LIKE. { A.text = "~~"; }
like(A) ::= NOT_INFIX(A) ILIKE. { A.text = "~~*"; }

%type symmetry {bool}
symmetry(A) ::= . { A = false; }
symmetry(A) ::= SYMMETRIC|ASYMMETRIC(T). { A = T.kind == TK_SYMMETRIC; }

// The first item is a place for the value that is looked for.
%type in_items {syntax_expr_list}
in_items(A) ::= expr(E). { START(A, NULL); PUSH(A, E); }
in_items(A) ::= in_items(A) COMMA expr(E). { PUSH(A, E); }

%token_class sign COMPARISON|EQ|SIGN|QUESTION|PLUS|MINUS|STAR|DIVISION|CARET.

%type named_sign {struct token}
named_sign(A) ::= OPERATOR LP sign(S) RP. { A = S; }
named_sign(A) ::= OPERATOR LP ID DOT sign(S) RP. { A = S; }

%type quantified_sign {struct token}
quantified_sign(A) ::= COMPARISON|EQ(A).
quantified_sign(A) ::= SIGN|QUESTION(A).
quantified_sign(A) ::= named_sign(A).
quantified_sign(A) ::= like(A).

quantified(A) ::= LP expr(E) RP. { A = E; }
quantified(A) ::= nested_query(Q). { MAKE(A, build_subquery(p, SYNTAX_SUBQUERY, Q->position, Q)); }

operand(A) ::= primary(A).
operand(A) ::= operand(A) TYPECAST(O) type(T). { MAKE(A, build_cast(p, O.position, A, T)); }
operand(A) ::= PLUS|MINUS(O) operand(E). [UNARY] { MAKE(A, build_operator(p, O, NULL, E)); }
operand(A) ::= SIGN(O) operand(E). { MAKE(A, build_operator(p, O, NULL, E)); }
operand(A) ::= operand(A) CARET(O) operand(B). { BINARY(A, O, B); }
operand(A) ::= operand(A) STAR|DIVISION(O) operand(B). { BINARY(A, O, B); }
operand(A) ::= operand(A) PLUS|MINUS(O) operand(B). { BINARY(A, O, B); }
operand(A) ::= operand(A) SIGN(O) operand(B). { BINARY(A, O, B); }
operand(A) ::= operand(A) COMPARISON|EQ(O) operand(B). { BINARY(A, O, B); }

// ---- Primaries ----

primary(A) ::= NUMBER(T). { MAKE(A, build_literal(p, SYNTAX_NUMBER, T)); }
primary(A) ::= STRING(T). { MAKE(A, build_literal(p, SYNTAX_STRING, T)); }
primary(A) ::= NULL(T). { MAKE(A, build_expr(p, SYNTAX_NULL, T.position, 0)); }
primary(A) ::= TRUE|FALSE(T). {
    MAKE(A, build_expr(p, SYNTAX_BOOLEAN, T.position, 0));
    A->number = T.kind == TK_TRUE;
}
primary(A) ::= PARAMETER|QUESTION(T). { MAKE(A, build_parameter(p, T)); }
primary(A) ::= path(P). { MAKE(A, build_expr(p, SYNTAX_COLUMN, P->position, 0)); A->path = P; }
primary(A) ::= path(P) DOT STAR. {
    MAKE(A, build_expr(p, SYNTAX_STAR, P->position, 0));
    A->path = P;
}
primary(A) ::= literal_type(T) STRING(S). { MAKE(A, build_typed(p, T, S, NULL, NULL)); }
primary(A) ::= literal_type(T) STRING(S) field(F) last_field(L). {
    MAKE(A, build_typed(p, T, S, F.text, L != NULL ? L : F.text));
}
primary(A) ::= LP expr(E) RP. { A = E; }
primary(A) ::= LP expr(E) RP DOT(D) ID|STAR(F). {
    struct syntax_path *path;
    NEW(path);
    if (F.kind != TK_STAR)
        MAKE(path, build_path(p, path, F));
    MAKE(A, build_expr(p, SYNTAX_FIELD, D.position, 1, E));
    A->path = path;
}
primary(A) ::= LP(T) exprs(L) COMMA expr(E) RP. {
    PUSH(L, E);
    MAKE(A, build_list(p, SYNTAX_ROW, T.position, L));
}
primary(A) ::= ROW_CALL(T) LP exprs_opt(L) RP. {
    MAKE(A, build_list(p, SYNTAX_ROW, T.position, L));
}
primary(A) ::= nested_query(Q). [UNARY] {
    MAKE(A, build_subquery(p, SYNTAX_SUBQUERY, Q->position, Q));
}
primary(A) ::= EXISTS(T) nested_query(Q). {
    MAKE(A, build_subquery(p, SYNTAX_EXISTS, T.position, Q));
}
primary(A) ::= ARRAY(T) nested_query(Q). {
    MAKE(A, build_subquery(p, SYNTAX_ARRAY_QUERY, T.position, Q));
}
primary(A) ::= ARRAY(T) LB exprs_opt(L) RB. { MAKE(A, build_list(p, SYNTAX_ARRAY, T.position, L)); }
primary ::= ARRAY LB LB(T). [TYPECAST] { REFUSE(T, "an array of more than one dimension"); }
primary(A) ::= primary(A) LB(T) expr(I) RB. {
    MAKE(A, build_expr(p, SYNTAX_SUBSCRIPT, T.position, 2, A, I));
}
primary(A) ::= primary(A) LB(T) expr_opt(L) COLON expr_opt(H) RB. {
    MAKE(A, build_expr(p, SYNTAX_SLICE, T.position, 3, A, L, H));
}
primary(A) ::= CASE(T) case_arms(C) else_opt(E) END. {
    A = C;
    if (E == NULL)
        MAKE(E, build_expr(p, SYNTAX_NULL, T.position, 0));
    PUSH(A->args, E);
    A->position = T.position;
}
primary(A) ::= CAST(O) LP expr(E) AS type(T) RP. { MAKE(A, build_cast(p, O.position, E, T)); }
primary(A) ::= VALUE_FOR(F) name(S). { MAKE(A, build_sequence_call(p, F, S)); }
primary(A) ::= special_call(A).
primary(A) ::= call(A) within_group(W) filter(F) over(O). {
    if (W.count > 0 && (A->call->order.count > 0 || A->call->distinct))
        DO(build_error(p, A->position, "cannot use ORDER BY or DISTINCT with WITHIN GROUP"));
    if (W.count > 0)
        A->call->order = W;
    A->call->within_group = W.count > 0;
    A->call->filter = F;
    A->call->over = O;
}

%type literal_type {struct syntax_type *}
literal_type(A) ::= literal_base(A).
literal_type(A) ::= literal_base(A) ZONE_CLAUSE(Z). { DO(build_type_zone(p, A, Z)); }

%type literal_base {struct syntax_type *}
literal_base(A) ::= path(P). { MAKE(A, build_type(p, P, NO_EXPRS)); }
literal_base(A) ::= path(P) LP arguments(M) RP. { MAKE(A, build_type(p, P, M)); }

case_arms(A) ::= expr_opt(E) WHEN(T) expr(C) THEN expr(R). {
    MAKE(A, E != NULL ? build_expr(p, SYNTAX_CASE, T.position, 3, E, C, R)
                      : build_expr(p, SYNTAX_CASE, T.position, 2, C, R));
    A->number = A->args.count == 3;
}
case_arms(A) ::= case_arms(A) WHEN expr(C) THEN expr(R). { PUSH(A->args, C); PUSH(A->args, R); }

else_opt(A) ::= . { A = NULL; }
else_opt(A) ::= ELSE expr(E). { A = E; }

// ---- Calls ----

%include {
#define CALL(result, path, args)                    \
    do {                                            \
        struct syntax_name function;                \
        DO(build_name(p, path, &function));         \
        MAKE(result, build_call(p, function, args)); \
    } while (0)
}

call(A) ::= path(P) LP RP. { CALL(A, P, NO_EXPRS); }
call(A) ::= path(P) LP STAR RP. { CALL(A, P, NO_EXPRS); A->call->star = true; }
call(A) ::= path(P) LP arguments(L) RP. { CALL(A, P, L); }
call(A) ::= path(P) LP arguments(L) order_by(O) RP. { CALL(A, P, L); A->call->order = O; }
call(A) ::= path(P) LP ALL|DISTINCT(Q) arguments(L) order_by_opt(O) RP. {
    CALL(A, P, L);
    A->call->distinct = Q.kind == TK_DISTINCT;
    A->call->order = O;
}

%type arguments {syntax_expr_list}
arguments(A) ::= argument(E). { START(A, E); }
arguments(A) ::= arguments(A) COMMA argument(E). { PUSH(A, E); }

argument(A) ::= expr(A).
argument(A) ::= path(P) ARROW expr(E). {
    MAKE(A, build_expr(p, SYNTAX_NAMED, P->position, 1, E));
    A->path = P;
}
argument ::= VARIADIC(T) expr. { REFUSE(T, "VARIADIC"); }

%type within_group {syntax_order_list}
within_group(A) ::= . { CLEAR(A); }
within_group(A) ::= WITHIN_GROUP LP order_by(O) RP. { A = O; }

filter(A) ::= . { A = NULL; }
filter(A) ::= FILTER LP WHERE expr(E) RP. { A = E; }

%token_class session_value CURRENT_DATE|CURRENT_TIME|CURRENT_TIMESTAMP|LOCALTIME|LOCALTIMESTAMP
    CURRENT_USER|CURRENT_ROLE|SESSION_USER|USER|CURRENT_SCHEMA|CURRENT_CATALOG.

special_call(A) ::= session_value(T). { MAKE(A, build_call(p, build_word(T), NO_EXPRS)); }
special_call(A) ::= session_value(T) LP exprs_opt(L) RP. {
    MAKE(A, build_call(p, build_word(T), L));
}
special_call(A) ::= EXTRACT(T) LP ID|STRING(F) FROM expr(E) RP. {
    struct syntax_expr *field;
    MAKE(field, build_literal(p, SYNTAX_STRING, F));
    SPECIAL(A, "extract", T, field, E, NULL, NULL);
}
special_call(A) ::= POSITION(T) LP operand(N) IN operand(H) RP. {
    SPECIAL(A, "position", T, H, N, NULL, NULL);
}
special_call(A) ::= SUBSTRING(T) LP exprs(L) RP. { MAKE(A, build_call(p, build_word(T), L)); }
special_call(A) ::= OVERLAY(T) LP exprs(L) RP. { MAKE(A, build_call(p, build_word(T), L)); }
special_call(A) ::= SUBSTRING(T) LP expr(E) FROM expr(F) for_opt(N) RP. {
    SPECIAL(A, "substring", T, E, F, N, NULL);
}
special_call(A) ::= SUBSTRING(T) LP expr(E) FOR expr(N) from_opt(F) RP. {
    if (F == NULL)
        MAKE(F, build_literal(p, SYNTAX_NUMBER, (struct token){"1", 1, T.position}));
    SPECIAL(A, "substring", T, E, F, N, NULL);
}
special_call(A) ::= SUBSTRING(T) LP expr(E) SIMILAR expr(P) ESCAPE expr(X) RP. {
    SPECIAL(A, "substring", T, E, P, X, NULL);
}
special_call(A) ::= OVERLAY(T) LP expr(E) PLACING expr(R) FROM expr(F) for_opt(N) RP. {
    SPECIAL(A, "overlay", T, E, R, F, N);
}
special_call(A) ::= TRIM(T) LP trim_side(S) exprs(L) RP. { MAKE(A, build_call(p, NAMED(S, T), L)); }
special_call(A) ::= TRIM(T) LP trim_side(S) expr_opt(C) FROM exprs(L) RP. {
    if (C != NULL)
        PUSH(L, C);
    MAKE(A, build_call(p, NAMED(S, T), L));
}

for_opt(A) ::= . { A = NULL; }
for_opt(A) ::= FOR expr(E). { A = E; }

from_opt(A) ::= . { A = NULL; }
from_opt(A) ::= FROM expr(E). { A = E; }

%type trim_side {const char *}
trim_side(A) ::= . { A = "btrim"; }
trim_side(A) ::= BOTH. { A = "btrim"; }
trim_side(A) ::= LEADING. { A = "ltrim"; }
trim_side(A) ::= TRAILING. { A = "rtrim"; }

// ---- Windows ----

%type over {struct syntax_window *}
over(A) ::= . { A = NULL; }
over(A) ::= OVER window(W). { A = W; }
over(A) ::= OVER ID(N). {
    NEW(A);
    *A = (struct syntax_window){.base = N.text, .bare = true, .position = N.position};
}

%type window {struct syntax_window *}
window(A) ::= LP(T) window_body(W) RP. { W->position = T.position; A = W; }
window(A) ::= LP(T) ID(N) window_body(W) RP. { W->position = T.position; W->base = N.text; A = W; }

%type window_body {struct syntax_window *}
window_body(A) ::= window_order(A).
window_body(A) ::= PARTITION BY exprs(L) window_order(W). { A = W; A->partition = L; }

%type window_order {struct syntax_window *}
window_order(A) ::= window_frame(A).
window_order(A) ::= order_by(O) window_frame(W). { W->order = O; A = W; }

%type window_frame {struct syntax_window *}
window_frame(A) ::= . { NEW(A); }
window_frame(A) ::= RANGE|ROWS|GROUPS(U) frame(F) exclusion(X). {
    F->unit = U.kind == TK_RANGE ? FRAME_RANGE : U.kind == TK_ROWS ? FRAME_ROWS : FRAME_GROUPS;
    F->exclusion = X;
    NEW(A);
    A->frame = F;
}

%type frame {struct syntax_frame *}
frame(A) ::= frame_bound(S). {
    NEW(A);
    *A = (struct syntax_frame){.start = S, .end = {BOUND_CURRENT_ROW, NULL, S.position}};
}
frame(A) ::= BETWEEN frame_bound(S) AND frame_bound(E). { NEW(A); A->start = S; A->end = E; }

%type frame_bound {struct syntax_bound}
frame_bound(A) ::= CURRENT(T) ROW. { A = (struct syntax_bound){BOUND_CURRENT_ROW, 0, T.position}; }
frame_bound(A) ::= UNBOUNDED(T) PRECEDING|FOLLOWING(D). {
    int kind = D.kind == TK_PRECEDING ? BOUND_UNBOUNDED_PRECEDING : BOUND_UNBOUNDED_FOLLOWING;
    A = (struct syntax_bound){kind, NULL, T.position};
}
frame_bound(A) ::= expr(E) PRECEDING|FOLLOWING(D). {
    int kind = D.kind == TK_PRECEDING ? BOUND_PRECEDING : BOUND_FOLLOWING;
    A = (struct syntax_bound){kind, E, E->position};
}

%type exclusion {int}
exclusion(A) ::= . { A = EXCLUDE_NO_OTHERS; }
exclusion(A) ::= EXCLUDE NO OTHERS. { A = EXCLUDE_NO_OTHERS; }
exclusion(A) ::= EXCLUDE CURRENT ROW. { A = EXCLUDE_CURRENT_ROW; }
exclusion(A) ::= EXCLUDE GROUP. { A = EXCLUDE_GROUP; }
exclusion(A) ::= EXCLUDE TIES. { A = EXCLUDE_TIES; }


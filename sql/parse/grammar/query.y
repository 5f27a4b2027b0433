// Queries. One in parentheses stays a `nested_query` for as long as more parentheses close around
// it, because only what follows them tells an expression from a query.

%type query {struct syntax_query *}
query(A) ::= bare_query(A).
query(A) ::= nested_query(A). [UNARY]

%type nested_query {struct syntax_query *}
nested_query(A) ::= LP bare_query(Q) RP. { A = Q; }
nested_query(A) ::= LP nested_query(Q) RP. { A = Q; }

%type bare_query {struct syntax_query *}
bare_query(A) ::= simple_query(A).
bare_query(A) ::= query_term(A) tail(T). { DO(build_query_tail(p, A, T)); }
bare_query(A) ::= with(W) query_term(Q) tail_opt(T). {
    if (Q->with != NULL)
        DO(build_error(p, Q->position, "multiple WITH clauses not allowed"));
    Q->with = W;
    A = Q;
    if (T != NULL)
        DO(build_query_tail(p, A, T));
}

%type query_term {struct syntax_query *}
query_term(A) ::= simple_query(A).
query_term(A) ::= nested_query(A).

%type simple_query {struct syntax_query *}
simple_query(A) ::= values(A).
simple_query(A) ::= TABLE table_name(N). { MAKE(A, build_table_query(p, N)); }
simple_query(A) ::= query_term(A) UNION|EXCEPT(O) all(L) query_term(B). {
    MAKE(A, build_set(p, O, L, A, B));
}
simple_query(A) ::= query_term(A) INTERSECT(O) all(L) query_term(B). {
    MAKE(A, build_set(p, O, L, A, B));
}
simple_query(A) ::= select_list(A) from(F) where(W) group_by(G) having(H) windows(N). {
    A->select.from = F;
    A->select.where = W;
    A->select.having = H;
    A->select.windows = N;
    if (G != NULL) {
        A->select.group_by = G->args;
        A->select.group_distinct = G->number;
    }
}

%type all {bool}
all(A) ::= . { A = false; }
all(A) ::= ALL|DISTINCT(T). { A = T.kind == TK_ALL; }

%type values {struct syntax_query *}
values(A) ::= value_cells(A) RP. { DO(build_values_row(p, A)); }

// The cells of all rows go straight into one list.
%type value_cells {struct syntax_query *}
value_cells(A) ::= VALUES(T) LP expr(E). {
    MAKE(A, build_query(p, SYNTAX_QUERY_VALUES, T.position));
    PUSH(A->values.cells, E);
}
value_cells(A) ::= value_cells(A) COMMA expr(E). { PUSH(A->values.cells, E); }
value_cells(A) ::= values(A) COMMA LP expr(E). { PUSH(A->values.cells, E); }

// ---- SELECT ----

%type hints {syntax_hint_list}
hints(A) ::= . { CLEAR(A); }
hints(A) ::= HINT(T). { DO(token_hints(&p->reader, T, &A, p->err)); }

%type select_verb {struct syntax_query *}
select_verb(A) ::= SELECT(T) hints(H). {
    MAKE(A, build_query(p, SYNTAX_QUERY_SELECT, T.position));
    A->select.hints = H;
}

%type select_list {struct syntax_query *}
select_list(A) ::= select_verb(A) all_opt.
select_list(A) ::= select_targets(A).
select_list(A) ::= select_targets(A) INTO name(N). { A->select.into = N; }
select_list(A) ::= select_targets(A) INTO TABLE name(N). { A->select.into = N; }
select_list(A) ::= select_targets(A) INTO TEMP|TEMPORARY table_opt name(N). {
    A->select.into = N;
    A->select.into_temporary = true;
}

%type select_targets {struct syntax_query *}
select_targets(A) ::= select_verb(A) all_opt targets(T). { A->select.targets = T; }
select_targets(A) ::= select_verb(A) DISTINCT targets(T). {
    A->select.distinct = true;
    A->select.targets = T;
}
select_targets(A) ::= select_verb(A) DISTINCT ON LP exprs(L) RP targets(T). {
    A->select.distinct_on = L;
    A->select.targets = T;
}

all_opt ::= .
all_opt ::= ALL.

table_opt ::= .
table_opt ::= TABLE.

%type targets {syntax_target_list}
targets(A) ::= target(T). { START(A, T); }
targets(A) ::= targets(A) COMMA target(T). { PUSH(A, T); }

%type target {struct syntax_target}
target(A) ::= expr(E). { A = (struct syntax_target){E, NULL, p->reader.previous_end}; }
target(A) ::= expr(E) AS label(L). { A = (struct syntax_target){E, L.text}; }
target(A) ::= expr(E) ID|DESC|ASC|USER|COLUMN|DEFAULT|CHECK|TABLE|LEFT|RIGHT|END(L). {
    A = (struct syntax_target){E, L.text};
}
target(A) ::= STAR(T). {
    CLEAR(A);
    MAKE(A.expr, build_expr(p, SYNTAX_STAR, T.position, 0));
    NEW(A.expr->path);
}

where(A) ::= . { A = NULL; }
where(A) ::= WHERE expr(E). { A = E; }
where ::= WHERE CURRENT_OF(T) ID. { REFUSE(T, "WHERE CURRENT OF"); }

having(A) ::= . { A = NULL; }
having(A) ::= HAVING expr(E). { A = E; }

// The node only carries the list, and in its number whether it is DISTINCT.
group_by(A) ::= . { A = NULL; }
group_by(A) ::= GROUP(T) BY groupings(L). { MAKE(A, build_list(p, SYNTAX_ROW, T.position, L)); }
group_by(A) ::= GROUP(T) BY ALL|DISTINCT(Q) groupings(L). {
    MAKE(A, build_list(p, SYNTAX_ROW, T.position, L));
    A->number = Q.kind == TK_DISTINCT;
}

%type groupings {syntax_expr_list}
groupings(A) ::= grouping(G). { START(A, G); }
groupings(A) ::= groupings(A) COMMA grouping(G). { PUSH(A, G); }

grouping(A) ::= expr(A).
grouping(A) ::= LP(T) RP. { MAKE(A, build_expr(p, SYNTAX_ROW, T.position, 0)); }
grouping(A) ::= GROUPING_SETS(T) SETS LP groupings(L) RP. {
    MAKE(A, build_list(p, SYNTAX_GROUPING_SETS, T.position, L));
}

%type windows {syntax_window_list}
windows(A) ::= . { CLEAR(A); }
windows(A) ::= WINDOW window_list(L). { A = L; }

%type window_list {syntax_window_list}
window_list(A) ::= ID(N) AS window(W). { W->name = N.text; START(A, W); }
window_list(A) ::= window_list(A) COMMA ID(N) AS window(W). { W->name = N.text; PUSH(A, W); }

// ---- ORDER BY, LIMIT and locking, which gather in a query of their own ----

%type order_by {syntax_order_list}
order_by(A) ::= ORDER BY expr(E) direction(D). { D.expr = E; START(A, D); }
order_by(A) ::= order_by(A) COMMA expr(E) direction(D). { D.expr = E; PUSH(A, D); }

%type order_by_opt {syntax_order_list}
order_by_opt(A) ::= . { CLEAR(A); }
order_by_opt(A) ::= order_by(A).

%type direction {struct syntax_order}
direction(A) ::= descending(D). { A = (struct syntax_order){.descending = D}; }
direction(A) ::= descending(D) NULLS_PLACE(N). {
    A = (struct syntax_order){NULL, D, N.text[0] == 'f' ? SYNTAX_NULLS_FIRST : SYNTAX_NULLS_LAST};
}

%type descending {bool}
descending(A) ::= . { A = false; }
descending(A) ::= ASC|DESC(T). { A = T.kind == TK_DESC; }
descending(A) ::= USING COMPARISON(T). {
    if (T.text[1] != '\0')
        DO(build_unexpected(p, T.position));
    A = T.text[0] == '>';
}

%type tail_opt {struct syntax_query *}
tail_opt(A) ::= . { A = NULL; }
tail_opt(A) ::= tail(A).

%type tail {struct syntax_query *}
tail(A) ::= order_by(O). { NEW(A); A->order = O; }
tail(A) ::= tail_clause(A).
tail(A) ::= tail(A) tail_clause(C). { DO(build_query_tail(p, A, C)); }

%type tail_clause {struct syntax_query *}
tail_clause(A) ::= LIMIT expr(E). { NEW(A); A->limit.count = E; }
tail_clause(A) ::= LIMIT ALL(T). {
    NEW(A);
    MAKE(A->limit.count, build_expr(p, SYNTAX_NULL, T.position, 0));
}
tail_clause(A) ::= OFFSET expr(E). { NEW(A); A->limit.offset = E; }
tail_clause(A) ::= OFFSET expr(E) ROW|ROWS. { NEW(A); A->limit.offset = E; }
tail_clause(A) ::= FETCH FIRST|NEXT fetch_count(E) ties(T). {
    NEW(A);
    A->limit = (struct syntax_limit){.count = E, .with_ties = T};
}
tail_clause(A) ::= FOR(T) lock_strength(U) lock_tables(N) lock_wait(W). {
    NEW(A);
    PUSH(A->locks, (struct syntax_lock){U, W == TK_NOWAIT, W == TK_SKIP, N, T.position});
}
tail_clause(A) ::= FOR READ ONLY. { NEW(A); }

fetch_count(A) ::= primary(A) ROW|ROWS.
fetch_count(A) ::= ROW|ROWS(T). {
    MAKE(A, build_literal(p, SYNTAX_NUMBER, (struct token){"1", 1, T.position}));
}

%type ties {bool}
ties(A) ::= ONLY. { A = false; }
ties(A) ::= WITH TIES. { A = true; }

%type lock_strength {bool}
lock_strength(A) ::= UPDATE. { A = true; }
lock_strength(A) ::= NO KEY UPDATE. { A = true; }
lock_strength(A) ::= SHARE. { A = false; }
lock_strength(A) ::= KEY SHARE. { A = false; }

%type lock_tables {syntax_name_list}
lock_tables(A) ::= . { CLEAR(A); }
lock_tables(A) ::= OF names(N). { A = N; }

%type lock_wait {int}
lock_wait(A) ::= . { A = 0; }
lock_wait(A) ::= NOWAIT. { A = TK_NOWAIT; }
lock_wait(A) ::= SKIP LOCKED. { A = TK_SKIP; }

// ---- WITH ----

%type with {struct syntax_with *}
with(A) ::= WITH cte(C). { NEW(A); PUSH(A->tables, *C); }
with(A) ::= WITH RECURSIVE cte(C). { NEW(A); A->recursive = true; PUSH(A->tables, *C); }
with(A) ::= with(A) COMMA cte(C). { PUSH(A->tables, *C); }

%type cte {struct syntax_cte *}
cte(A) ::= word(N) name_group_opt(C) AS cte_mode(M) LP query(Q) RP. {
    NEW(A);
    *A = (struct syntax_cte){N, C, Q, M};
}
cte ::= word(N) name_group_opt AS cte_mode LP write RP. {
    REFUSE(N, "a data-modifying statement in WITH");
}
cte ::= word name_group_opt AS cte_mode LP query RP CYCLE|SEARCH(T). {
    REFUSE(T, "SEARCH or CYCLE");
}

%type cte_mode {int}
cte_mode(A) ::= . { A = SYNTAX_CTE_DEFAULT; }
cte_mode(A) ::= MATERIALIZED. { A = SYNTAX_CTE_MATERIALIZED; }
cte_mode(A) ::= NOT MATERIALIZED. { A = SYNTAX_CTE_INLINED; }

// ---- FROM ----

%type from {syntax_source_list}
from(A) ::= . { CLEAR(A); }
from(A) ::= FROM sources(L). { A = L; }

%type sources {syntax_source_list}
sources(A) ::= source(S). { START(A, S); }
sources(A) ::= sources(A) COMMA source(S). { PUSH(A, S); }

%type source {struct syntax_source *}
source(A) ::= table_source(A).
source(A) ::= table_source(A) TABLESAMPLE word(M) LP exprs(L) RP seed(S). {
    struct syntax_sample *sample;
    NEW(sample);
    *sample = (struct syntax_sample){M, L, S};
    A->table.sample = sample;
}
source(A) ::= derived(A).
source(A) ::= derived(A) alias(N). { A->alias = *N; }
source(A) ::= join(A).
source(A) ::= LP join(J) RP alias(N). { A = J; A->alias = *N; }

seed(A) ::= . { A = NULL; }
seed(A) ::= REPEATABLE LP expr(E) RP. { A = E; }

%type alias {struct syntax_alias *}
alias(A) ::= word(N) column_group_opt(C). { NEW(A); *A = (struct syntax_alias){N, C}; }
alias(A) ::= AS word(N) column_group_opt(C). { NEW(A); *A = (struct syntax_alias){N, C}; }

%type table_source {struct syntax_source *}
table_source(A) ::= table(A).
table_source(A) ::= table(A) alias(N). { A->alias = *N; }
table_source(A) ::= table(A) as_of(T). { A->table.as_of = T; }
table_source(A) ::= table(A) as_of(T) alias(N). { A->table.as_of = T; A->alias = *N; }
table_source(A) ::= table(A) alias(N) as_of(T). { A->table.as_of = T; A->alias = *N; }

as_of(A) ::= FOR_SYSTEM_TIME AS OF operand(E). { A = E; }

%type table {struct syntax_source *}
table(A) ::= table_name(N). {
    MAKE(A, build_source(p, SYNTAX_SOURCE_TABLE, N.position));
    A->table.name = N;
}
table(A) ::= path(P) LP typed_columns(C) RP. {
    MAKE(A, build_source(p, SYNTAX_SOURCE_TABLE, P->position));
    DO(build_name(p, P, &A->table.name));
    A->table.dynamic = C;
}

%type typed_columns {syntax_column_list}
typed_columns(A) ::= typed_column(C). { START(A, C); }
typed_columns(A) ::= typed_columns(A) COMMA typed_column(C). { PUSH(A, C); }

%type derived {struct syntax_source *}
derived(A) ::= derived_body(A).
derived(A) ::= LATERAL derived_body(S). { A = S; A->lateral = true; }

%type derived_body {struct syntax_source *}
derived_body(A) ::= nested_query(Q). [UNARY] {
    MAKE(A, build_source(p, SYNTAX_SOURCE_QUERY, Q->position));
    A->query = Q;
}
derived_body(A) ::= functions(A).
derived_body(A) ::= functions(A) WITH_ORDINALITY. { A->function.ordinality = true; }

%type functions {struct syntax_source *}
functions(A) ::= call(C). {
    MAKE(A, build_source(p, SYNTAX_SOURCE_FUNCTION, C->position));
    PUSH(A->function.calls, C);
}
functions(A) ::= ROWS_FROM(T) FROM LP exprs(L) RP. {
    MAKE(A, build_source(p, SYNTAX_SOURCE_FUNCTION, T.position));
    A->function.calls = L;
}

%type join {struct syntax_source *}
join(A) ::= LP join(J) RP. { A = J; }
join(A) ::= source(A) CROSS JOIN source(B). { MAKE(A, build_join(p, SYNTAX_JOIN_INNER, A, B)); }
join(A) ::= source(A) NATURAL join_kind(K) source(B). {
    MAKE(A, build_join(p, K, A, B));
    A->join.natural = true;
}
join(A) ::= source(A) join_kind(K) source(B) ON expr(E). {
    MAKE(A, build_join(p, K, A, B));
    A->join.condition = E;
}
join(A) ::= source(A) join_kind(K) source(B) USING name_group(N) using_alias(U). {
    MAKE(A, build_join(p, K, A, B));
    A->join.using = N;
    A->join.using_alias = U;
}

%type using_alias {const char *}
using_alias(A) ::= . { A = NULL; }
using_alias(A) ::= AS ID(N). { A = N.text; }

%type join_kind {int}
join_kind(A) ::= JOIN. { A = SYNTAX_JOIN_INNER; }
join_kind(A) ::= INNER JOIN. { A = SYNTAX_JOIN_INNER; }
join_kind(A) ::= LEFT outer_opt JOIN. { A = SYNTAX_JOIN_LEFT; }
join_kind(A) ::= RIGHT outer_opt JOIN. { A = SYNTAX_JOIN_RIGHT; }
join_kind(A) ::= FULL outer_opt JOIN. { A = SYNTAX_JOIN_FULL; }

outer_opt ::= .
outer_opt ::= OUTER.


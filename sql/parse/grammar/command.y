// Statements that define nothing: COPY, transactions, settings, cursors, upkeep and privileges.

%type statement {struct syntax_statement *}
statement(A) ::= runnable(A).
statement(A) ::= definition(A).

%type runnable {struct syntax_statement *}
runnable(A) ::= query(Q). { MAKE(A, build_query_statement(p, Q)); }
runnable(A) ::= write(W). { STATEMENT(A, SYNTAX_WRITE); A->write = W; }

// A statement within another, which knows its own text.
%type inner {struct syntax_statement *}
inner(A) ::= here(P) runnable(S). { S->start = P - 1; S->end = p->reader.previous_end; A = S; }

option_group_opt ::= .
option_group_opt ::= option_group.
option_group ::= LP options RP.
options ::= option.
options ::= options COMMA option.

%type option_name {struct syntax_name}
option_name(A) ::= ID|NULL|DEFAULT|FULL|CONCURRENTLY(W). { A = build_word(W); }
option_name(A) ::= ANALYZE|ANALYSE(W). { A = NAMED("analyze", W); }

option ::= option_name(N). { DO(build_option(p, N, NO_VALUE)); }
option ::= option_name(N) option_value(V). { DO(build_option(p, N, V)); }
option ::= option_name(N) STAR(V). { DO(build_option(p, N, V)); }
option ::= option_name(N) name_group(L). { DO(build_list_option(p, N, L)); }

// ---- COPY ----

statement(A) ::= copied(A) FROM|TO(D) copy_file(F) copy_options copy_where(W). {
    bool from = D.kind == TK_FROM;
    if ((!from && W.expr != NULL) || (from && A->copy->query != NULL))
        DO(build_error(p, D.position, from ? "cannot copy into a query"
                                           : "WHERE clause not allowed with COPY TO"));
    A->copy->from = from;
    A->copy->file = F;
    A->copy->options = build_take_options(p);
    A->copy->where = W;
}

%type copied {struct syntax_statement *}
copied(A) ::= COPY name(N) column_group_opt(C). {
    STATEMENT(A, SYNTAX_COPY);
    NEW(A->copy);
    A->copy->table = N;
    A->copy->columns = C;
}
copied(A) ::= COPY LP(T) inner(S) RP. {
    if (S->kind == SYNTAX_CREATE_TABLE)
        REFUSE(T, "COPY (SELECT INTO)");
    STATEMENT(A, SYNTAX_COPY);
    NEW(A->copy);
    A->copy->query = S;
}

%type copy_file {const char *}
copy_file(A) ::= STRING(T). { A = T.text; }
copy_file(A) ::= STDIN|STDOUT. { A = NULL; }
copy_file ::= PROGRAM(T). { REFUSE(T, "COPY with PROGRAM"); }

%type copy_where {struct syntax_stored}
copy_where(A) ::= . { CLEAR(A); }
copy_where(A) ::= WHERE stored(E). { A = E; }

copy_options ::= with_opt option_group.
copy_options ::= with_opt old_options.

old_options ::= .
old_options ::= old_options old_option.

old_option ::= CSV|BINARY(T). { OPTION("format", T, T); }
old_option ::= HEADER|FREEZE(T). { OPTION(T.text, T, NO_VALUE); }
old_option ::= DELIMITER|NULL|QUOTE|ESCAPE|ENCODING(T) as_opt STRING(V). { OPTION(T.text, T, V); }
old_option ::= forced(N) STAR(V). { DO(build_option(p, N, V)); }
old_option ::= forced(N) names(L). { DO(build_list_option(p, N, L)); }

%type forced {struct syntax_name}
forced(A) ::= FORCE(T) QUOTE. { A = NAMED("force_quote", T); }
forced(A) ::= FORCE(T) NULL. { A = NAMED("force_null", T); }
forced(A) ::= FORCE(T) NOT NULL. { A = NAMED("force_not_null", T); }

as_opt ::= .
as_opt ::= AS.

// ---- Transactions ----

%include {
#define WITH_OPTIONS(result, kind)                 \
    do {                                           \
        STATEMENT(result, kind);                   \
        (result)->options = build_take_options(p); \
    } while (0)
#define WITH_NAME(result, kind, given) \
    do {                               \
        WITH_OPTIONS(result, kind);    \
        (result)->name = given;        \
    } while (0)
#define WITH_NAMES(result, kind, given) \
    do {                                \
        WITH_OPTIONS(result, kind);     \
        (result)->names = given;        \
    } while (0)
}

statement(A) ::= BEGIN work_opt modes_opt. { WITH_OPTIONS(A, SYNTAX_BEGIN); A->text = "BEGIN"; }
statement(A) ::= START TRANSACTION modes_opt. {
    WITH_OPTIONS(A, SYNTAX_BEGIN);
    A->text = "START TRANSACTION";
}
statement(A) ::= COMMIT|END work_opt chain(C). { STATEMENT(A, SYNTAX_COMMIT); A->chain = C; }
statement(A) ::= ROLLBACK|ABORT work_opt chain(C). { STATEMENT(A, SYNTAX_ROLLBACK); A->chain = C; }
statement(A) ::= ROLLBACK|ABORT work_opt TO savepoint(N). { WITH_NAME(A, SYNTAX_ROLLBACK_TO, N); }
statement(A) ::= SAVEPOINT word(N). { WITH_NAME(A, SYNTAX_SAVEPOINT, N); }
statement(A) ::= RELEASE savepoint(N). { WITH_NAME(A, SYNTAX_RELEASE, N); }
statement(A) ::= SET TRANSACTION modes. { WITH_OPTIONS(A, SYNTAX_SET_TRANSACTION); }
statement(A) ::= SET SESSION|LOCAL TRANSACTION modes. { WITH_OPTIONS(A, SYNTAX_SET_TRANSACTION); }
statement(A) ::= SET SESSION|LOCAL CHARACTERISTICS AS TRANSACTION modes. {
    WITH_OPTIONS(A, SYNTAX_SET_CHARACTERISTICS);
}
statement ::= SET CONSTRAINTS(T). { REFUSE(T, "SET CONSTRAINTS"); }
statement ::= PREPARE(T) TRANSACTION STRING. { REFUSE(T, "two-phase commit"); }
statement ::= COMMIT|END PREPARED(T) STRING. { REFUSE(T, "two-phase commit"); }
statement ::= ROLLBACK|ABORT PREPARED(T) STRING. { REFUSE(T, "two-phase commit"); }
statement(A) ::= LOCK table_opt table_names(N) lock_mode(M) nowait. {
    WITH_NAMES(A, SYNTAX_LOCK_TABLE, N);
    A->text = M;
}

work_opt ::= .
work_opt ::= WORK|TRANSACTION.

%type chain {bool}
chain(A) ::= . { A = false; }
chain(A) ::= AND CHAIN. { A = true; }
chain(A) ::= AND NO CHAIN. { A = false; }

%type savepoint {struct syntax_name}
savepoint(A) ::= word(A).
savepoint(A) ::= SAVEPOINT word(N). { A = N; }

modes_opt ::= .
modes_opt ::= modes.
modes ::= mode.
modes ::= modes mode.
modes ::= modes COMMA mode.

mode ::= ISOLATION(T) LEVEL isolation(L). { OPTION("transaction_isolation", T, WORD(L)); }
mode ::= READ(T) ONLY. { OPTION("transaction_read_only", T, WORD("true")); }
mode ::= READ(T) WRITE. { OPTION("transaction_read_only", T, WORD("false")); }
mode ::= negation(N) DEFERRABLE(T). {
    OPTION("transaction_deferrable", T, WORD(N ? "false" : "true"));
}

%type isolation {const char *}
isolation(A) ::= SERIALIZABLE. { A = "serializable"; }
isolation(A) ::= REPEATABLE READ. { A = "repeatable read"; }
isolation(A) ::= READ COMMITTED. { A = "read committed"; }
isolation(A) ::= READ UNCOMMITTED. { A = "read uncommitted"; }

%type lock_mode {const char *}
lock_mode(A) ::= . { A = "access exclusive"; }
lock_mode(A) ::= IN lock_words(W) MODE. { A = W; }

%type lock_words {const char *}
lock_words(A) ::= ACCESS SHARE. { A = "access share"; }
lock_words(A) ::= ROW SHARE. { A = "row share"; }
lock_words(A) ::= ROW EXCLUSIVE. { A = "row exclusive"; }
lock_words(A) ::= SHARE UPDATE EXCLUSIVE. { A = "share update exclusive"; }
lock_words(A) ::= SHARE. { A = "share"; }
lock_words(A) ::= SHARE ROW EXCLUSIVE. { A = "share row exclusive"; }
lock_words(A) ::= EXCLUSIVE. { A = "exclusive"; }
lock_words(A) ::= ACCESS EXCLUSIVE. { A = "access exclusive"; }

nowait ::= .
nowait ::= NOWAIT(T). { OPTION(T.text, T, NO_VALUE); }

// ---- Settings ----

statement(A) ::= SET assigned(N). { MAKE(A, build_setting(p, SYNTAX_SET, N)); }
statement(A) ::= SET SESSION|LOCAL(S) assigned(N). {
    MAKE(A, build_setting(p, SYNTAX_SET, N));
    A->set->local = S.kind == TK_LOCAL;
}
statement(A) ::= SET SESSION|LOCAL(T) AUTHORIZATION set_value. {
    MAKE(A, build_setting(p, SYNTAX_SET, NAMED("session_authorization", T)));
}
statement(A) ::= RESET setting_or_all(N). { MAKE(A, build_setting(p, SYNTAX_RESET, N)); }
statement(A) ::= SHOW setting_or_all(N). { MAKE(A, build_setting(p, SYNTAX_SHOW, N)); }
statement(A) ::= alter SYSTEM SET assigned(N). {
    MAKE(A, build_setting(p, SYNTAX_SET, N));
    A->set->system = true;
}
statement(A) ::= alter SYSTEM RESET setting_or_all(N). {
    MAKE(A, build_setting(p, SYNTAX_RESET, N));
    A->set->system = true;
}

%type assigned {struct syntax_name}
assigned(A) ::= setting_name(A) TO|EQ set_values.
assigned(A) ::= TIME_ZONE(T) LOCAL. { A = build_word(T); }
assigned(A) ::= TIME_ZONE(T) set_value. { A = build_word(T); }
assigned(A) ::= ROLE(T) set_value. { A = build_word(T); }
assigned(A) ::= ROLE(T) TO|EQ set_value. { A = build_word(T); }
assigned(A) ::= SCHEMA(T) set_value. { A = NAMED("search_path", T); }
assigned(A) ::= NAMES(T) set_value. { A = NAMED("client_encoding", T); }

set_values ::= set_value.
set_values ::= set_values COMMA set_value.
set_value ::= option_value(V). {
    if (V.kind != TK_DEFAULT)
        OPTION(NULL, V, V);
}

%type setting_name {struct syntax_name}
setting_name(A) ::= word(A).
setting_name(A) ::= setting_name(A) DOT ID(W). {
    A.name = arena_printf(p->arena, "%s.%s", A.name, W.text);
    DO(A.name != NULL ? STATUS_OK : error_out_of_memory(p->err));
    if (strlen(A.name) > (size_t)SYNTAX_PATH_PARTS_MAX * LIMIT_NAME_SIZE)
        DO(build_unexpected(p, W.position));
}

%type setting_or_all {struct syntax_name}
setting_or_all(A) ::= setting_name(A).
setting_or_all(A) ::= ALL(T). { A = NAMED(NULL, T); }
setting_or_all(A) ::= TIME_ZONE(T). { A = build_word(T); }
setting_or_all(A) ::= TRANSACTION(T) ISOLATION LEVEL. { A = NAMED("transaction_isolation", T); }
setting_or_all(A) ::= SESSION(T) AUTHORIZATION. { A = NAMED("session_authorization", T); }

statement(A) ::= SHOW TABLES in_schema(N) like_pattern(P). {
    WITH_NAME(A, SYNTAX_SHOW_TABLES, N);
    A->text = P;
}
statement(A) ::= SHOW SCHEMAS like_pattern(P). { STATEMENT(A, SYNTAX_SHOW_SCHEMAS); A->text = P; }
statement(A) ::= SHOW CREATE relation_kind(K) name(N). {
    WITH_NAME(A, SYNTAX_SHOW_CREATE, N);
    A->object = K;
}

%type in_schema {struct syntax_name}
in_schema(A) ::= . { CLEAR(A); }
in_schema(A) ::= IN|FROM word(N). { A = N; }

%type like_pattern {const char *}
like_pattern(A) ::= . { A = NULL; }
like_pattern(A) ::= LIKE STRING(T). { A = T.text; }

// ---- EXPLAIN, prepared statements and cursors ----

statement(A) ::= explain(A) explained(S). { S->end = p->reader.previous_end; A->inner = S; }

%type explain {struct syntax_statement *}
explain(A) ::= EXPLAIN_OPTIONS option_group. { WITH_OPTIONS(A, SYNTAX_EXPLAIN); }
explain(A) ::= EXPLAIN flags. { WITH_OPTIONS(A, SYNTAX_EXPLAIN); }

%type explained {struct syntax_statement *}
explained(A) ::= here(P) runnable(S). { S->start = P - 1; A = S; }
explained(A) ::= here(P) execute(S). { S->start = P - 1; A = S; }
explained ::= here CREATE|DECLARE(T). { REFUSE(T, "EXPLAIN of this statement"); }

flags ::= .
flags ::= flags VERBOSE|FULL|FREEZE(T). { OPTION(T.text, T, NO_VALUE); }
flags ::= flags ANALYZE|ANALYSE(T). { OPTION("analyze", T, NO_VALUE); }

statement(A) ::= prepare(A) AS inner(S). { A->inner = S; }
statement(A) ::= prepare_types(A) RP AS inner(S). { A->inner = S; }
statement(A) ::= execute(A).
statement(A) ::= DEALLOCATE word_or_all(N). { WITH_NAME(A, SYNTAX_DEALLOCATE, N); }
statement(A) ::= DEALLOCATE PREPARE word_or_all(N). { WITH_NAME(A, SYNTAX_DEALLOCATE, N); }
statement(A) ::= DISCARD ALL|PLANS|SEQUENCES|TEMP|TEMPORARY(T). {
    STATEMENT(A, SYNTAX_DISCARD);
    A->text = T.kind == TK_TEMPORARY ? "temp" : T.text;
}

%type prepare {struct syntax_statement *}
prepare(A) ::= PREPARE word(N). { WITH_NAME(A, SYNTAX_PREPARE, N); }

%type prepare_types {struct syntax_statement *}
prepare_types(A) ::= prepare(A) LP type(T). { PUSH(A->types, T); }
prepare_types(A) ::= prepare_types(A) COMMA type(T). { PUSH(A->types, T); }

%type execute {struct syntax_statement *}
execute(A) ::= EXECUTE word(N). { WITH_NAME(A, SYNTAX_EXECUTE, N); }
execute(A) ::= EXECUTE word(N) LP exprs(L) RP. {
    WITH_NAME(A, SYNTAX_EXECUTE, N);
    A->arguments = L;
}

%type word_or_all {struct syntax_name}
word_or_all(A) ::= word(A).
word_or_all(A) ::= ALL(T). { A = NAMED(NULL, T); }

statement(A) ::= DECLARE word(N) cursor_options CURSOR hold FOR inner(S). {
    if (S->kind != SYNTAX_QUERY)
        DO(build_unexpected(p, S->start + 1));
    WITH_NAME(A, SYNTAX_DECLARE, N);
    A->inner = S;
}
statement(A) ::= CLOSE word_or_all(N). { WITH_NAME(A, SYNTAX_CLOSE, N); }
statement(A) ::= FETCH|MOVE(V) cursor(N). {
    WITH_NAME(A, V.kind == TK_FETCH ? SYNTAX_FETCH : SYNTAX_MOVE, N);
    A->fetch = (struct syntax_fetch){SYNTAX_FORWARD, 1};
}
statement(A) ::= FETCH|MOVE(V) movement(M) cursor(N). {
    WITH_NAME(A, V.kind == TK_FETCH ? SYNTAX_FETCH : SYNTAX_MOVE, N);
    A->fetch = M;
}

cursor_options ::= .
cursor_options ::= cursor_options SCROLL|BINARY|INSENSITIVE(T). { OPTION(T.text, T, NO_VALUE); }
cursor_options ::= cursor_options NO(T) SCROLL. { OPTION("no_scroll", T, NO_VALUE); }

hold ::= .
hold ::= WITHOUT HOLD.
hold ::= WITH HOLD(T). { OPTION(T.text, T, NO_VALUE); }

%type cursor {struct syntax_name}
cursor(A) ::= word(A).
cursor(A) ::= FROM|IN word(N). { A = N; }

%type movement {struct syntax_fetch}
movement(A) ::= NEXT. { A = (struct syntax_fetch){SYNTAX_FORWARD, 1}; }
movement(A) ::= FORWARD. { A = (struct syntax_fetch){SYNTAX_FORWARD, 1}; }
movement(A) ::= PRIOR. { A = (struct syntax_fetch){SYNTAX_BACKWARD, 1}; }
movement(A) ::= BACKWARD. { A = (struct syntax_fetch){SYNTAX_BACKWARD, 1}; }
movement(A) ::= FIRST. { A = (struct syntax_fetch){SYNTAX_ABSOLUTE, 1}; }
movement(A) ::= LAST. { A = (struct syntax_fetch){SYNTAX_ABSOLUTE, -1}; }
movement(A) ::= row_count(N). { A = (struct syntax_fetch){SYNTAX_FORWARD, N}; }
movement(A) ::= FORWARD row_count(N). { A = (struct syntax_fetch){SYNTAX_FORWARD, N}; }
movement(A) ::= BACKWARD row_count(N). { A = (struct syntax_fetch){SYNTAX_BACKWARD, N}; }
movement(A) ::= ABSOLUTE integer(N). { A = (struct syntax_fetch){SYNTAX_ABSOLUTE, N}; }
movement(A) ::= RELATIVE integer(N). { A = (struct syntax_fetch){SYNTAX_RELATIVE, N}; }

%type row_count {int64_t}
row_count(A) ::= integer(A).
row_count(A) ::= ALL. { A = INT64_MAX; }

%type integer {int64_t}
integer(A) ::= signed_number(N). { DO(build_integer(p, N, &A)); }

// ---- Upkeep ----

statement(A) ::= FLUSH tables_opt(N). { WITH_NAMES(A, SYNTAX_FLUSH, N); }
statement(A) ::= CHECKPOINT. { STATEMENT(A, SYNTAX_FLUSH); A->text = "CHECKPOINT"; }
statement(A) ::= COMPACT tables_opt(N). { WITH_NAMES(A, SYNTAX_COMPACT, N); }
statement(A) ::= CHECK TABLE names(N). { WITH_NAMES(A, SYNTAX_CHECK_TABLE, N); }
statement(A) ::= ANALYZE|ANALYSE upkeep_options analyzed_opt(N). {
    WITH_NAMES(A, SYNTAX_ANALYZE, N);
}
statement(A) ::= VACUUM upkeep_options analyzed_opt(N). { WITH_NAMES(A, SYNTAX_VACUUM, N); }
statement(A) ::= UPDATE STATISTICS analyzed(N) all_opt. {
    WITH_NAMES(A, SYNTAX_ANALYZE, N);
    A->text = "UPDATE STATISTICS";
}
statement(A) ::= BACKUP TO STRING(T). { STATEMENT(A, SYNTAX_BACKUP); A->text = T.text; }
statement(A) ::= LOAD STRING(T). { STATEMENT(A, SYNTAX_LOAD); A->text = T.text; }

upkeep_options ::= option_group.
upkeep_options ::= flags.

%type tables_opt {syntax_name_list}
tables_opt(A) ::= . { CLEAR(A); }
tables_opt(A) ::= table_opt names(N). { A = N; }

%type analyzed_opt {syntax_name_list}
analyzed_opt(A) ::= . { CLEAR(A); }
analyzed_opt(A) ::= analyzed(A).

// Statistics are always gathered for all of a table's columns.
%type analyzed {syntax_name_list}
analyzed(A) ::= name(N) name_group_opt. { START(A, N); }
analyzed(A) ::= analyzed(A) COMMA name(N) name_group_opt. { PUSH(A, N); }

// ---- Roles and privileges ----

statement(A) ::= create role_kind word(N) with_opt role_options. {
    WITH_NAME(A, SYNTAX_CREATE_ROLE, N);
}
statement(A) ::= alter USER|ROLE role(N) role_change. {
    MAKE(A, build_alter(p, SYNTAX_OBJECT_ROLE, N));
}

role_kind ::= ROLE.
role_kind ::= USER(T). { OPTION("login", T, NO_VALUE); }

role_change ::= role_options. {
    REQUIRE(build_action(p, SYNTAX_SET_OPTIONS, (struct syntax_name){0}));
}
role_change ::= WITH(T) role_options. { REQUIRE(build_action(p, SYNTAX_SET_OPTIONS, AT_TOKEN(T))); }
role_change ::= RENAME(T) TO word(W). {
    struct syntax_action *action;
    ACTION(action, SYNTAX_RENAME, AT_TOKEN(T));
    action->new_name = W;
}

role_options ::= .
role_options ::= role_options role_option.

role_option ::= word(N). { DO(build_option(p, N, NO_VALUE)); }
role_option ::= password(T) STRING(V). { OPTION("password", T, V); }
role_option ::= password(T) NULL. { OPTION("password", T, NO_VALUE); }
role_option ::= CONNECTION(T) LIMIT signed_number(N). { OPTION("connection_limit", T, N); }
role_option ::= VALID(T) UNTIL STRING(V). { OPTION("valid_until", T, V); }
role_option ::= IN(T) ROLE names(N). { DO(build_list_option(p, NAMED("in_role", T), N)); }

%type password {struct token}
password(A) ::= PASSWORD(A).
password(A) ::= ENCRYPTED(A) PASSWORD.

statement(A) ::= GRANT granted(G) TO grantees(R) grant_option(O). {
    STATEMENT(A, SYNTAX_GRANT);
    A->grant = G;
    G->grantees = R;
    G->grant_option = O;
}
statement(A) ::= REVOKE revoked(G) FROM grantees(R) cascade(C). {
    STATEMENT(A, SYNTAX_REVOKE);
    A->grant = G;
    A->cascade = C;
    G->grantees = R;
}

%type grant_option {bool}
grant_option(A) ::= . { A = false; }
grant_option(A) ::= WITH GRANT|ADMIN OPTION. { A = true; }

%type revoked {struct syntax_grant *}
revoked(A) ::= granted(A).
revoked(A) ::= GRANT|ADMIN OPTION FOR granted(G). { A = G; A->grant_option = true; }

%type granted {struct syntax_grant *}
granted(A) ::= privileges(L). { NEW(A); A->privileges = L; A->object = SYNTAX_OBJECT_ROLE; }
granted(A) ::= privileges(L) ON grant_objects(G). { G->privileges = L; A = G; }

%type privileges {syntax_name_list}
privileges(A) ::= privilege(W). { START(A, build_word(W)); }
privileges(A) ::= privileges(A) COMMA privilege(W). { PUSH(A, build_word(W)); }

%type privilege {struct token}
privilege(A) ::= ID|SELECT|REFERENCES|CREATE(A).
privilege(A) ::= ALL(A).
privilege(A) ::= ALL(A) PRIVILEGES.
privilege ::= privilege LP(T). { REFUSE(T, "a privilege on columns"); }

%type grant_objects {struct syntax_grant *}
grant_objects(A) ::= names(N). { NEW(A); A->object = SYNTAX_OBJECT_TABLE; A->objects = N; }
grant_objects(A) ::= grantable(K) names(N). { NEW(A); A->object = K; A->objects = N; }
grant_objects(A) ::= ALL TABLES|SEQUENCES(K) IN SCHEMA names(N). {
    NEW(A);
    A->object = K.kind == TK_TABLES ? SYNTAX_OBJECT_TABLE : SYNTAX_OBJECT_SEQUENCE;
    A->all_in_schema = true;
    A->objects = N;
}

%type grantable {int}
grantable(A) ::= TABLE. { A = SYNTAX_OBJECT_TABLE; }
grantable(A) ::= SEQUENCE. { A = SYNTAX_OBJECT_SEQUENCE; }
grantable(A) ::= SCHEMA. { A = SYNTAX_OBJECT_SCHEMA; }
grantable(A) ::= DATABASE. { A = SYNTAX_OBJECT_DATABASE; }

%type grantees {syntax_name_list}
grantees(A) ::= role(R). { START(A, R); }
grantees(A) ::= grantees(A) COMMA role(R). { PUSH(A, R); }

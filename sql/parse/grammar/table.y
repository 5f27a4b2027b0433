// CREATE, ALTER and DROP.

%include {
#define TABLE_DEFINITION (&p->definition->table)
#define INDEX_DEFINITION (&p->definition->index)
#define COLUMN_DEFINITION (p->definition->column)
#define ACTION(result, kind, name) MAKE(result, build_action(p, kind, name))
#define AT_TOKEN(token) NAMED(NULL, token)
}

create ::= CREATE. { NEW(p->definition); }
alter ::= ALTER. { NEW(p->definition); }

%type if_exists {bool}
if_exists(A) ::= . { A = false; }
if_exists(A) ::= IF_EXISTS. { A = true; }

%type if_not_exists {bool}
if_not_exists(A) ::= . { A = false; }
if_not_exists(A) ::= IF_NOT_EXISTS. { A = true; }

%type cascade {bool}
cascade(A) ::= . { A = false; }
cascade(A) ::= CASCADE|RESTRICT(T). { A = T.kind == TK_CASCADE; }

// A table that is logged gives all that UNLOGGED promises.
%type temporary {bool}
temporary(A) ::= . { A = false; }
temporary(A) ::= UNLOGGED. { A = false; }
temporary(A) ::= TEMP|TEMPORARY. { A = true; }
temporary(A) ::= LOCAL TEMP|TEMPORARY. { A = true; }
temporary(A) ::= GLOBAL TEMP|TEMPORARY. { A = true; }

%type stored {struct syntax_stored}
stored(A) ::= here(P) expr(E). { A.expr = E; MAKE(A.sql, build_span(p, P)); }

// ---- Options, which gather in the parser ----

%type option_value {struct token}
option_value(A) ::= ID|STRING|TRUE|FALSE|ON|DEFAULT|ALL(A).
option_value(A) ::= signed_number(A).

setting ::= name(N) EQ option_value(V). { DO(build_option(p, N, V)); }

settings ::= setting.
settings ::= settings COMMA setting.

parameters ::= parameter.
parameters ::= parameters COMMA parameter.
parameter ::= setting.
parameter ::= name(N). { DO(build_option(p, N, NO_VALUE)); }

storage_clause ::= setting.
storage_clause ::= WITH LP parameters RP.
storage_clause ::= SPLIT ON LP exprs(L) RP. {
    for (size_t i = 0; i < L.count; i++)
        PUSH(TABLE_DEFINITION->splits, L.items[i]->kind == SYNTAX_ROW
                                           ? L.items[i]->args
                                           : (syntax_expr_list){&L.items[i], 1, 1});
}

// ---- CREATE TABLE ----

%type definition {struct syntax_statement *}
definition(A) ::= create temporary(T) TABLE if_not_exists(I) name(N) elements table_clauses. {
    MAKE(A, build_create_table(p, N, NULL));
    A->if_exists = I;
    A->create_table->temporary = T;
}
definition(A) ::= create temporary(T) TABLE if_not_exists(I) name(N) table_head AS query(Q)
                  no_data(D). {
    MAKE(A, build_create_table(p, N, Q));
    A->if_exists = I;
    A->create_table->temporary = T;
    A->create_table->no_data = D;
}

table_head ::= table_clauses.
table_head ::= elements table_clauses.

%type no_data {bool}
no_data(A) ::= . { A = false; }
no_data(A) ::= WITH DATA. { A = false; }
no_data(A) ::= WITH NO DATA. { A = true; }

table_clauses ::= .
table_clauses ::= table_clauses storage_clause.
table_clauses ::= table_clauses COMMA setting.
table_clauses ::= table_clauses ON COMMIT PRESERVE ROWS.
table_clauses ::= table_clauses ON COMMIT DELETE ROWS. {
    TABLE_DEFINITION->on_commit = SYNTAX_COMMIT_DELETE;
}
table_clauses ::= table_clauses ON COMMIT DROP. {
    TABLE_DEFINITION->on_commit = SYNTAX_COMMIT_DROP;
}
table_clauses ::= table_clauses INHERITS(T). { REFUSE(T, "table inheritance"); }
table_clauses ::= table_clauses USING|TABLESPACE(T). { REFUSE(T, "USING or TABLESPACE"); }
table_clauses ::= table_clauses PARTITION(T). {
    build_unsupported(p, T.position, "table partitioning");
    DO(error_hint(p->err, "Every table is split into regions by its key. See SPLIT ON."));
}

elements ::= LP RP.
elements ::= LP element_list RP.
element_list ::= element. { COLUMN_DEFINITION = NULL; }
element_list ::= element_list COMMA element. { COLUMN_DEFINITION = NULL; }

element ::= name(N). { DO(build_column(p, N, NULL)); }
element ::= column_definition.
element ::= table_constraint.
element ::= constraint_name NOT NULL name(N). { DO(build_not_null_constraint(p, N)); }
element ::= NOT NULL name(N). { DO(build_not_null_constraint(p, N)); }
element ::= LIKE name(N) like_options. {
    PUSH(TABLE_DEFINITION->likes,
         (struct syntax_like){N, TABLE_DEFINITION->columns.count, build_take_options(p)});
}

like_options ::= .
like_options ::= like_options INCLUDING|EXCLUDING(T) ID|ALL(W). {
    OPTION(W.text, W, WORD(T.kind == TK_INCLUDING ? "true" : "false"));
}

column_definition ::= typed_column(C). { DO(build_column(p, C.name, C.type)); }
column_definition ::= column_definition column_constraint. {
    p->definition->constraint_name = NULL;
}
column_definition ::= column_definition constraint_name column_constraint. {
    p->definition->constraint_name = NULL;
}
column_definition ::= column_definition attribute.
column_definition ::= column_definition COLLATE name(N). {
    if (!syntax_is_byte_collation(N.name))
        REFUSE(N, "a collation other than \"C\"");
}

constraint_name ::= CONSTRAINT ID(N). { p->definition->constraint_name = N.text; }

// Phoenix needs no comma before a table's constraint, so a column may have any.
column_constraint ::= constraint.
column_constraint ::= NULL(T). { DO(build_nullability(p, T.position, false)); }
column_constraint ::= NOT(T) NULL. { DO(build_nullability(p, T.position, true)); }
column_constraint ::= PRIMARY(T) KEY descending(D). {
    struct syntax_constraint *key;
    MAKE(key, build_constraint(p, SYNTAX_PRIMARY_KEY, T.position, NO_KEYS));
    key->keys.items[0].descending = D;
}
column_constraint ::= UNIQUE(T) nulls_distinct. {
    REQUIRE(build_constraint(p, SYNTAX_UNIQUE, T.position, NO_KEYS));
}
column_constraint ::= foreign_column references.
column_constraint ::= DEFAULT(T) here(P) operand(E). {
    DO(build_column_source(p, T.position));
    COLUMN_DEFINITION->default_value.expr = E;
    MAKE(COLUMN_DEFINITION->default_value.sql, build_span(p, P));
}
column_constraint ::= GENERATED(T) identity_kind(K) AS IDENTITY identity_options. {
    DO(build_column_source(p, T.position));
    COLUMN_DEFINITION->identity = K;
    COLUMN_DEFINITION->sequence = build_take_options(p);
}
// No query can tell a virtual column from a stored one.
column_constraint ::= GENERATED(T) identity_kind(K) AS LP stored(E) RP storage. {
    if (K != SYNTAX_IDENTITY_ALWAYS)
        DO(build_error(p, T.position,
                       "for a generated column, GENERATED ALWAYS must be specified"));
    DO(build_column_source(p, T.position));
    COLUMN_DEFINITION->generated = E;
}

storage ::= .
storage ::= STORED|VIRTUAL.

%type identity_kind {int}
identity_kind(A) ::= ALWAYS. { A = SYNTAX_IDENTITY_ALWAYS; }
identity_kind(A) ::= BY DEFAULT. { A = SYNTAX_IDENTITY_DEFAULT; }

identity_options ::= .
identity_options ::= LP sequence_options RP.

// ---- Constraints ----

%include {
#define LAST_CONSTRAINT \
    (&TABLE_DEFINITION->constraints.items[TABLE_DEFINITION->constraints.count - 1])
}

table_constraint ::= constraint.
table_constraint ::= constraint_name constraint. { p->definition->constraint_name = NULL; }
table_constraint ::= table_constraint attribute.
table_constraint ::= table_constraint NOT VALID. { LAST_CONSTRAINT->not_valid = true; }

attribute ::= NOT DEFERRABLE.
attribute ::= INITIALLY IMMEDIATE.
attribute ::= DEFERRABLE(T). { REFUSE(T, "a deferrable constraint"); }
attribute ::= INITIALLY DEFERRED(T). { REFUSE(T, "a deferrable constraint"); }

constraint ::= PRIMARY(T) KEY LP keys(K) RP include(I). {
    REQUIRE(build_constraint(p, SYNTAX_PRIMARY_KEY, T.position, K));
    LAST_CONSTRAINT->included = I;
}
constraint ::= UNIQUE(T) nulls_distinct LP keys(K) RP include(I). {
    REQUIRE(build_constraint(p, SYNTAX_UNIQUE, T.position, K));
    LAST_CONSTRAINT->included = I;
}
constraint ::= CHECK(T) LP stored(E) RP. {
    REQUIRE(build_constraint(p, SYNTAX_CHECK, T.position, NO_KEYS));
    LAST_CONSTRAINT->condition = E;
}
constraint ::= PRIMARY KEY USING(T). { REFUSE(T, "a constraint that takes over an index"); }
constraint ::= UNIQUE USING(T). { REFUSE(T, "a constraint that takes over an index"); }
constraint ::= foreign_columns REFERENCES references.
constraint ::= EXCLUDE(T) USING|LP. { REFUSE(T, "an exclusion constraint"); }

foreign_column ::= REFERENCES(T). {
    REQUIRE(build_constraint(p, SYNTAX_FOREIGN_KEY, T.position, NO_KEYS));
}
foreign_columns ::= FOREIGN(T) KEY LP keys(K) RP. {
    REQUIRE(build_constraint(p, SYNTAX_FOREIGN_KEY, T.position, K));
}

references ::= name(N) name_group_opt(C). {
    LAST_CONSTRAINT->parent = N;
    LAST_CONSTRAINT->parent_columns = C;
}
references ::= references MATCH SIMPLE.
references ::= references MATCH FULL|PARTIAL(T). { REFUSE(T, "MATCH FULL or PARTIAL"); }
references ::= references ON DELETE referential(R). { LAST_CONSTRAINT->on_delete = R; }
references ::= references ON UPDATE referential(R). { LAST_CONSTRAINT->on_update = R; }

%type referential {int}
referential(A) ::= NO ACTION. { A = SYNTAX_NO_ACTION; }
referential(A) ::= RESTRICT. { A = SYNTAX_RESTRICT; }
referential(A) ::= CASCADE. { A = SYNTAX_CASCADE; }
referential(A) ::= SET NULL. { A = SYNTAX_SET_NULL; }
referential(A) ::= SET DEFAULT. { A = SYNTAX_SET_DEFAULT; }

nulls_distinct ::= .
nulls_distinct ::= nulls_clause.
nulls_clause ::= NULLS DISTINCT.
nulls_clause ::= NULLS(T) NOT DISTINCT. { REFUSE(T, "NULLS NOT DISTINCT"); }

%type include {syntax_name_list}
include(A) ::= . { CLEAR(A); }
include(A) ::= INCLUDE name_group(N). { A = N; }

%type keys {syntax_key_list}
keys(A) ::= stored(E) operator_class direction(D). { CLEAR(A); DO(build_key(p, &A, E, &D)); }
keys(A) ::= keys(A) COMMA stored(E) operator_class direction(D). { DO(build_key(p, &A, E, &D)); }

// The pattern classes ask for byte order, which all text has.
operator_class ::= .
operator_class ::= ID(C). {
    if (strstr(C.text, "_pattern_ops") == NULL)
        REFUSE(C, "this operator class");
}

// ---- CREATE INDEX, VIEW, SCHEMA and SEQUENCE ----

definition(A) ::= create index_kind INDEX concurrently(C) if_not_exists(I) index_name(N) ON
                  table_name(T) index_method LP keys(K) RP index_clauses. {
    STATEMENT(A, SYNTAX_CREATE_INDEX);
    A->if_exists = I;
    A->create_index = INDEX_DEFINITION;
    A->create_index->name = N;
    A->create_index->table = T;
    A->create_index->concurrently = C;
    A->create_index->keys = K;
    A->create_index->options = build_take_options(p);
    A->create_index->splits = TABLE_DEFINITION->splits;
}

index_kind ::= index_place.
index_kind ::= UNIQUE index_place. { INDEX_DEFINITION->unique = true; }
index_place ::= .
index_place ::= GLOBAL.
index_place ::= UNCOVERED.
index_place ::= LOCAL. { INDEX_DEFINITION->local = true; }

%type concurrently {bool}
concurrently(A) ::= . { A = false; }
concurrently(A) ::= CONCURRENTLY. { A = true; }

%type index_name {struct syntax_name}
index_name(A) ::= . { CLEAR(A); }
index_name(A) ::= word(A).

index_method ::= .
index_method ::= USING ID(M). {
    if (strcmp(M.text, "btree") != 0 && strcmp(M.text, "hash") != 0)
        REFUSE(M, "an index method other than btree or hash");
}

index_clauses ::= .
index_clauses ::= index_clauses storage_clause.
index_clauses ::= index_clauses COMMA setting.
index_clauses ::= index_clauses nulls_clause.
index_clauses ::= index_clauses ASYNC. { INDEX_DEFINITION->async = true; }
index_clauses ::= index_clauses INCLUDE(T) name_group(N). {
    if (INDEX_DEFINITION->included.count > 0)
        DO(build_unexpected(p, T.position));
    INDEX_DEFINITION->included = N;
}
index_clauses ::= index_clauses WHERE(T) stored(E). {
    if (INDEX_DEFINITION->predicate.expr != NULL)
        DO(build_unexpected(p, T.position));
    INDEX_DEFINITION->predicate = E;
}

definition(A) ::= view_head(A) if_not_exists(I) name(N) table_head AS here(P) query(Q). {
    A->if_exists = I;
    DO(build_view(p, A->create_view, N, Q));
    MAKE(A->create_view->sql, build_span(p, P));
}
definition ::= view_head if_not_exists name table_head AS here query WITH(T). {
    REFUSE(T, "WITH CHECK OPTION");
}
definition(A) ::= view_head(A) if_not_exists(I) name(N) elements table_clauses. {
    A->if_exists = I;
    DO(build_view(p, A->create_view, N, NULL));
}

%type view_head {struct syntax_statement *}
view_head(A) ::= create temporary(T) VIEW. {
    STATEMENT(A, SYNTAX_CREATE_VIEW);
    NEW(A->create_view);
    A->create_view->temporary = T;
}
view_head(A) ::= create OR REPLACE temporary(T) VIEW. {
    STATEMENT(A, SYNTAX_CREATE_VIEW);
    NEW(A->create_view);
    A->create_view->temporary = T;
    A->create_view->replace = true;
}
view_head ::= create temporary RECURSIVE(T) VIEW. { REFUSE(T, "CREATE RECURSIVE VIEW"); }

definition(A) ::= create SCHEMA if_not_exists(I) schema_name(N). {
    STATEMENT(A, SYNTAX_CREATE_SCHEMA);
    A->if_exists = I;
    A->name = N;
    A->options = build_take_options(p);
}

%type schema_name {struct syntax_name}
schema_name(A) ::= word(A).
schema_name(A) ::= word(A) authorization.
schema_name(A) ::= authorization(A).

%type authorization {struct syntax_name}
authorization(A) ::= AUTHORIZATION(T) role(R). { OPTION("authorization", T, WORD(R.name)); A = R; }

%type role {struct syntax_name}
role(A) ::= ID|CURRENT_USER|CURRENT_ROLE|SESSION_USER(W). { A = build_word(W); }

definition(A) ::= create temporary(T) SEQUENCE if_not_exists(I) name(N) sequence_options_opt. {
    STATEMENT(A, SYNTAX_CREATE_SEQUENCE);
    A->temporary = T;
    A->if_exists = I;
    A->name = N;
    A->options = build_take_options(p);
}

sequence_options_opt ::= .
sequence_options_opt ::= sequence_options.
sequence_options ::= sequence_option.
sequence_options ::= sequence_options sequence_option.

sequence_option ::= AS(T) type(Y). { OPTION("as", T, WORD(Y->name)); }
sequence_option ::= MINVALUE|MAXVALUE|CACHE(T) signed_number(N). { OPTION(T.text, T, N); }
sequence_option ::= INCREMENT(T) signed_number(N). { OPTION(T.text, T, N); }
sequence_option ::= INCREMENT(T) BY signed_number(N). { OPTION(T.text, T, N); }
sequence_option ::= START(T) with_opt signed_number(N). { OPTION(T.text, T, N); }
sequence_option ::= RESTART(T) with_opt signed_number(N). { OPTION(T.text, T, N); }
sequence_option ::= RESTART(T). { OPTION(T.text, T, NO_VALUE); }
sequence_option ::= NO MINVALUE|MAXVALUE(T). { OPTION(T.text, T, NO_VALUE); }
sequence_option ::= CYCLE(T). { OPTION(T.text, T, WORD("true")); }
sequence_option ::= NO CYCLE(T). { OPTION(T.text, T, WORD("false")); }
sequence_option ::= SEQUENCE(T) NAME name(N). {
    syntax_name_list names;
    START(names, N);
    DO(build_list_option(p, NAMED("sequence_name", T), names));
}
sequence_option ::= OWNED(T) BY NONE. {
    DO(build_list_option(p, NAMED("owned_by", T), (syntax_name_list){0}));
}
sequence_option ::= OWNED(T) BY column_path(N). {
    DO(build_list_option(p, NAMED("owned_by", T), N));
}

// A table, then its column. After a schema and a table may come the column's family.
%type column_path {syntax_name_list}
column_path(A) ::= path(P) DOT ID(C). {
    struct syntax_name table, column = build_word(C);
    if (P->count > 2 + (strcmp(P->parts[0], "bennu") == 0))
        column.qualifier = P->parts[--P->count];
    DO(build_name(p, P, &table));
    START(A, table);
    PUSH(A, column);
}

// ---- ALTER ----

%type relation_kind {int}
relation_kind(A) ::= TABLE. { A = SYNTAX_OBJECT_TABLE; }
relation_kind(A) ::= INDEX. { A = SYNTAX_OBJECT_INDEX; }
relation_kind(A) ::= VIEW. { A = SYNTAX_OBJECT_VIEW; }
relation_kind(A) ::= SEQUENCE. { A = SYNTAX_OBJECT_SEQUENCE; }
relation_kind(A) ::= SCHEMA. { A = SYNTAX_OBJECT_SCHEMA; }

%type on_table {struct syntax_name}
on_table(A) ::= . { CLEAR(A); }
on_table(A) ::= ON name(N). { A = N; }

definition(A) ::= alter relation_kind(K) if_exists(I) table_name(N) on_table(T) actions. {
    if (T.name != NULL && K != SYNTAX_OBJECT_INDEX)
        DO(build_unexpected(p, T.position));
    MAKE(A, build_alter(p, K, N));
    A->if_exists = I;
    A->alter->table = T;
}

// All but the first have commas of their own, or none between their parts, so they stand alone.
actions ::= action_list.
actions ::= here(P) sequence_options. {
    REQUIRE(build_action(p, SYNTAX_SET_OPTIONS, (struct syntax_name){.position = P}));
}
actions ::= SET(T) settings. { REQUIRE(build_action(p, SYNTAX_SET_OPTIONS, AT_TOKEN(T))); }
actions ::= ALTER(T) PRIMARY KEY LP keys(K) RP key_clauses. {
    struct syntax_action *action;
    ACTION(action, SYNTAX_ALTER_PRIMARY_KEY, AT_TOKEN(T));
    action->keys = K;
}
actions ::= ADD COPROCESSOR ID|STRING(N) key_clauses. {
    REQUIRE(build_action(p, SYNTAX_ADD_COPROCESSOR, build_word(N)));
}
actions ::= add_column(A) CASCADE INDEX names(N). { A->cascade = true; A->indexes = N; }

key_clauses ::= .
key_clauses ::= key_clauses storage_clause.
key_clauses ::= key_clauses COMMA setting.

action_list ::= action.
action_list ::= action_list COMMA action.
// Phoenix adds several columns with one ADD.
action_list ::= action_list COMMA column_definition. {
    const syntax_action_list *actions = &p->definition->actions;
    if (actions->items[actions->count - 1].kind != SYNTAX_ADD_COLUMN)
        DO(build_unexpected(p, COLUMN_DEFINITION->name.position));
    REQUIRE(build_action(p, SYNTAX_ADD_COLUMN, COLUMN_DEFINITION->name));
}

column_opt ::= .
column_opt ::= COLUMN.

%type add_column {struct syntax_action *}
add_column(A) ::= ADD column_definition. { ACTION(A, SYNTAX_ADD_COLUMN, COLUMN_DEFINITION->name); }
add_column(A) ::= ADD add_prefix(I) column_definition. {
    ACTION(A, SYNTAX_ADD_COLUMN, COLUMN_DEFINITION->name);
    A->if_exists = I;
}

%type add_prefix {bool}
add_prefix(A) ::= IF_NOT_EXISTS. { A = true; }
add_prefix(A) ::= COLUMN if_not_exists(I). { A = I; }

%type action {struct syntax_action *}
action(A) ::= add_column(A).
action(A) ::= add_column(A) CASCADE INDEX ALL. { A->cascade = true; }
action(A) ::= ADD(T) table_constraint. { ACTION(A, SYNTAX_ADD_CONSTRAINT, AT_TOKEN(T)); }
action(A) ::= ADD constraint_name NOT NULL name(N). {
    p->definition->constraint_name = NULL;
    ACTION(A, SYNTAX_SET_NOT_NULL, N);
}
action(A) ::= DROP column_opt if_exists(I) name(N) cascade(C). {
    ACTION(A, SYNTAX_DROP_COLUMN, N);
    A->if_exists = I;
    A->cascade = C;
}
action(A) ::= DROP CONSTRAINT if_exists(I) word(N) cascade(C). {
    ACTION(A, SYNTAX_DROP_CONSTRAINT, N);
    A->if_exists = I;
    A->cascade = C;
}
action(A) ::= DROP COPROCESSOR if_exists(I) ID|STRING(N). {
    ACTION(A, SYNTAX_DROP_COPROCESSOR, build_word(N));
    A->if_exists = I;
}
action(A) ::= VALIDATE CONSTRAINT word(N). { ACTION(A, SYNTAX_VALIDATE_CONSTRAINT, N); }
action(A) ::= RENAME(T) TO word(W). { ACTION(A, SYNTAX_RENAME, AT_TOKEN(T)); A->new_name = W; }
action(A) ::= RENAME column_opt name(N) TO word(W). {
    ACTION(A, SYNTAX_RENAME_COLUMN, N);
    A->new_name = W;
}
action(A) ::= RENAME CONSTRAINT word(N) TO word(W). {
    ACTION(A, SYNTAX_RENAME_CONSTRAINT, N);
    A->new_name = W;
}
action(A) ::= SET(T) SCHEMA word(W). { ACTION(A, SYNTAX_SET_SCHEMA, AT_TOKEN(T)); A->new_name = W; }
action(A) ::= OWNER(T) TO role(W). { ACTION(A, SYNTAX_SET_OWNER, AT_TOKEN(T)); A->new_name = W; }
action(A) ::= SET(T) LP parameters RP. { ACTION(A, SYNTAX_SET_OPTIONS, AT_TOKEN(T)); }
action(A) ::= RESET(T) LP parameters RP. { ACTION(A, SYNTAX_RESET_OPTIONS, AT_TOKEN(T)); }
action(A) ::= SPLIT(T). { ACTION(A, SYNTAX_SPLIT, AT_TOKEN(T)); }
action(A) ::= SPLIT(T) AT LP exprs(L) RP. { ACTION(A, SYNTAX_SPLIT, AT_TOKEN(T)); A->point = L; }
action(A) ::= MERGE(T) REGIONS. { ACTION(A, SYNTAX_MERGE_REGIONS, AT_TOKEN(T)); }
action(A) ::= DISABLE(T). { ACTION(A, SYNTAX_DISABLE, AT_TOKEN(T)); }
action(A) ::= REBUILD(T). { ACTION(A, SYNTAX_REBUILD, AT_TOKEN(T)); }
action(A) ::= REBUILD(T) ASYNC. { ACTION(A, SYNTAX_REBUILD, AT_TOKEN(T)); A->async = true; }
action ::= DISABLE(T) TRIGGER|ROW. { REFUSE(T, "this form of ALTER TABLE"); }
action ::= ENABLE|ATTACH|DETACH|CLUSTER|REPLICA|INHERIT|FORCE(T). {
    REFUSE(T, "this form of ALTER TABLE");
}
action(A) ::= altered(N) SET DEFAULT stored(E). {
    ACTION(A, SYNTAX_SET_COLUMN_DEFAULT, N);
    A->value = E;
}
action(A) ::= altered(N) DROP DEFAULT. { ACTION(A, SYNTAX_SET_COLUMN_DEFAULT, N); }
action(A) ::= altered(N) SET NOT NULL. { ACTION(A, SYNTAX_SET_NOT_NULL, N); }
action(A) ::= altered(N) DROP NOT NULL. { ACTION(A, SYNTAX_DROP_NOT_NULL, N); }
action(A) ::= altered(N) set_type type(T) conversion(E). {
    ACTION(A, SYNTAX_ALTER_TYPE, N);
    A->type = T;
    A->value = E;
}
action(A) ::= altered(N) ADD GENERATED identity_kind(K) AS IDENTITY identity_options. {
    ACTION(A, SYNTAX_ADD_IDENTITY, N);
    A->column.identity = K;
    A->column.sequence = A->options;
}
action(A) ::= altered(N) identity_changes(K). {
    ACTION(A, SYNTAX_ALTER_IDENTITY, N);
    A->column.identity = K;
    A->column.sequence = A->options;
}
action(A) ::= altered(N) DROP IDENTITY|EXPRESSION(W) if_exists(I). {
    ACTION(A, W.kind == TK_IDENTITY ? SYNTAX_DROP_IDENTITY : SYNTAX_DROP_EXPRESSION, N);
    A->if_exists = I;
}
action ::= altered SET(T) ID. { REFUSE(T, "this form of ALTER COLUMN"); }

%type altered {struct syntax_name}
altered(A) ::= ALTER column_opt name(N). { A = N; }

set_type ::= TYPE.
set_type ::= SET DATA TYPE.

%type conversion {struct syntax_stored}
conversion(A) ::= . { CLEAR(A); }
conversion(A) ::= USING stored(E). { A = E; }

%type identity_changes {int}
identity_changes(A) ::= identity_change(A).
identity_changes(A) ::= identity_changes(A) identity_change(K). { A = MAX(A, K); }

%type identity_change {int}
identity_change(A) ::= SET GENERATED identity_kind(K). { A = K; }
identity_change(A) ::= SET sequence_option. { A = SYNTAX_IDENTITY_NONE; }
identity_change(A) ::= RESTART(T). { OPTION(T.text, T, NO_VALUE); A = SYNTAX_IDENTITY_NONE; }
identity_change(A) ::= RESTART(T) with_opt signed_number(N). {
    OPTION(T.text, T, N);
    A = SYNTAX_IDENTITY_NONE;
}

with_opt ::= .
with_opt ::= WITH.

// ---- DROP, TRUNCATE, COMMENT and REINDEX ----

%type droppable {int}
droppable(A) ::= relation_kind(A).
droppable(A) ::= INDEX CONCURRENTLY. { A = SYNTAX_OBJECT_INDEX; }
droppable(A) ::= USER|ROLE. { A = SYNTAX_OBJECT_ROLE; }

definition(A) ::= DROP droppable(K) if_exists(I) names(N) on_table(T) cascade(C). {
    if (T.name != NULL && K != SYNTAX_OBJECT_INDEX)
        DO(build_unexpected(p, T.position));
    STATEMENT(A, SYNTAX_DROP);
    A->object = K;
    A->if_exists = I;
    A->names = N;
    A->name = T;
    A->cascade = C;
}

definition(A) ::= TRUNCATE table_opt table_names(N) restart_identity cascade(C). {
    STATEMENT(A, SYNTAX_TRUNCATE);
    A->names = N;
    A->cascade = C;
    A->options = build_take_options(p);
}

restart_identity ::= .
restart_identity ::= CONTINUE IDENTITY.
restart_identity ::= RESTART(T) IDENTITY. { OPTION("restart_identity", T, NO_VALUE); }

definition(A) ::= commented(A) IS STRING|NULL(T). { A->text = T.kind == TK_NULL ? NULL : T.text; }

%type commented {struct syntax_statement *}
commented(A) ::= COMMENT ON relation_kind(K) name(N). {
    STATEMENT(A, SYNTAX_COMMENT);
    A->object = K;
    A->name = N;
}
commented(A) ::= COMMENT ON COLUMN column_path(N). {
    STATEMENT(A, SYNTAX_COMMENT);
    A->object = SYNTAX_OBJECT_COLUMN;
    A->name = N.items[0];
    PUSH(A->names, N.items[1]);
}
commented(A) ::= COMMENT ON CONSTRAINT word(C) ON name(N). {
    STATEMENT(A, SYNTAX_COMMENT);
    A->object = SYNTAX_OBJECT_CONSTRAINT;
    A->name = N;
    PUSH(A->names, C);
}

definition(A) ::= REINDEX(T) option_group_opt reindexed(K) concurrently(C) name_opt(N). {
    if (N.name == NULL && K != SYNTAX_OBJECT_DATABASE)
        DO(token_error(&p->reader, "syntax error", p->err));
    if (C)
        OPTION("concurrently", T, NO_VALUE);
    STATEMENT(A, SYNTAX_REINDEX);
    A->object = K;
    A->name = N;
    A->options = build_take_options(p);
}

%type reindexed {int}
reindexed(A) ::= relation_kind(A).
reindexed(A) ::= DATABASE. { A = SYNTAX_OBJECT_DATABASE; }

%type name_opt {struct syntax_name}
name_opt(A) ::= . { CLEAR(A); }
name_opt(A) ::= name(A).


/* The syntax tree of whole statements. The conventions are those of syntax.h. */
#pragma once

#include "sql/parse/syntax.h"

/* An expression with the text that it was parsed from, for the catalog to keep. */
struct syntax_stored {
    struct syntax_expr *expr;
    const char *sql;
};

/*
 * A setting that the executor checks. All the special syntax of COPY, EXPLAIN, VACUUM, sequences,
 * transactions and roles becomes options under the names that the comments below give.
 */
struct syntax_option {
    struct syntax_name name; /* The qualifier is a family. */
    enum syntax_option_kind {
        SYNTAX_OPTION_BARE, /* No value was written. */
        SYNTAX_OPTION_WORD, /* In lower case unless quoted; true, false, on and default too. */
        SYNTAX_OPTION_STRING,
        SYNTAX_OPTION_NUMBER, /* With its minus sign. */
        SYNTAX_OPTION_STAR,
        SYNTAX_OPTION_LIST,
    } kind;
    const char *value;      /* Of a word, string or number. */
    syntax_name_list names; /* Of a list. */
};
typedef LIST(struct syntax_option) syntax_option_list;

/* ---- Tables and indexes ---- */

/* A part of a key. `column` is set if it is just a name; `value` is always set. */
struct syntax_key {
    struct syntax_stored value;
    struct syntax_name column;
    bool descending;
    enum syntax_nulls nulls;
};
typedef LIST(struct syntax_key) syntax_key_list;

/* In the order of `enum foreign_action`. */
enum syntax_referential {
    SYNTAX_NO_ACTION,
    SYNTAX_RESTRICT,
    SYNTAX_CASCADE,
    SYNTAX_SET_NULL,
    SYNTAX_SET_DEFAULT,
};

/*
 * One that was written on a column is given here as if on the table. The parser refuses DEFERRABLE,
 * MATCH FULL, NULLS NOT DISTINCT and EXCLUDE.
 */
struct syntax_constraint {
    enum {
        SYNTAX_PRIMARY_KEY,
        SYNTAX_UNIQUE,
        SYNTAX_CHECK,
        SYNTAX_FOREIGN_KEY,
    } kind;
    const char *name;
    uint32_t position;
    syntax_key_list keys; /* All plain columns. For a CHECK on a column, that column. */
    syntax_name_list included;
    struct syntax_stored condition;
    struct syntax_name parent;
    syntax_name_list parent_columns;
    enum syntax_referential on_delete;
    enum syntax_referential on_update;
    bool not_valid;
};
typedef LIST(struct syntax_constraint) syntax_constraint_list;

enum syntax_identity { SYNTAX_IDENTITY_NONE, SYNTAX_IDENTITY_DEFAULT, SYNTAX_IDENTITY_ALWAYS };

/* The parser refuses conflicting clauses, such as NULL with NOT NULL or two defaults. */
struct syntax_column_definition {
    struct syntax_name name; /* The qualifier is its family. */
    const struct syntax_type *type;
    bool not_null;
    struct syntax_stored default_value;
    struct syntax_stored generated;
    enum syntax_identity identity;
    syntax_option_list sequence; /* The identity's options, as for CREATE SEQUENCE. */
};
typedef LIST(struct syntax_column_definition) syntax_definition_list;

struct syntax_like {
    struct syntax_name table;
    size_t place; /* How many of the new table's own columns come before it. */
    /* In order: "defaults", "all" and so on, each with the word "true" or, EXCLUDING, "false". */
    syntax_option_list options;
};

/* Points of SPLIT ON, each a list of leading key parts. */
typedef LIST(syntax_expr_list) syntax_point_list;

struct syntax_create_table {
    struct syntax_name name;
    bool temporary;
    syntax_definition_list columns;
    syntax_constraint_list constraints;
    LIST(struct syntax_like) likes;
    syntax_option_list options;
    syntax_point_list splits;
    enum { SYNTAX_COMMIT_PRESERVE, SYNTAX_COMMIT_DELETE, SYNTAX_COMMIT_DROP } on_commit;
    /* CREATE TABLE AS, and SELECT INTO. `columns` then have only names, and may be fewer. */
    struct syntax_query *query;
    bool no_data;
};

struct syntax_create_index {
    struct syntax_name name; /* May be absent. */
    struct syntax_name table;
    bool unique;
    bool local;
    bool concurrently;
    bool async;
    syntax_key_list keys; /* The parser refuses methods other than btree and hash. */
    syntax_name_list included;
    struct syntax_stored predicate;
    syntax_option_list options;
    syntax_point_list splits;
};

struct syntax_create_view {
    struct syntax_name name;
    bool replace;
    bool temporary;
    syntax_name_list columns;
    struct syntax_query *query;
    const char *sql; /* The query's text. */
    /* In place of those three, for a view over an HBase table: its columns, key and options. */
    const struct syntax_create_table *mapping;
};

enum syntax_object {
    SYNTAX_OBJECT_TABLE,
    SYNTAX_OBJECT_INDEX,
    SYNTAX_OBJECT_VIEW,
    SYNTAX_OBJECT_SEQUENCE,
    SYNTAX_OBJECT_SCHEMA,
    SYNTAX_OBJECT_ROLE,
    SYNTAX_OBJECT_DATABASE,
    SYNTAX_OBJECT_COLUMN,
    SYNTAX_OBJECT_CONSTRAINT,
};

/* The comments name the fields of `struct syntax_action` that each uses. */
enum syntax_action_kind {
    SYNTAX_ADD_COLUMN,          /* column, constraints, if_exists, cascade (INDEX), indexes */
    SYNTAX_DROP_COLUMN,         /* name, if_exists, cascade */
    SYNTAX_RENAME_COLUMN,       /* name, new_name */
    SYNTAX_ALTER_TYPE,          /* name, type, value (USING) */
    SYNTAX_SET_COLUMN_DEFAULT,  /* name, value; without a value it is DROP DEFAULT */
    SYNTAX_SET_NOT_NULL,        /* name */
    SYNTAX_DROP_NOT_NULL,       /* name */
    SYNTAX_ADD_IDENTITY,        /* name, column.identity, column.sequence */
    SYNTAX_ALTER_IDENTITY,      /* name, column.identity (if it changes), column.sequence */
    SYNTAX_DROP_IDENTITY,       /* name, if_exists */
    SYNTAX_DROP_EXPRESSION,     /* name, if_exists */
    SYNTAX_ADD_CONSTRAINT,      /* constraints, of which there is one */
    SYNTAX_DROP_CONSTRAINT,     /* name, if_exists, cascade */
    SYNTAX_RENAME_CONSTRAINT,   /* name, new_name */
    SYNTAX_VALIDATE_CONSTRAINT, /* name */
    SYNTAX_RENAME,              /* new_name */
    SYNTAX_SET_SCHEMA,          /* new_name */
    SYNTAX_SET_OWNER,           /* new_name */
    SYNTAX_SET_OPTIONS,         /* options; also ALTER SEQUENCE's and ALTER ROLE's */
    SYNTAX_RESET_OPTIONS,       /* options */
    SYNTAX_SPLIT,               /* point, which is empty without AT */
    SYNTAX_MERGE_REGIONS,
    SYNTAX_ALTER_PRIMARY_KEY, /* keys, options, splits */
    SYNTAX_ADD_COPROCESSOR,   /* name, options */
    SYNTAX_DROP_COPROCESSOR,  /* name, if_exists */
    SYNTAX_DISABLE,
    SYNTAX_REBUILD, /* async */
};

struct syntax_action {
    enum syntax_action_kind kind;
    uint32_t position;
    struct syntax_name name;
    struct syntax_name new_name;
    bool if_exists; /* For ADD COLUMN, IF NOT EXISTS. */
    bool cascade;
    bool async;
    struct syntax_column_definition column;
    syntax_constraint_list constraints;
    syntax_name_list indexes; /* Empty for CASCADE INDEX ALL. */
    const struct syntax_type *type;
    struct syntax_stored value;
    syntax_key_list keys;
    syntax_option_list options;
    syntax_expr_list point;
    syntax_point_list splits;
};
typedef LIST(struct syntax_action) syntax_action_list;

/* Any action may come with any object: the executor refuses those that make no sense. */
struct syntax_alter {
    enum syntax_object object;
    struct syntax_name name;
    struct syntax_name table; /* ALTER INDEX ... ON. */
    syntax_action_list actions;
};

/* ---- Other statements ---- */

/*
 * The old syntax gives the options of the new: format, delimiter, null, header, quote, escape,
 * force_quote, force_not_null, force_null, encoding and freeze.
 */
struct syntax_copy {
    struct syntax_name table;
    syntax_column_list columns;
    struct syntax_statement *query; /* Instead of a table: a query, or a write. */
    bool from;
    const char *file; /* NULL for STDIN or STDOUT. The parser refuses PROGRAM. */
    syntax_option_list options;
    struct syntax_stored where;
};

struct syntax_set {
    /* Dots stay in the name. TIME ZONE is timezone, SCHEMA search_path, NAMES client_encoding. */
    struct syntax_name name; /* Absent for ALL. */
    /* Each has a kind and a value but no name. Empty for DEFAULT, RESET and SHOW. */
    syntax_option_list values;
    bool local;
    bool system; /* ALTER SYSTEM. */
};

struct syntax_fetch {
    /* NEXT is FORWARD 1, PRIOR is BACKWARD 1, FIRST is ABSOLUTE 1 and LAST is ABSOLUTE -1. */
    enum { SYNTAX_FORWARD, SYNTAX_BACKWARD, SYNTAX_ABSOLUTE, SYNTAX_RELATIVE } direction;
    int64_t count; /* INT64_MAX for ALL. */
};

struct syntax_grant {
    /* Such as "select" and "all"; or, if there are no objects, the roles that are granted. */
    syntax_name_list privileges;
    enum syntax_object object;
    bool all_in_schema; /* The objects are schemas, and it means all their tables or sequences. */
    syntax_name_list objects;
    syntax_name_list grantees; /* "public" is everyone. */
    bool grant_option;         /* Or ADMIN OPTION. */
};

/* The comments name the fields of `struct syntax_statement` that each uses. */
enum syntax_statement_kind {
    SYNTAX_QUERY,         /* query */
    SYNTAX_WRITE,         /* write */
    SYNTAX_COPY,          /* copy */
    SYNTAX_CREATE_TABLE,  /* create_table, if_exists */
    SYNTAX_CREATE_INDEX,  /* create_index, if_exists */
    SYNTAX_CREATE_VIEW,   /* create_view, if_exists */
    SYNTAX_CREATE_SCHEMA, /* name, if_exists, options: authorization */
    /*
     * name, if_exists, temporary, options: as (a word: the type's name), increment, minvalue and
     * maxvalue (bare for NO), start, restart (perhaps bare), cache, cycle (true or false), owned_by
     * (a list: [schema.]table and column; empty for NONE), sequence_name (a list of one).
     */
    SYNTAX_CREATE_SEQUENCE,
    /*
     * name, options: password (bare for NULL), connection_limit, valid_until, in_role (a list), and
     * bare words as written, such as superuser or nologin. CREATE USER puts "login" first.
     */
    SYNTAX_CREATE_ROLE,
    SYNTAX_ALTER,    /* alter, if_exists */
    SYNTAX_DROP,     /* object, names, name (DROP INDEX ... ON), if_exists, cascade */
    SYNTAX_TRUNCATE, /* names, cascade, options: restart_identity */
    /* object, name, text (NULL removes it). Of a column or constraint: `name` is its table, and
     * `names` holds itself. */
    SYNTAX_COMMENT,
    SYNTAX_REINDEX, /* object, name, options: concurrently and those in parentheses */
    SYNTAX_GRANT,   /* grant */
    SYNTAX_REVOKE,  /* grant, cascade */
    /*
     * options: transaction_isolation ("read committed" and so on), transaction_read_only and
     * transaction_deferrable ("true" or "false"). `text` is the tag: BEGIN or START TRANSACTION.
     */
    SYNTAX_BEGIN,
    SYNTAX_SET_TRANSACTION,     /* options, as for BEGIN */
    SYNTAX_SET_CHARACTERISTICS, /* options, as for BEGIN: the session's defaults */
    SYNTAX_COMMIT,              /* chain */
    SYNTAX_ROLLBACK,            /* chain */
    SYNTAX_SAVEPOINT,           /* name */
    SYNTAX_RELEASE,             /* name */
    SYNTAX_ROLLBACK_TO,         /* name */
    SYNTAX_LOCK_TABLE,   /* names, text (the mode, such as "access exclusive"), options: nowait */
    SYNTAX_SET,          /* set */
    SYNTAX_RESET,        /* set */
    SYNTAX_SHOW,         /* set */
    SYNTAX_SHOW_TABLES,  /* name (IN schema), text (LIKE pattern) */
    SYNTAX_SHOW_SCHEMAS, /* text (LIKE pattern) */
    SYNTAX_SHOW_CREATE,  /* object, name */
    SYNTAX_EXPLAIN,      /* inner, options: analyze, verbose and those in parentheses */
    SYNTAX_PREPARE,      /* name, types, inner */
    SYNTAX_EXECUTE,      /* name, arguments */
    SYNTAX_DEALLOCATE,   /* name, absent for ALL */
    SYNTAX_DISCARD,      /* text: "all", "plans", "sequences" or "temp" */
    SYNTAX_DECLARE,      /* name, inner, options: hold, scroll, no_scroll, binary, insensitive */
    SYNTAX_FETCH,        /* name, fetch */
    SYNTAX_MOVE,         /* name, fetch */
    SYNTAX_CLOSE,        /* name, absent for ALL */
    SYNTAX_FLUSH,        /* names, empty for all. CHECKPOINT too, with that tag in `text`. */
    SYNTAX_COMPACT,      /* names, empty for all */
    SYNTAX_ANALYZE,      /* names, options. UPDATE STATISTICS too, with that tag in `text`. */
    SYNTAX_VACUUM,       /* names, options: full, freeze, verbose, analyze and so on */
    SYNTAX_CHECK_TABLE,  /* names */
    SYNTAX_BACKUP,       /* text */
    SYNTAX_LOAD,         /* text */
};

struct syntax_statement {
    enum syntax_statement_kind kind;
    /* Its own text is the bytes [start, end) of what was parsed, counted from 0. */
    uint32_t start;
    uint32_t end;
    enum syntax_object object;
    bool if_exists; /* For CREATE, IF NOT EXISTS. */
    bool temporary;
    bool cascade;
    bool chain;
    struct syntax_name name;
    syntax_name_list names;
    syntax_option_list options;
    const char *text;
    struct syntax_statement *inner;
    union {
        struct syntax_query *query;
        struct syntax_write *write;
        struct syntax_copy *copy;
        struct syntax_create_table *create_table;
        struct syntax_create_index *create_index;
        struct syntax_create_view *create_view;
        struct syntax_alter *alter;
        struct syntax_grant *grant;
        struct syntax_set *set;
        struct syntax_fetch fetch;
        LIST(const struct syntax_type *) types;
        syntax_expr_list arguments;
    };
};

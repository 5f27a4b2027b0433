/* The standard's views of tables, columns and constraints, over pg_catalog. */
#include "exec/system/rows.h"

#define RELATIONS \
    " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace "
#define CONSTRAINTS RELATIONS "JOIN pg_catalog.pg_constraint k ON k.conrelid = c.oid "
#define TABLE_COLUMNS "table_catalog table_schema table_name "
#define CONSTRAINT_COLUMNS "constraint_catalog constraint_schema constraint_name "
#define TABLE_NAME "'bennu', nspname, c.relname, "
#define CONSTRAINT_NAME "'bennu', nspname, k.conname, "
#define YES_IF(condition) "CASE WHEN " condition " THEN 'YES' ELSE 'NO' END"
#define RULE(column)                                                                      \
    "CASE k." column " WHEN 'a' THEN 'NO ACTION' WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN " \
    "'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'SET DEFAULT' END"

static const struct system_view views[] = {
    {13001, "schemata", "catalog_name schema_name schema_owner",
     .sql = "SELECT 'bennu', nspname, pg_get_userbyid(nspowner) FROM pg_catalog.pg_namespace"},
    {13002, "tables", TABLE_COLUMNS "table_type",
     .sql = "SELECT " TABLE_NAME "CASE WHEN relkind = 'v' THEN 'VIEW' WHEN relpersistence = 't' "
            "THEN 'LOCAL TEMPORARY' ELSE 'BASE TABLE' END" RELATIONS "WHERE relkind IN ('r', 'v')"},
    {13003, "views", TABLE_COLUMNS "view_definition",
     .sql = "SELECT " TABLE_NAME "pg_get_viewdef(c.oid)" RELATIONS "WHERE relkind = 'v'"},
    {13004, "columns",
     TABLE_COLUMNS "column_name ordinal_position:int4 column_default is_nullable data_type "
                   "character_maximum_length:int4 "
                   "numeric_precision:int4 numeric_scale:int4 udt_schema udt_name is_identity "
                   "identity_generation is_generated generation_expression",
     .sql =
         "SELECT " TABLE_NAME
         "attname, attnum::int4, CASE attgenerated WHEN '' THEN adbin END, " YES_IF(
             "NOT attnotnull") ", "
                               "CASE attndims WHEN 0 THEN format_type(atttypid, NULL) ELSE 'ARRAY' "
                               "END, "
                               "CASE WHEN typname IN ('varchar', 'bpchar') THEN nullif(atttypmod, "
                               "-1) - 4 END, "
                               "CASE typname WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' "
                               "THEN 64 WHEN 'float4' THEN 24 WHEN 'float8' THEN 53 "
                               "WHEN 'numeric' THEN (nullif(atttypmod, -1) - 4) / 65536 END, "
                               "CASE WHEN typname LIKE 'int_' THEN 0 WHEN typname = 'numeric' THEN "
                               "(nullif(atttypmod, -1) - 4) % 65536 END, "
                               "'pg_catalog', typname, " YES_IF(
                                   "attidentity <> ''") ", CASE attidentity WHEN 'a' THEN 'ALWAYS' "
                                                        "WHEN 'd' THEN 'BY DEFAULT' END, "
                                                        "CASE attgenerated WHEN '' THEN 'NEVER' "
                                                        "ELSE 'ALWAYS' END, CASE WHEN attgenerated "
                                                        "<> '' THEN adbin END" RELATIONS
                                                        "JOIN pg_catalog.pg_attribute ON attrelid "
                                                        "= c.oid LEFT JOIN pg_catalog.pg_type t ON "
                                                        "t.oid = atttypid "
                                                        "LEFT JOIN pg_catalog.pg_attrdef ON "
                                                        "adrelid = c.oid AND adnum = attnum WHERE "
                                                        "relkind IN ('r', 'v')"},
    {13005, "table_constraints",
     CONSTRAINT_COLUMNS TABLE_COLUMNS "constraint_type is_deferrable initially_deferred",
     .sql = "SELECT " CONSTRAINT_NAME TABLE_NAME
            "CASE contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' WHEN 'f' THEN "
            "'FOREIGN KEY' ELSE 'CHECK' END, 'NO', 'NO'" CONSTRAINTS},
    {13006, "key_column_usage",
     CONSTRAINT_COLUMNS TABLE_COLUMNS "column_name ordinal_position:int4",
     .sql =
         "SELECT " CONSTRAINT_NAME TABLE_NAME "attname, array_position(conkey, attnum)" CONSTRAINTS
         "JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum = ANY (conkey) WHERE contype "
         "<> 'c'"},
    {13007, "constraint_column_usage", TABLE_COLUMNS "column_name " CONSTRAINT_COLUMNS,
     .sql = "SELECT " TABLE_NAME
            "attname, 'bennu', k.connamespace::regnamespace::text, k.conname" RELATIONS
            "JOIN pg_catalog.pg_constraint k ON c.oid = CASE contype WHEN 'f' THEN confrelid ELSE "
            "conrelid END "
            "JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum = ANY (coalesce(confkey, "
            "conkey))"},
    {13008, "referential_constraints",
     CONSTRAINT_COLUMNS "unique_constraint_schema unique_constraint_name update_rule delete_rule",
     .sql = "SELECT " CONSTRAINT_NAME "u.connamespace::regnamespace::text, u.conname, " RULE(
         "confupdtype") ", " RULE("confdeltype") CONSTRAINTS
     "LEFT JOIN pg_catalog.pg_constraint u ON u.conindid = k.conindid AND u.contype IN ('p', 'u') "
     "WHERE k.contype = 'f'"},
    {13009, "check_constraints", CONSTRAINT_COLUMNS "check_clause",
     .sql = "SELECT " CONSTRAINT_NAME "conbin" CONSTRAINTS "WHERE contype = 'c'"},
    {13010, "sequences",
     "sequence_catalog sequence_schema sequence_name data_type start_value minimum_value "
     "maximum_value increment cycle_option",
     .sql = "SELECT " TABLE_NAME "format_type(seqtypid, NULL), seqstart::text, seqmin::text, "
            "seqmax::text, seqincrement::text, " YES_IF("seqcycle") RELATIONS
     "JOIN pg_catalog.pg_sequence ON seqrelid = c.oid"},
};

const struct system_schema information_schema = {13000, "information_schema", views,
                                                 COUNT_OF(views)};

/*
 * As much of pg_catalog as clients need to describe tables. A table of something that Bennu does
 * not have is empty, and a column about such a thing is fixed. Ids are PostgreSQL's OIDs.
 */
#include "exec/system/postgres/objects.h"
#include "exec/system/postgres/readers.h"

#define RELATIONS \
    " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace "

static const struct system_view views[] = {
    {2615, "pg_namespace", "oid:oid nspname nspowner:oid nspacl[]", pg_read_namespace,
     pg_read_temporary_namespace},
    {PG_CLASS_OID, "pg_class",
     "oid:oid relname relnamespace:oid relkind relowner:oid relam:oid relpersistence relnatts:int2 "
     "relchecks:int2 relhasindex:bool "
     "relhastriggers:bool reltuples:float4 relpages:int4=0 reltype:oid=0 reloftype:oid=0 "
     "reltablespace:oid=0 reltoastrelid:oid=0 "
     "relhasrules:bool=f relhassubclass:bool=f relrowsecurity:bool=f relforcerowsecurity:bool=f "
     "relispartition:bool=f "
     "relispopulated:bool=t relisshared:bool=f relreplident=d relacl[] reloptions[] relpartbound",
     pg_read_class},
    {1249, "pg_attribute",
     "attrelid:oid attname atttypid:oid attnum:int2 atttypmod:int4 attnotnull:bool atthasdef:bool "
     "attidentity attgenerated "
     "attndims:int2 attlen:int2=-1 attisdropped:bool=f attislocal:bool=t attinhcount:int2=0 "
     "attcollation:oid=0 attstorage=p "
     "attcompression= attstattarget:int2 attacl[] attoptions[] attfdwoptions[]",
     pg_read_attribute},
    {2604, "pg_attrdef", "oid:oid adrelid:oid adnum:int2 adbin", pg_read_attrdef},
    {2610, "pg_index",
     "indexrelid:oid indrelid:oid indnatts:int2 indnkeyatts:int2 indisunique:bool "
     "indisprimary:bool indisvalid:bool "
     "indkey:int2vector indoption:int2vector indclass:oidvector indcollation:oidvector indexprs "
     "indpred indisclustered:bool=f "
     "indimmediate:bool=t indisready:bool=t indislive:bool=t indisreplident:bool=f "
     "indisexclusion:bool=f indnullsnotdistinct:bool=f",
     pg_read_index},
    {2606, "pg_constraint",
     "oid:oid conname connamespace:oid contype conrelid:oid conindid:oid conkey:int2[] "
     "confrelid:oid confkey:int2[] confupdtype "
     "confdeltype confmatchtype conbin contypid:oid=0 conparentid:oid=0 condeferrable:bool=f "
     "condeferred:bool=f convalidated:bool=t "
     "conenforced:bool=t conislocal:bool=t coninhcount:int2=0 connoinherit:bool=f conperiod:bool=f",
     pg_read_constraint},
    {2609, "pg_description", "objoid:oid classoid:oid objsubid:int4 description",
     pg_read_description},
    {2224, "pg_sequence",
     "seqrelid:oid seqtypid:oid seqstart:int8 seqincrement:int8 seqmax:int8 seqmin:int8 "
     "seqcycle:bool seqcache:int8=1",
     pg_read_sequence},
    {2608, "pg_depend",
     "objid:oid refobjid:oid refobjsubid:int4 deptype classid:oid=1259 refclassid:oid=1259 "
     "objsubid:int4=0",
     pg_read_depend},
    {1247, "pg_type",
     "oid:oid typname typelem:oid typarray:oid typcategory typinput typnamespace:oid=11 "
     "typowner:oid=10 typtype=b typlen:int2=-1 "
     "typdelim=, typrelid:oid=0 typbasetype:oid=0 typtypmod:int4=-1 typndims:int4=0 "
     "typnotnull:bool=f typisdefined:bool=t "
     "typcollation:oid=0 typstorage=p typdefault typacl[]",
     .read = pg_read_type},

    {2601, "pg_am", "oid:oid amname amtype",
     .sql = "VALUES (2::oid, 'heap', 't'), (403, 'btree', 'i')"},
    {1262, "pg_database",
     "oid:oid datname datdba:oid encoding:int4 datlocprovider datistemplate:bool datallowconn:bool "
     "datconnlimit:int4 "
     "dattablespace:oid datcollate datctype datlocale daticulocale daticurules datacl[]",
     .sql = "SELECT 1::oid, 'bennu', 10::oid, 6, 'b', false, true, -1, 1663::oid, 'C', 'C', "
            "'C.UTF-8', NULL::text, NULL::text, NULL::text[]"},
    {1213, "pg_tablespace", "oid:oid spcname spcowner:oid",
     .sql = "SELECT 1663::oid, 'pg_default', 10::oid"},
    {12000, "pg_roles",
     "oid:oid rolname rolsuper:bool rolcanlogin:bool rolconnlimit:int4 rolvaliduntil:timestamptz "
     "rolinherit:bool "
     "rolcreaterole:bool rolcreatedb:bool rolreplication:bool rolbypassrls:bool",
     .sql = "SELECT *, true, false, false, false, false FROM (SELECT id, role_name, is_superuser, "
            "can_login, connection_limit::int4, "
            "valid_until FROM system.roles UNION ALL SELECT 10, 'bennu', true, true, -1, NULL) AS "
            "roles"},
    {12001, "pg_user", "usename usesysid:oid usesuper:bool",
     .sql = "SELECT rolname, oid, rolsuper FROM pg_catalog.pg_roles WHERE rolcanlogin"},
    {12002, "pg_settings", "name setting short_desc boot_val",
     .sql = "SELECT name, value, description, default_value FROM system.settings "
            "UNION ALL SELECT 'max_index_keys', '32', NULL, '32'"},
    {12003, "pg_stat_activity",
     "datname pid:int4 usename application_name client_addr backend_start:timestamptz "
     "query_start:timestamptz state query",
     .sql = "SELECT 'bennu', pid::int4, role_name, application_name, address, connected_at, "
            "query_start, state, query FROM system.sessions"},
    {12004, "pg_tables", "schemaname tablename tableowner hasindexes:bool",
     .sql = "SELECT nspname, relname, pg_get_userbyid(relowner), relhasindex" RELATIONS
            "WHERE relkind = 'r'"},
    {12005, "pg_views", "schemaname viewname viewowner definition",
     .sql = "SELECT nspname, relname, pg_get_userbyid(relowner), pg_get_viewdef(c.oid)" RELATIONS
            "WHERE relkind = 'v'"},
    {12006, "pg_indexes", "schemaname tablename indexname indexdef",
     .sql = "SELECT nspname, t.relname, c.relname, pg_get_indexdef(c.oid)" RELATIONS
            "JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid JOIN pg_catalog.pg_class t ON "
            "t.oid = i.indrelid"},

    {1261, "pg_auth_members", "roleid:oid member:oid"},
    {3456, "pg_collation", "oid:oid collname collnamespace:oid"},
    {3501, "pg_enum", "oid:oid enumtypid:oid enumsortorder:float4 enumlabel"},
    {3079, "pg_extension", "oid:oid extname extnamespace:oid extversion"},
    {2611, "pg_inherits", "inhrelid:oid inhparent:oid inhseqno:int4 inhdetachpending:bool"},
    {2616, "pg_opclass", "oid:oid opcname opcnamespace:oid opcdefault:bool"},
    {3350, "pg_partitioned_table", "partrelid:oid partstrat"},
    {3256, "pg_policy",
     "oid:oid polname polrelid:oid polcmd polpermissive:bool polroles:oid[] polqual polwithcheck"},
    {1255, "pg_proc", "oid:oid proname pronamespace:oid prokind prorettype:oid"},
    {6104, "pg_publication", "oid:oid pubname puballtables:bool"},
    {6237, "pg_publication_namespace", "oid:oid pnpubid:oid pnnspid:oid"},
    {6106, "pg_publication_rel", "oid:oid prpubid:oid prrelid:oid prqual prattrs:int2vector"},
    {3541, "pg_range", "rngtypid:oid rngsubtype:oid rngmultitypid:oid"},
    {2618, "pg_rewrite", "oid:oid rulename ev_class:oid ev_enabled"},
    {2396, "pg_shdescription", "objoid:oid classoid:oid description"},
    {3381, "pg_statistic_ext",
     "oid:oid stxrelid:oid stxname stxnamespace:oid stxkind[] stxstattarget:int2"},
    {2620, "pg_trigger",
     "oid:oid tgrelid:oid tgparentid:oid tgname tgenabled tgisinternal:bool tgconstraint:oid"},
};

const struct system_schema pg_catalog_schema = {PG_CATALOG_OID, POSTGRES_SCHEMA, views,
                                                COUNT_OF(views)};

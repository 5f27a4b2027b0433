/* The features of wide.h. Where a peer lacks one, it does the same job in its own usual way. */
#include "tests/bench/workloads/wide.h"

#define SOURCE_COLUMNS                                                                        \
    "id BIGINT, name VARCHAR, token VARCHAR, kind INTEGER, n INTEGER, price DECIMAL(10, 2), " \
    "born TIMESTAMP, note VARCHAR"
/* SQLite takes its fastest form of a keyed table. The options are Bennu's. */
#define TABLE(columns, options)                                                  \
    "[b] CREATE TABLE t (" columns ") " options "; [s] CREATE TABLE t (" columns \
    ") WITHOUT ROWID; [dp] CREATE TABLE t (" columns "); "
#define PLAIN(options) \
    TABLE("id BIGINT PRIMARY KEY, kind INTEGER, n INTEGER, note VARCHAR", options)
#define FILL "INSERT INTO t SELECT id, kind, n, note FROM source; "
#define ANALYZE "; [sp] ANALYZE t"
#define TOTALS "SELECT count(*), sum(n), min(note) FROM t"
#define WIDE TABLE("id BIGINT PRIMARY KEY@100{, c# INTEGER}", "")
#define FILL_WIDE "INSERT INTO t SELECT id@100{, n % (7 * #)} FROM source WHERE id % 5 = 0"
#define SPARSE TABLE("id BIGINT PRIMARY KEY@30{, c# INTEGER}", "")
#define FILL_SPARSE "INSERT INTO t SELECT id@30{, CASE WHEN kind = # THEN n END} FROM source"
#define DYNAMIC                                                                               \
    "[b] CREATE TABLE t (id BIGINT PRIMARY KEY); [s] CREATE TABLE t (id BIGINT PRIMARY KEY, " \
    "more TEXT) WITHOUT ROWID; [d] CREATE TABLE t (id BIGINT PRIMARY KEY, more JSON); "       \
    "[p] CREATE TABLE t (id BIGINT PRIMARY KEY, more JSONB); "
#define FILL_DYNAMIC                                                                   \
    "[b] UPSERT INTO t (id, n INTEGER, name VARCHAR) SELECT id, n, name FROM source; " \
    "[sd] INSERT INTO t SELECT id, json_object('n', n, 'name', name) FROM source; "    \
    "[p] INSERT INTO t SELECT id, jsonb_build_object('n', n, 'name', name) FROM source"
#define SUM_DYNAMIC \
    "[b] SELECT sum(n) FROM t (n INTEGER); [sdp] SELECT sum(CAST(more ->> 'n' AS INTEGER)) FROM t"
#define VERSIONED                                                                             \
    "[b] CREATE TABLE t (id BIGINT PRIMARY KEY, n INTEGER) VERSIONS=3; [sdp] CREATE TABLE t " \
    "(id BIGINT, version INTEGER, n INTEGER, PRIMARY KEY (id, version)); "
#define FILL_VERSIONS                                                      \
    "@3{[b] UPSERT INTO t SELECT id, n + # FROM source WHERE id % 3 = 0; " \
    "[sdp] INSERT INTO t SELECT id, #, n + # FROM source WHERE id % 3 = 0; }"
#define CELLS                                                                                 \
    "[b] CREATE TABLE t (id BIGINT PRIMARY KEY, n INTEGER) VERSIONS=3; [sdp] CREATE TABLE t " \
    "(id BIGINT, qualifier VARCHAR, version INTEGER, value VARCHAR); "
#define FILL_CELLS                                                                                 \
    "@3{[b] UPSERT INTO t SELECT id, n + # FROM source WHERE id % 3 = 0; "                         \
    "[sdp] INSERT INTO t SELECT id, 'n', #, CAST(n + # AS VARCHAR) FROM source WHERE id % 3 = 0; " \
    "}"
#define SUM_CELLS "SELECT count(*), sum(CAST(value AS INTEGER)) FROM "
#define SUM_LATEST "[b] SELECT sum(n) FROM t; [sdp] SELECT sum(n) FROM t WHERE version = 3"
#define DOCUMENT                                                                               \
    "'{\"user\": {\"id\": ' || n || ', \"name\": \"' || name || '\"}, \"kind\": ' || kind || " \
    "', \"tags\": [\"a\", \"b\"]}'"
#define DOCUMENTS                                                                 \
    "[bp] CREATE TABLE t (id BIGINT PRIMARY KEY, doc JSONB); [d] CREATE TABLE t " \
    "(id BIGINT, doc JSON); [s] CREATE TABLE t (id INTEGER PRIMARY KEY, doc BLOB); "
#define FILL_DOCUMENTS                                                                          \
    "[bp] INSERT INTO t SELECT id, CAST(" DOCUMENT " AS JSONB) FROM source; [d] INSERT INTO t " \
    "SELECT id, " DOCUMENT " FROM source; [s] INSERT INTO t SELECT id, jsonb(" DOCUMENT         \
    ") FROM source"
#define SUM_DOCUMENTS \
    "SELECT sum(CAST(doc -> 'user' ->> 'id' AS INTEGER)), count(DISTINCT doc ->> 'kind') FROM t"

const struct feature wide_features[] = {
    {"import", "DROP TABLE IF EXISTS source; CREATE TABLE source (" SOURCE_COLUMNS ")",
     "[bdp] COPY source FROM '$in' (FORMAT csv, HEADER); [s] .import --csv --skip 1 '$in' source",
     "[sp] ANALYZE source; SELECT count(*), sum(n), max(name) FROM source", .by_programs = true},
    {"start-up", NULL, "SELECT 1", .only_by_programs = true},
    {"print all rows", NULL, "SELECT id, name, n, born, note FROM source",
     .only_by_programs = true},
    {"export", NULL,
     "[bdp] COPY (SELECT id, name, n, born, note FROM source) TO '$out' (FORMAT csv, HEADER false)",
     .by_programs = true},

    {"text keys: insert", TABLE("name VARCHAR PRIMARY KEY, n INTEGER, note VARCHAR", ""),
     "INSERT INTO t SELECT name, n, note FROM source", TOTALS},
    {"text keys: join", NULL,
     "SELECT sum(t.n) FROM source s JOIN t ON t.name = s.name WHERE s.kind = 7"},
    {"UUID keys: insert", TABLE("token UUID PRIMARY KEY, n INTEGER, note VARCHAR", ""),
     "[bdp] INSERT INTO t SELECT CAST(token AS UUID), n, note FROM source; "
     "[s] INSERT INTO t SELECT unhex(token, '-'), n, note FROM source",
     TOTALS},
    {"UUID keys: join", NULL,
     "[bdp] SELECT sum(t.n) FROM source s JOIN t ON t.token = CAST(s.token AS UUID) WHERE kind = 7;"
     "[s] SELECT sum(t.n) FROM source s JOIN t ON t.token = unhex(s.token, '-') WHERE kind = 7"},
    {"wide rows: insert", WIDE, FILL_WIDE, "SELECT count(*), sum(c1), sum(c100) FROM t"},
    {"wide rows: sum all", NULL, "SELECT count(*)@100{, sum(c#)} FROM t"},
    {"wide rows: top 10", NULL, "SELECT * FROM t ORDER BY c100 DESC, id LIMIT 10"},
    {"partial upserts", WIDE FILL_WIDE,
     "[b] UPSERT INTO t (id, c7) SELECT id, kind FROM source WHERE id % 10 = 0; [sdp] INSERT INTO "
     "t (id, c7) SELECT id, kind FROM source WHERE id % 10 = 0 ON CONFLICT (id) DO UPDATE SET c7 = "
     "excluded.c7",
     "SELECT sum(c7), sum(c8) FROM t"},
    {"partial upserts: scan", NULL, "SELECT sum(c7), sum(c8), max(c9) FROM t"},
    {"mostly NULL: insert", SPARSE, FILL_SPARSE, "SELECT count(*), sum(c1), count(c30) FROM t"},
    {"mostly NULL: scan", NULL, "SELECT count(*)@30{, sum(c#)} FROM t"},
    {"dynamic columns: write", DYNAMIC, FILL_DYNAMIC, SUM_DYNAMIC},
    {"dynamic columns: scan", NULL, SUM_DYNAMIC},
    {"versions: write", VERSIONED, FILL_VERSIONS, SUM_LATEST},
    {"versions: scan the latest", NULL, SUM_LATEST},
    {"versions: scan all", NULL,
     "[b] SELECT count(*), sum(CAST(value AS INTEGER)) FROM cells('t') WHERE qualifier = 'n'; "
     "[sdp] SELECT count(*), sum(n) FROM t"},
    /* As cells() does, the peers pick a column by its name and keep its values as text. */
    {"versions: scan all as text", CELLS FILL_CELLS,
     "[b] " SUM_CELLS "cells('t') WHERE qualifier = 'n'; [sdp] " SUM_CELLS
     "t WHERE qualifier = 'n'"},
    {"TTL in seconds: scan", PLAIN("TTL=86400") FILL, TOTALS},
    {"TTL by condition: scan", PLAIN("TTL='kind < 10'") FILL,
     "[b] " TOTALS "; [sdp] " TOTALS " WHERE kind >= 10"},
    {"salted: ordered scan", PLAIN("SALT_BUCKETS=8") FILL ANALYZE,
     "SELECT id, n FROM t ORDER BY id LIMIT 10 OFFSET $rows - 10"},
    {"salted: ordered page", NULL, "SELECT * FROM t WHERE id > $rows / 2 ORDER BY id LIMIT 20"},

    {"UPDATE all", PLAIN("") FILL, "UPDATE t SET n = n + 1", TOTALS, .by_programs = true},
    {"UPDATE beside an index", PLAIN("") FILL "CREATE INDEX t_kind ON t (kind)",
     "UPDATE t SET n = n + 1", TOTALS},
    {"UPDATE a tenth", PLAIN("") FILL, "UPDATE t SET n = 0, note = 'a' WHERE kind < 10", TOTALS},
    {"DELETE half", PLAIN("") FILL, "DELETE FROM t WHERE kind < 50", TOTALS, .by_programs = true},
    {"DELETE all", PLAIN("") FILL, "DELETE FROM t", "SELECT count(*) FROM t"},
    {"DELETE all, indexed", PLAIN("") FILL "CREATE INDEX t_n ON t (n)", "DELETE FROM t",
     "SELECT count(*) FROM t"},
    {"DELETE a range", PLAIN("") FILL, "DELETE FROM t WHERE id < $rows / 2", TOTALS},
    {"CREATE TABLE AS", "", "CREATE TABLE t AS SELECT * FROM source", TOTALS},
    {"huge VALUES", PLAIN(""),
     "INSERT INTO t VALUES (0, 0, 0, 'first')@{, (#, 7, -#, 'the note of row #')}", TOTALS,
     .by_programs = true},
    {"unprepared INSERTs", PLAIN(""),
     "[bsp] BEGIN; @{[bsp] INSERT INTO t VALUES (#, 7, -#, 'the note of row #'); }[bsp] COMMIT",
     "[bsp] " TOTALS, .by_programs = true},
    {"unprepared lookups", PLAIN("") FILL, "@{[bsp] SELECT n, note FROM t WHERE id = #; }",
     .by_programs = true},
    {"huge IN list", NULL, "SELECT count(*) FROM source WHERE n IN (0@{, #7})"},

    {"windows: top of each group", NULL,
     "SELECT sum(n) FROM (SELECT n, row_number() OVER (PARTITION BY n % 1000 ORDER BY born, id) "
     "AS place FROM source) AS s WHERE place <= 3",
     .by_programs = true},
    {"windows: ranks in key order", PLAIN("") FILL,
     "SELECT sum(place) FROM (SELECT rank() OVER (ORDER BY id) AS place FROM t) AS s"},
    {"windows: running sum", NULL,
     "SELECT max(total) FROM (SELECT sum(n) OVER (PARTITION BY kind ORDER BY id) AS total "
     "FROM source) AS s"},
    {"windows: moving average, lag", NULL,
     "SELECT max(mean), sum(n - before) FROM (SELECT n, avg(n) OVER (ORDER BY id ROWS 20 "
     "PRECEDING) AS mean, lag(n) OVER (ORDER BY id) AS before FROM source) AS s"},
    {"JSON: insert", DOCUMENTS, FILL_DOCUMENTS, SUM_DOCUMENTS},
    {"JSON: extract", DOCUMENTS FILL_DOCUMENTS, SUM_DOCUMENTS, .by_programs = true},
    {"NOT IN", NULL,
     "SELECT count(*) FROM source WHERE n NOT IN (SELECT n FROM source WHERE kind < 10)"},
    {"correlated: latest of each", PLAIN("") FILL,
     "[bd] SELECT sum((SELECT id FROM t WHERE t.n = s.id ORDER BY kind, id LIMIT 1)) "
     "FROM source s WHERE id < $rows / 10"},
    {"correlated: inequality", NULL,
     "[bd] SELECT sum((SELECT count(*) FROM t WHERE t.n = s.id AND t.kind > s.kind)) "
     "FROM source s WHERE id < $rows / 10"},
    {"descending OFFSET", PLAIN("") FILL,
     "SELECT id, note FROM t ORDER BY id DESC LIMIT 10 OFFSET $rows / 2"},
    {"correlated: a join", NULL,
     "[bd] SELECT sum((SELECT count(*) FROM t JOIN source u ON u.id = t.n WHERE t.n + 1 = s.id "
     "AND u.kind > s.kind)) FROM source s"},
    {"correlated: a join by key", NULL,
     "[bd] SELECT sum((SELECT count(*) FROM source u JOIN t ON t.id = u.n WHERE u.n + 1 = s.id "
     "AND t.kind > s.kind)) FROM source s"},
    {"less than ANY", NULL,
     "[bdp] SELECT count(*) FROM source WHERE n < ANY (SELECT n / 9 FROM source WHERE kind = 7)"},
    {"EXCEPT", NULL,
     "SELECT count(*) FROM (SELECT n, kind FROM source EXCEPT SELECT id, kind FROM source) AS s"},
    {"DISTINCT of many", NULL, "SELECT count(*) FROM (SELECT DISTINCT n, kind FROM source) AS s"},
    {"decimal division", NULL, "SELECT round(sum(price / (kind + 1.5))) FROM source"},
    {"casts to text", NULL,
     "SELECT max(CAST(n AS VARCHAR)), min(CAST(born AS VARCHAR)) FROM source"},
    {"standard deviation", NULL, "[bdp] SELECT stddev(n), stddev(price) FROM source"},
    {"sort by text", NULL, "SELECT id FROM source ORDER BY note, id LIMIT 10 OFFSET $rows - 10"},
    {NULL}};

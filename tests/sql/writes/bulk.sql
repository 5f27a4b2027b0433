-- Statements that go through store loads must do just what row-by-row writes do.

-- case: a load fills in defaults, generated columns and every index
SET bulk_load_rows = 100;
CREATE TABLE t (id SERIAL, k NUMERIC PRIMARY KEY, a INTEGER DEFAULT 3, b TEXT, twice INTEGER GENERATED ALWAYS AS (a * id) STORED) SALT_BUCKETS=3;
CREATE INDEX ON t (upper(b) DESC) INCLUDE (a) WHERE id % 2 = 0;
CREATE UNIQUE LOCAL INDEX ON t (id);
-- hbase runs: CREATE INDEX ON t (id);
INSERT INTO t (k, b) SELECT n / 4.0, nullif('b' || n % 7, 'b0') FROM generate_series(1, 3000) AS g(n);
INSERT INTO t (k, b) SELECT -n, 'later' FROM generate_series(1, 500) AS g(n);
SELECT count(*), count(b), sum(twice), max(id) FROM t;
-- expect: 3500|3072|18380250|3500
SELECT id, b FROM t WHERE k = 2.5;
-- expect: 10|b3
CHECK TABLE t;
-- expect: ok

-- case: a load keeps the order of a table without a key
SET bulk_load_rows = 100;
CREATE TABLE t (n INTEGER);
INSERT INTO t SELECT n FROM generate_series(1, 5000) AS g(n) ORDER BY n DESC;
INSERT INTO t VALUES (0);
SELECT n FROM t LIMIT 2;
-- expect: 5000 ; 4999
SELECT count(*) FROM t;
-- expect: 5001

-- case: a load refuses rows in the same words
SET bulk_load_rows = 100;
CREATE TABLE p (id INTEGER PRIMARY KEY);
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER NOT NULL CHECK (a <> 2500), u TEXT, p INTEGER);
INSERT INTO p SELECT generate_series(0, 8);
INSERT INTO t (k, a) SELECT n, nullif(n, 1500) FROM generate_series(1, 2000) AS g(n);
-- error: 23502
-- has: Failing row contains (1500, null, null, null).
INSERT INTO t (k, a) SELECT n, n FROM generate_series(1, 3000) AS g(n);
-- error: 23514
-- has: "t_a_check"
INSERT INTO t (k, a) SELECT n % 1999, 0 FROM generate_series(1, 2000) AS g(n);
-- error: 23505
-- has: Key (k)=(1) already exists.
SELECT count(*) FROM t;
-- expect: 0
-- hbase runs: DELETE FROM t; SELECT count(*) FROM t;
INSERT INTO t VALUES (700, 0);
INSERT INTO t (k, a) SELECT n, 0 FROM generate_series(1, 2000) AS g(n);
-- error: 23505
-- has: Key (k)=(700) already exists.
DELETE FROM t WHERE k = 700;
ALTER TABLE t ADD UNIQUE (u), ADD FOREIGN KEY (p) REFERENCES p;
INSERT INTO t (k, a, u) SELECT n, 0, n % 1999 FROM generate_series(1, 2000) AS g(n);
-- error: 23505
-- has: duplicate key value violates unique constraint "t_u_key"
INSERT INTO t (k, a, u) SELECT n, 0, repeat('x', n * 5) FROM generate_series(1, 2000) AS g(n);
-- error: 54000
INSERT INTO t (k, a, p) SELECT n, 0, n / 200 FROM generate_series(1, 2000) AS g(n);
-- error: 23503
INSERT INTO t VALUES (700, 0, 'u300', 1);
INSERT INTO t (k, a, u) SELECT n, 0, 'u' || n FROM generate_series(1, 600) AS g(n);
-- error: 23505
-- has: Key (u)=(u300) already exists.
SELECT count(*) FROM t;
-- expect: 1

-- case: a loaded upsert lets the last row win and keeps what it does not name
SET bulk_load_rows = 100;
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b INTEGER);
CREATE TABLE indexed (k INTEGER PRIMARY KEY, a INTEGER);
CREATE INDEX ON indexed (a);
UPSERT INTO t SELECT n % 1000, n, 1 FROM generate_series(1, 3000) AS g(n);
UPSERT INTO t SELECT n, 0, 2 FROM generate_series(500, 1499) AS g(n);
UPSERT INTO t (k, a) SELECT n, -1 FROM generate_series(1000, 1999) AS g(n);
SELECT count(*), sum(a), sum(b) FROM t;
-- expect: 2000|1124750|2500
UPSERT INTO t (k, note TEXT) VALUES (5, 'kept');
UPSERT INTO t SELECT n, 0, 0 FROM generate_series(0, 999) AS g(n);
SELECT note FROM t (note TEXT) WHERE k = 5;
-- expect: kept
UPSERT INTO indexed SELECT n % 1000, n FROM generate_series(1, 3000) AS g(n);
UPSERT INTO indexed SELECT n, -n FROM generate_series(900, 1100) AS g(n);
CHECK TABLE indexed;
-- expect: ok

-- case: a load belongs to its transaction
SET bulk_load_rows = 100;
CREATE TABLE t (k INTEGER PRIMARY KEY, up INTEGER REFERENCES t);
CREATE INDEX ON t (up);
BEGIN;
INSERT INTO t VALUES (0, NULL);
INSERT INTO t SELECT n, n % 1000 + 1 FROM generate_series(1, 1000) AS g(n);
SAVEPOINT loaded;
INSERT INTO t SELECT n, 0 FROM generate_series(2001, 3000) AS g(n);
ROLLBACK TO loaded;
UPDATE t SET up = 0 WHERE k > 900;
COMMIT;
-- reopen
SELECT count(*), count(*) FILTER (WHERE up = 0) FROM t;
-- expect: 1001|100
CHECK TABLE t;
-- expect: ok

-- case: a large UPDATE changes only its columns, and a large DELETE only its rows
SET bulk_load_rows = 100;
CREATE TABLE t (k NUMERIC PRIMARY KEY, a INTEGER, b TEXT DEFAULT 'x', twice INTEGER GENERATED ALWAYS AS (2 * a) STORED) SALT_BUCKETS=3;
INSERT INTO t (k, a) SELECT n, n FROM generate_series(1, 3000) AS g(n);
ALTER TABLE t ADD c INTEGER DEFAULT 5;
UPDATE t SET a = a + c, c = NULL WHERE k > 1000;
SELECT count(*), sum(a), count(b), count(c), sum(twice) FROM t;
-- expect: 3000|4511500|3000|1000|9023000
BEGIN;
-- hbase runs: SELECT;
UPDATE t SET b = NULL WHERE k = 7;
DELETE FROM t WHERE a % 2 = 0;
SAVEPOINT s;
-- hbase runs: BEGIN; SAVEPOINT s;
UPDATE t SET b = a;
-- hbase error: 0A000
SELECT count(*), max(b) FROM t;
-- expect: 1500|999
-- hbase error: 25P02
ROLLBACK TO s;
COMMIT;
-- reopen
SELECT count(*), count(b), max(b), count(c) FROM t;
-- expect: 1500|1499|x|500
CHECK TABLE t;
-- expect: ok

-- case: a large UPDATE changes a row once however often it is matched, and keeps versions
SET bulk_load_rows = 100;
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER NOT NULL CHECK (a < 5000), b INTEGER) VERSIONS=3;
INSERT INTO t SELECT n, n, 1 FROM generate_series(1, 2000) AS g(n);
UPDATE t SET a = a + s.step FROM (SELECT n / 3 AS k, 10 AS step FROM generate_series(3, 4502) AS g(n)) AS s WHERE s.k = t.k;
SELECT sum(a), sum(b) FROM t;
-- expect: 2016000|2000
SELECT qualifier, value FROM cells('t') WHERE k = 4 ORDER BY 1, written_at;
-- expect: a|4 ; a|14 ; b|1
UPDATE t SET a = nullif(a, 1900);
-- error: 23502
UPDATE t SET a = a * 3;
-- error: 23514
DELETE FROM t;
SELECT count(*) FROM t;
-- expect: 0
SELECT sum(a) FROM t FOR SYSTEM_TIME AS OF (SELECT min(written_at) FROM cells('t'));
-- expect: 2001000

-- case: a large UPDATE takes a row's first partner, and no error from its others
SET bulk_load_rows = 100;
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b INTEGER NOT NULL);
INSERT INTO t SELECT n, 0, 0 FROM generate_series(1, 3000) AS g(n);
CREATE TABLE s (n INTEGER PRIMARY KEY, k INTEGER, v INTEGER);
INSERT INTO s SELECT n, (n - 1) % 2000 + 1, CASE WHEN n <= 2000 THEN 5 ELSE 0 END FROM generate_series(1, 4000) AS g(n);
INSERT INTO s VALUES (5000, 3000, 2);
UPDATE t SET a = v FROM (SELECT * FROM s ORDER BY n) AS s WHERE s.k = t.k;
SELECT sum(a) FROM t;
-- expect: 10002
UPDATE t SET a = 10 / v FROM (SELECT * FROM s ORDER BY n) AS s WHERE s.k = t.k;
UPDATE t SET b = nullif(v, 0) FROM (SELECT * FROM s ORDER BY n) AS s WHERE s.k = t.k;
SELECT sum(a), sum(b) FROM t;
-- expect: 4005|10002
UPDATE t SET a = 10 / (v - 2) FROM (SELECT * FROM s ORDER BY n) AS s WHERE s.k = t.k;
-- error: 22012

-- case: a rewrite as a load keeps values, NULLs, later defaults and write times
SET bulk_load_rows = 100;
CREATE TABLE t (k NUMERIC PRIMARY KEY, a INTEGER, b TEXT, never INTEGER);
CREATE INDEX ON t (b);
INSERT INTO t (k, a, b) SELECT n / 2.0, n, nullif('b' || n % 9, 'b0') FROM generate_series(1, 2000) AS g(n);
ALTER TABLE t ADD c INTEGER DEFAULT 5;
UPDATE t SET c = NULL WHERE a <= 10;
DELETE FROM t WHERE a = 2000;
CREATE TABLE times AS SELECT k, max(written_at) AS at FROM cells('t') GROUP BY k;
ALTER TABLE t ALTER a TYPE TEXT USING a || '!';
SELECT count(*), max(a), count(b), count(never), sum(c), min(k) FROM t;
-- expect: 1999|999!|1777|0|9945|0.50000000000000000000
SELECT count(*) FROM (SELECT k, max(written_at) FROM cells('t') WHERE k > 5 GROUP BY k EXCEPT TABLE times) AS s;
-- expect: 0
CHECK TABLE t;
-- expect: ok

-- case: an upsert of some columns is a load that keeps the others, and their versions
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b TEXT, twice INTEGER GENERATED ALWAYS AS (2 * a) STORED) VERSIONS=2;
INSERT INTO t (id, a, b) SELECT g, g, 'b' || g FROM generate_series(1, 600) g;
DELETE FROM t WHERE id = 400;
UPSERT INTO t (id, a) SELECT 301 + g % 500, nullif(g, 700) FROM generate_series(0, 999) g;
SELECT count(*), count(a), sum(twice), count(b) FROM t;
-- expect: 800|799|838400|599
SELECT * FROM t WHERE id IN (300, 301, 400, 501, 800) ORDER BY id;
-- expect: 300|300|b300|600 ; 301|500|b301|1000 ; 400|599|NULL|1198 ; 501|NULL|b501|NULL ; 800|999|NULL|1998
SELECT value FROM cells('t') WHERE id = 301 AND qualifier = 'a' ORDER BY written_at;
-- expect: 301 ; 500

-- case: a load writes dynamic columns
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER);
UPSERT INTO t (id, a, x INTEGER, y VARCHAR) SELECT g, g, nullif(g % 3, 0), 'y' FROM generate_series(1, 300) g;
UPSERT INTO t (id, y VARCHAR, z INTEGER) SELECT g, CASE WHEN g % 2 = 0 THEN 'new' END, 1 FROM generate_series(201, 400) g;
UPSERT INTO t (id, a) SELECT g, 0 FROM generate_series(1, 200) g;
-- reopen
SELECT count(*), sum(a), sum(x), count(y), count(*) FILTER (WHERE y = 'new'), sum(z) FROM t (x INTEGER, y VARCHAR, z INTEGER);
-- expect: 400|25050|300|300|100|200

-- case: threads share the rows of a large INSERT or UPDATE, and the row at fault is named
SET threads = 3;
CREATE TABLE source (id INTEGER PRIMARY KEY, n INTEGER);
INSERT INTO source SELECT g, g % 1000 FROM generate_series(1, 70000) g;
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER CHECK (n >= 0), more INTEGER GENERATED ALWAYS AS (n + 1) STORED);
INSERT INTO t SELECT id, CASE WHEN id = 66000 THEN -1 ELSE n END FROM source;
-- error: 23514
-- has: (66000, -1, 0)
INSERT INTO t SELECT id, n FROM source WHERE n <> 5;
-- hbase runs: DELETE FROM t; INSERT INTO t SELECT id, n FROM source WHERE n <> 5;
UPDATE t SET n = CASE WHEN id = 66001 THEN -2 ELSE n END;
-- error: 23514
-- has: (66001, -2, -1)
EXPLAIN UPDATE t SET n = t.n + s.n FROM source s WHERE s.id = t.id;
-- has: HASH JOIN
UPDATE t SET n = t.n + s.n FROM source s WHERE s.id = t.id;
SELECT count(*), sum(n), sum(more) FROM t;
-- expect: 69930|69929300|69999230
CREATE TABLE last (n INTEGER PRIMARY KEY, id INTEGER);
COMPACT source;
UPSERT INTO last SELECT n, id FROM source;
SELECT min(id) FROM last;
-- expect: 69001
SELECT count(*), sum(rows), sum(length(k)) FROM (SELECT 'k' || id % 69000 AS k, (id % 69000) / 8.0 AS d, count(*) AS rows FROM source GROUP BY 1, 2) s;
-- expect: 69000|70000|402890

-- case: a load of many columns that are mostly NULL, and an update beside an index
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c INTEGER, d INTEGER, e INTEGER, f INTEGER, g INTEGER, h INTEGER, i INTEGER, j INTEGER, k INTEGER, l INTEGER, m INTEGER, n INTEGER, o INTEGER, p TEXT, q INTEGER);
ALTER TABLE t ADD COLUMN r INTEGER DEFAULT 5;
INSERT INTO t SELECT x, nullif(x % 2, 0), nullif(x % 3, 0), nullif(x % 4, 0), nullif(x % 5, 0), nullif(x % 6, 0), nullif(x % 7, 0), nullif(x % 8, 0), nullif(x % 9, 0), nullif(x / 400, 0), nullif(x / 500, 0), nullif(x / 600, 0), nullif(x / 700, 0), nullif(x / 800, 0), nullif(x / 900, 0), nullif(x / 1000, 0), CASE WHEN x % 100 = 1 THEN 'p' END, x, nullif(x % 2, 1) FROM generate_series(1, 1500) x WHERE x % 11 > 0;
SELECT sum(id * a), sum(id * h), count(i), sum(id * o), count(p), sum(q), count(r) FROM t;
-- expect: 511636|4096587|1001|568819|14|1023274|682
CREATE INDEX ON t (q) INCLUDE (a);
UPDATE t SET b = (SELECT count(*) FROM t u WHERE u.q = t.id + 1);
UPDATE t SET a = 2;
SELECT sum(id * b), sum(a) FROM t;
-- expect: 919434|2728
CHECK TABLE t;
-- expect: ok

-- case: batches that ascend are written as columns, across regions, unless they overlap
SET bulk_load_rows = 100;
CREATE TABLE t (k TEXT, id INTEGER, price NUMERIC, ratio DOUBLE PRECISION, note TEXT, same INTEGER, PRIMARY KEY (k, id DESC)) SPLIT ON ('k1', 'k3');
INSERT INTO t SELECT 'k' || g / 700, -g, CASE WHEN g % 5 > 0 THEN g / (1 + g % 2 * 7.0) END, g / 4.0, nullif('n' || g % 3, 'n1'), 7 FROM generate_series(1, 3000) g WHERE g % 7 > 0;
SELECT count(*), sum(id * price), sum(id * ratio), count(note), max(note), sum(same) FROM t;
-- expect: 2572|-3466773388.62500000000000000000|-1929857678.5|1715|n2|18004
UPDATE t SET note = NULL, price = price + 1 WHERE id % 2 = 0;
SELECT count(note), sum(id * price) FROM t;
-- expect: 858|-3468314528.62500000000000000000
CHECK TABLE t;
-- expect: ok
CREATE TABLE u (id INTEGER PRIMARY KEY, n INTEGER);
INSERT INTO u SELECT g - g / 1025, g FROM generate_series(1, 2000) g;
-- error: 23505
INSERT INTO u SELECT (g - 1) % 1024 * 2 + (g - 1) / 1024, g FROM generate_series(1, 2048) g;
SELECT count(*), sum(id::BIGINT * n) FROM u;
-- expect: 2048|2505921024

-- case: a costly select list keeps the order of a sorted WITH query and of a write's source
SET threads = 3;
CREATE TABLE source (id INTEGER PRIMARY KEY);
INSERT INTO source SELECT generate_series(1, 60000);
COMPACT source;
CREATE TABLE last (n INTEGER PRIMARY KEY, id INTEGER, doc JSONB);
UPSERT INTO last SELECT id / 9000, id, jsonb_build_array(id) FROM source;
SELECT string_agg(id::text, ' ' ORDER BY n) FROM last;
-- expect: 8999 17999 26999 35999 44999 53999 60000
SELECT (ARRAY(WITH sorted AS MATERIALIZED (SELECT id FROM source ORDER BY id DESC) SELECT jsonb_build_array(id)::text FROM sorted))[40001];
-- expect: [20000]

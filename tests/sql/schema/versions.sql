-- What becomes of cell versions when a table changes.

-- case: raising VERSIONS brings back nothing that was overwritten or deleted
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER);
UPSERT INTO t VALUES (1, 1), (2, 20);
CREATE TABLE first AS SELECT min(written_at) AS at FROM cells('t');
UPSERT INTO t VALUES (1, 2);
DELETE FROM t WHERE k = 2;
ALTER TABLE t SET VERSIONS=2;
SELECT value FROM cells('t');
-- expect: 2
SELECT v FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first) WHERE k = 1;
-- error: 72000
SELECT v FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first) WHERE k = 2;
-- error: 72000
UPSERT INTO t VALUES (1, 3);
UPSERT INTO t VALUES (1, 4);
ALTER TABLE t SET VERSIONS=9;
UPSERT INTO t VALUES (1, 5);
SELECT value FROM cells('t') ORDER BY written_at;
-- expect: 3 ; 4 ; 5
-- reopen
COMPACT;
SELECT value FROM cells('t') ORDER BY written_at;
-- expect: 3 ; 4 ; 5
ALTER TABLE t ALTER PRIMARY KEY (k DESC);
SELECT value FROM cells('t') ORDER BY written_at;
-- expect: 3 ; 4 ; 5
SELECT v FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first) WHERE k = 2;
-- error: 72000

-- case: lowering VERSIONS takes effect at once, and for good
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER) VERSIONS=3;
UPSERT INTO t VALUES (1, 1);
UPSERT INTO t VALUES (1, 2);
UPSERT INTO t VALUES (1, 3);
CREATE TABLE first AS SELECT min(written_at) AS at FROM cells('t');
COMPACT;
ALTER TABLE t SET VERSIONS=2;
SELECT v FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first);
-- error: 72000
ALTER TABLE t SET VERSIONS=3;
SELECT value FROM cells('t') ORDER BY written_at;
-- expect: 2 ; 3

-- case: a deleted row's versions are listed
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER) VERSIONS=2, SALT_BUCKETS=2;
UPSERT INTO t VALUES (1, 10), (2, 20);
DELETE FROM t WHERE k = 1;
SELECT value FROM cells('t') WHERE k = 1 ORDER BY written_at;
-- expect: 10 ; NULL
COMPACT;
SELECT k, value FROM cells('t') ORDER BY k, written_at;
-- expect: 1|10 ; 1|NULL ; 2|20
SELECT count(*) FROM t FOR SYSTEM_TIME AS OF '-infinity';
-- expect: 0
BEGIN;
UPSERT INTO t VALUES (3, 30);
SELECT written_at FROM cells('t') WHERE k = 3;
-- expect: infinity
ROLLBACK;

-- case: a key in another order, or with another salt, keeps every version
CREATE TABLE t (a TEXT, b NUMERIC, v INTEGER UNIQUE, f.w TEXT, PRIMARY KEY (a, b)) VERSIONS=3, TTL=1000;
-- hbase runs: CREATE TABLE t (a TEXT, b NUMERIC, v INTEGER, f.w TEXT, PRIMARY KEY (a, b)) VERSIONS=3, TTL=1000;
UPSERT INTO t (a, b, v, f.extra TEXT) VALUES ('x', 1.50, 1, 'e'), ('y', 2, 2, NULL);
UPSERT INTO t (a, b, v, w) VALUES ('x', 1.50, 3, 'w');
DELETE FROM t WHERE a = 'y';
CREATE TABLE before AS SELECT a, qualifier, written_at, value FROM cells('t');
ALTER TABLE t ALTER PRIMARY KEY (b DESC, a) SALT_BUCKETS=4;
SELECT count(*) FROM before;
-- expect: 6
(SELECT a, qualifier, written_at, value FROM cells('t') EXCEPT ALL TABLE before) UNION ALL (TABLE before EXCEPT ALL SELECT a, qualifier, written_at, value FROM cells('t'));
-- expect: (no rows)
-- reopen
COMPACT;
SELECT a, v, w, extra FROM t (f.extra TEXT) FOR SYSTEM_TIME AS OF (SELECT min(written_at) FROM before) ORDER BY a;
-- expect: x|1|NULL|e ; y|2|NULL|NULL
SELECT * FROM t WHERE v = 3;
-- expect: x|1.50|3|w
CHECK TABLE t;
-- expect: ok
ALTER TABLE t ALTER PRIMARY KEY (a);
-- error: 0A000

-- case: a column that never changed can join the key of a table with versions
CREATE TABLE t (k INTEGER PRIMARY KEY, g TEXT, v INTEGER) VERSIONS=3;
UPSERT INTO t VALUES (1, 'b', 1), (2, 'a', 2);
CREATE TABLE first AS SELECT min(written_at) AS at FROM cells('t');
UPSERT INTO t VALUES (1, 'b', 3);
DELETE FROM t WHERE k = 2;
ALTER TABLE t ALTER PRIMARY KEY (v, k);
-- error: 0A000
ALTER TABLE t ALTER PRIMARY KEY (g, k);
SELECT g, k, qualifier, value FROM cells('t') ORDER BY g, written_at;
-- expect: a|2|v|2 ; a|2|v|NULL ; b|1|v|1 ; b|1|v|3
UPSERT INTO t VALUES (2, 'a', 4);
COMPACT;
SELECT * FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first) ORDER BY k;
-- expect: 1|b|1 ; 2|a|2
SELECT * FROM t ORDER BY k;
-- expect: 1|b|3 ; 2|a|4
CHECK TABLE t;
-- expect: ok

-- case: a rewrite is no write, so a later TTL counts from the real one
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER);
CREATE INDEX ON t (v);
INSERT INTO t SELECT g, g FROM generate_series(1, 50) g;
CREATE TABLE first AS SELECT min(written_at) AS at FROM cells('t');
ALTER TABLE t ALTER PRIMARY KEY (v);
SET bulk_load_rows = 10;
ALTER TABLE t ALTER k TYPE BIGINT;
SELECT count(*) FROM cells('t') WHERE written_at = (SELECT at FROM first);
-- expect: 50
CHECK TABLE t;
-- expect: ok

-- case: the past that TRUNCATE or a rewrite discards is gone, not empty
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER) VERSIONS=3;
UPSERT INTO t VALUES (1, 1), (2, 2);
CREATE TABLE first AS SELECT min(written_at) AS at FROM cells('t');
DELETE FROM t WHERE k = 2;
ALTER TABLE t ALTER v TYPE TEXT;
SELECT * FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first);
-- error: 72000
UPSERT INTO t VALUES (3, 'c');
UPDATE first SET at = (SELECT max(written_at) FROM cells('t'));
SELECT count(*) FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first);
-- expect: 2
TRUNCATE t;
-- reopen
SELECT * FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM first);
-- error: 72000
SELECT count(*) FROM t FOR SYSTEM_TIME AS OF now();
-- expect: 0

-- case: a scan of all cells gives what reading each row's does
SET bulk_load_rows = 100;
CREATE TABLE t (k TEXT, id INTEGER, n INTEGER, note TEXT, other.price NUMERIC, PRIMARY KEY (k, id)) VERSIONS=3;
INSERT INTO t SELECT 'k' || g % 3, g, nullif(g % 7, 0), 'a' || g, g / 4.0 FROM generate_series(1, 1500) g;
UPDATE t SET n = n + 1 WHERE id % 2 = 0;
UPDATE t SET n = NULL, note = 'b' WHERE id % 6 = 0;
UPDATE t SET n = id WHERE id % 4 = 0;
DELETE FROM t WHERE id % 50 = 0;
UPSERT INTO t (k, id, extra VARCHAR) VALUES ('k2', 5, 'x'), ('k0', 300, 'y');
UPSERT INTO t (k, id, extra VARCHAR) VALUES ('k2', 5, NULL);
CREATE VIEW each_row AS SELECT c.* FROM generate_series(1, 1500) g, LATERAL (SELECT * FROM cells('t') WHERE k = 'k' || g % 3 AND id = g LIMIT 99) c;
SELECT count(*) FROM ((TABLE each_row EXCEPT ALL SELECT * FROM cells('t')) UNION ALL (SELECT * FROM cells('t') EXCEPT ALL TABLE each_row)) s;
-- expect: 0
SELECT (SELECT sum(value::INTEGER) FROM cells('t') WHERE qualifier = 'n') = sum(value::INTEGER) FROM each_row WHERE qualifier = 'n';
-- expect: t
SELECT k, id, value FROM cells('t') WHERE qualifier = 'extra' ORDER BY id, written_at;
-- expect: k2|5|x ; k2|5|NULL ; k0|300|y

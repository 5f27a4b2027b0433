-- Statements that go through store loads must do just what row-by-row writes do.

-- case: a load fills in defaults, generated columns and every index
SET bulk_load_rows = 100;
CREATE TABLE t (id SERIAL, k NUMERIC PRIMARY KEY, a INTEGER DEFAULT 3, b TEXT, twice INTEGER GENERATED ALWAYS AS (a * id) STORED) SALT_BUCKETS=3;
CREATE INDEX ON t (upper(b) DESC) INCLUDE (a) WHERE id % 2 = 0;
CREATE UNIQUE LOCAL INDEX ON t (id);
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
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER NOT NULL CHECK (a <> 2500), u TEXT UNIQUE, p INTEGER REFERENCES p);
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
INSERT INTO t (k, a, u) SELECT n, 0, n % 1999 FROM generate_series(1, 2000) AS g(n);
-- error: 23505
-- has: duplicate key value violates unique constraint "t_u_key"
INSERT INTO t (k, a, u) SELECT n, 0, repeat('x', n * 5) FROM generate_series(1, 2000) AS g(n);
-- error: 54000
INSERT INTO t (k, a, p) SELECT n, 0, n / 200 FROM generate_series(1, 2000) AS g(n);
-- error: 23503
INSERT INTO t VALUES (700, 0, 'u300', 1);
INSERT INTO t (k, a) SELECT n, 0 FROM generate_series(1, 2000) AS g(n);
-- error: 23505
-- has: Key (k)=(700) already exists.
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

-- How conditions become key ranges. tests/oracle/access_test.c checks the rows at random; these
-- cases pin the plans, and the edges that a generator would rarely reach.

-- case: a contradiction on a later key part reads nothing
CREATE TABLE t (a INTEGER, b INTEGER, PRIMARY KEY (a, b));
UPSERT INTO t SELECT n, n % 7 FROM generate_series(1, 50) AS g(n);
EXPLAIN ANALYZE SELECT * FROM t WHERE b > 5 AND b < 2;
-- has: rows_read=0
EXPLAIN ANALYZE SELECT count(*) FROM t WHERE a > 3 AND b = 1 AND b = 2;
-- has: rows_read=0

-- case: the access is named for the keys that it reads
CREATE TABLE t (a INTEGER, b INTEGER, c INTEGER, v INTEGER, PRIMARY KEY (a, b, c));
UPSERT INTO t SELECT n / 9, n / 3 % 3, n % 3, n FROM generate_series(0, 26) AS g(n);
EXPLAIN SELECT v FROM t WHERE c = 1 AND 2 = b AND a = 0;
-- has: POINT LOOKUP OVER t
-- lacks: FILTER
EXPLAIN SELECT v FROM t WHERE a IN (0, 2) AND b = 1 AND c IN (0, 1);
-- has: POINT LOOKUP OVER t
EXPLAIN SELECT v FROM t WHERE a = 1 AND b BETWEEN 1 AND 2;
-- has: RANGE SCAN OVER t
-- lacks: FILTER
EXPLAIN SELECT v FROM t WHERE a IN (0, 1) AND b > 0;
-- has: SKIP SCAN OVER t
EXPLAIN SELECT v FROM t WHERE a < 1 OR a > 1;
-- has: SKIP SCAN OVER t
EXPLAIN SELECT v FROM t WHERE a < 1 OR a <= 2;
-- has: RANGE SCAN OVER t
EXPLAIN SELECT v FROM t WHERE NOT (a < 1 OR a > 1);
-- has: RANGE SCAN OVER t
EXPLAIN SELECT v FROM t WHERE b = 1;
-- has: FULL SCAN OVER t
-- has: REGION FILTER
EXPLAIN SELECT v FROM t WHERE a IS NOT NULL;
-- has: FULL SCAN OVER t
-- lacks: FILTER

-- case: a row comparison is one range, in the key's direction or against it
CREATE TABLE t (a INTEGER, b TEXT, c INTEGER, PRIMARY KEY (a DESC, b DESC, c DESC));
UPSERT INTO t VALUES (255, 'a', 1), (255, 'a', 2), (255, 'ab', 0), (256, '', 0), (254, 'z', 9);
SELECT * FROM t WHERE (a, b, c) > (255, 'a', 1) ORDER BY a, b, c;
-- expect: 255|a|2 ; 255|ab|0 ; 256||0
EXPLAIN SELECT * FROM t WHERE (a, b, c) > (255, 'a', 1) ORDER BY a, b, c LIMIT 2;
-- has: RANGE SCAN OVER t
-- has: REVERSE
-- has: REGION LIMIT 2
-- lacks: FILTER
-- lacks: SORT
EXPLAIN SELECT * FROM t WHERE (a, b) >= (254, 'b') AND (a, b, c) < (256, '', 5);
-- has: RANGE SCAN OVER t
EXPLAIN SELECT * FROM t WHERE a = 255 AND (b, c) <= ('a', 2);
-- has: RANGE SCAN OVER t

-- case: a row comparison over mixed directions
CREATE TABLE t (a INTEGER, b INTEGER, PRIMARY KEY (a, b DESC));
UPSERT INTO t VALUES (1, 1), (1, 2), (1, 3), (2, 1), (2, 3), (0, 9);
SELECT * FROM t WHERE (a, b) > (1, 2) ORDER BY a, b DESC;
-- expect: 1|3 ; 2|3 ; 2|1
SELECT * FROM t WHERE (a, b) > (1, NULL) ORDER BY a DESC, b;
-- expect: 2|1 ; 2|3

-- case: a contradiction reads nothing
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER);
UPSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
EXPLAIN ANALYZE SELECT * FROM t WHERE k > 2 AND k < 2;
-- has: EMPTY
-- has: rows_read=0
EXPLAIN ANALYZE SELECT * FROM t WHERE k = 1 AND k = 2;
-- has: rows_read=0
EXPLAIN ANALYZE SELECT * FROM t WHERE k = 1.5;
-- has: rows_read=0
EXPLAIN ANALYZE SELECT * FROM t WHERE k IS NULL;
-- has: rows_read=0
EXPLAIN ANALYZE SELECT * FROM t WHERE k = 3000000000;
-- has: rows_read=0
SELECT count(*) FROM t WHERE k NOT IN (1, NULL);
-- expect: 0
SELECT count(*) FROM t WHERE k <> ALL ('{}'::integer[]);
-- expect: 3

-- case: comparisons across types and through functions bound the key
CREATE TABLE n (k SMALLINT PRIMARY KEY);
UPSERT INTO n VALUES (-32768), (-2), (1), (2), (32767);
SELECT k FROM n WHERE k < 1.5 AND k > -2.5 ORDER BY k;
-- expect: -2 ; 1
EXPLAIN SELECT k FROM n WHERE k < 1.5;
-- has: RANGE SCAN OVER n
-- lacks: FILTER
SELECT k FROM n WHERE k > -100000 AND k >= 2::float8 ORDER BY k;
-- expect: 2 ; 32767
SELECT k FROM n WHERE k / 2 = 0;
-- expect: 1
CREATE TABLE e (at TIMESTAMP PRIMARY KEY);
UPSERT INTO e VALUES ('2026-01-31 23:59:59.999999'), ('2026-02-01'), ('2026-02-28 12:00'), ('2026-03-01'), ('infinity');
SELECT at FROM e WHERE date_trunc('month', at) = '2026-02-01' ORDER BY at;
-- expect: 2026-02-01 00:00:00 ; 2026-02-28 12:00:00
EXPLAIN ANALYZE SELECT at FROM e WHERE date_trunc('month', at) = '2026-02-01';
-- has: RANGE SCAN OVER e
-- has: rows_read=2
EXPLAIN ANALYZE SELECT at FROM e WHERE at::date = '2026-01-31';
-- has: rows_read=1
EXPLAIN SELECT at FROM e WHERE at > now() - interval '1 day';
-- has: RANGE SCAN OVER e
EXPLAIN SELECT at FROM e WHERE extract(month FROM at) = 2;
-- has: FULL SCAN OVER e

-- case: a local time in the hour that the clocks skip is still found
SET TIME ZONE 'America/New_York';
CREATE TABLE e (at TIMESTAMP PRIMARY KEY);
UPSERT INTO e VALUES ('2024-03-10 01:50'), ('2024-03-10 02:30'), ('2024-03-10 03:10'), ('2024-03-10 03:40');
SELECT at FROM e WHERE at > timestamptz '2024-03-10 07:20Z' ORDER BY at;
-- expect: 2024-03-10 02:30:00 ; 2024-03-10 03:40:00

-- case: LIKE prefixes
CREATE TABLE t (k TEXT, PRIMARY KEY (k DESC));
UPSERT INTO t VALUES (''), ('a'), ('a%'), ('a%b'), ('ab'), ('abc'), ('b');
EXPLAIN SELECT k FROM t WHERE k LIKE 'ab%';
-- has: RANGE SCAN OVER t
-- lacks: FILTER
SELECT k FROM t WHERE k LIKE 'a\%%' ORDER BY k;
-- expect: a% ; a%b
SELECT k FROM t WHERE k NOT LIKE 'a%' ORDER BY k;
-- expect:  ; b
SELECT k FROM t WHERE starts_with(k, 'a%') ORDER BY k;
-- expect: a% ; a%b
EXPLAIN SELECT k FROM t WHERE k LIKE '%b';
-- has: FULL SCAN OVER t

-- case: the first characters of a key
CREATE TABLE t (k VARCHAR(9) PRIMARY KEY);
UPSERT INTO t VALUES ('a'), ('ab'), ('abc'), ('b');
EXPLAIN SELECT k FROM t WHERE substr(k, 1, 2) = 'ab';
-- has: RANGE SCAN OVER t
SELECT k FROM t WHERE left(k, 2) IN ('a', 'b') ORDER BY k;
-- expect: a ; b

-- case: anchored regular expressions
CREATE TABLE t (k TEXT PRIMARY KEY);
UPSERT INTO t VALUES ('a'), ('ab'), ('abc'), ('ac'), ('b');
EXPLAIN ANALYZE SELECT k FROM t WHERE k ~ '^ab.';
-- has: RANGE SCAN OVER t
-- has: rows_read=2
SELECT k FROM t WHERE k ~ '^ab?c' ORDER BY k;
-- expect: abc ; ac
SELECT k FROM t WHERE k ~ '^ab{0}$' OR k ~ '^ac|b$' ORDER BY k;
-- expect: a ; ab ; ac ; b

-- case: a numeric key compared with a double
CREATE TABLE t (k NUMERIC, PRIMARY KEY (k DESC));
UPSERT INTO t VALUES (0.1), (0.10000000000000000001), (0.11), (0);
EXPLAIN SELECT k FROM t WHERE k = 0.1::float8;
-- has: RANGE SCAN OVER t
SELECT k FROM t WHERE k = 0.1::float8 ORDER BY k;
-- expect: 0.1 ; 0.10000000000000000001
SELECT k FROM t WHERE k > 0.1::float8;
-- expect: 0.11

-- case: a generated key column follows from its inputs
CREATE TABLE t (bucket SMALLINT GENERATED ALWAYS AS (100 / id) STORED, id INTEGER, v TEXT, PRIMARY KEY (bucket, id));
INSERT INTO t (id, v) VALUES (7, 'a'), (50, 'b'), (49, 'c');
EXPLAIN SELECT v FROM t WHERE id = 50;
-- has: POINT LOOKUP OVER t
SELECT v FROM t WHERE id = 50;
-- expect: b
SELECT v FROM t WHERE id = 0;
-- expect: (no rows)
SELECT v FROM t WHERE id = 5000000000;
-- expect: (no rows)

-- case: a skip scan serves a missing leading column that has few values
CREATE TABLE t (shop INTEGER, id INTEGER, v INTEGER, PRIMARY KEY (shop, id));
UPSERT INTO t SELECT n % 3, n / 3, n FROM generate_series(0, 5999) AS g(n);
EXPLAIN SELECT v FROM t WHERE id = 700;
-- has: SKIP SCAN OVER t
SELECT v FROM t WHERE id = 700 ORDER BY shop DESC;
-- expect: 2102 ; 2101 ; 2100
EXPLAIN SELECT /*+ RANGE_SCAN */ v FROM t WHERE shop IN (0, 2) AND id = 700;
-- has: RANGE SCAN OVER t
SELECT /*+ RANGE_SCAN */ v FROM t WHERE shop IN (0, 2) AND id = 700 ORDER BY v;
-- expect: 2100 ; 2102
EXPLAIN SELECT /*+ SKIP_SCAN */ v FROM t WHERE id > 5;
-- has: SKIP SCAN OVER t

-- case: long lists on several columns are not multiplied out
CREATE TABLE t (a INTEGER, b INTEGER, c INTEGER, PRIMARY KEY (a, b, c)) SALT_BUCKETS=3;
UPSERT INTO t SELECT n, n + n % 2, n FROM generate_series(1, 100) AS g(n);
PREPARE lists (integer[]) AS SELECT count(*), sum(b) FROM t WHERE a = ANY ($1) AND b = ANY ($1) AND c = ANY ($1);
SELECT count(*), sum(b) FROM t
WHERE a = ANY (ARRAY(SELECT generate_series(0, 8000, 2)))
  AND b = ANY (ARRAY(SELECT generate_series(0, 8000, 2)))
  AND c = ANY (ARRAY(SELECT generate_series(0, 8000, 4)));
-- expect: 25|1300
EXECUTE lists ('{1, 2, 4, NULL}');
-- expect: 3|8
EXECUTE lists (NULL);
-- expect: 0|NULL

-- case: extremes and distinct values are found by seeking
CREATE TABLE t (a INTEGER, b INTEGER, v INTEGER, PRIMARY KEY (a, b));
CREATE INDEX t_v ON t (v DESC);
UPSERT INTO t SELECT n % 4, n, nullif(n, 2000) FROM generate_series(1, 2000) AS g(n);
SELECT min(a), max(a), min(v), max(v) FROM t;
-- expect: 0|3|1|1999
EXPLAIN ANALYZE SELECT max(b) FROM t WHERE a = 2;
-- has: REVERSE
-- has: rows_read=1
EXPLAIN SELECT max(v) FROM t;
-- has: OVER t_v
-- has: REGION LIMIT 1
SELECT max(b) FROM t WHERE a = 9;
-- expect: NULL
EXPLAIN SELECT DISTINCT a FROM t;
-- has: SEEK DISTINCT a
SELECT DISTINCT a FROM t ORDER BY a DESC;
-- expect: 3 ; 2 ; 1 ; 0
EXPLAIN SELECT a, max(b) FROM t GROUP BY a;
-- has: SEEK DISTINCT a
-- has: REVERSE
SELECT a, max(b) FROM t GROUP BY a ORDER BY a;
-- expect: 0|2000 ; 1|1997 ; 2|1998 ; 3|1999
EXPLAIN SELECT DISTINCT ON (a) a, v FROM t ORDER BY a, b;
-- has: SEEK DISTINCT a
SELECT DISTINCT ON (a) a, v FROM t ORDER BY a DESC, b DESC;
-- expect: 3|1999 ; 2|1998 ; 1|1997 ; 0|NULL
SELECT DISTINCT ON (a) a, b FROM t ORDER BY a, b DESC;
-- expect: 0|2000 ; 1|1997 ; 2|1998 ; 3|1999
EXPLAIN SELECT a, count(*) FROM t GROUP BY a ORDER BY a;
-- has: STREAMING
-- lacks: SORT

-- case: salt buckets are merged only where the order needs it
CREATE TABLE t (u INTEGER, at INTEGER, PRIMARY KEY (u, at DESC)) SALT_BUCKETS=8, SALT_COLUMNS=1;
UPSERT INTO t SELECT n % 10, n FROM generate_series(1, 50) AS g(n);
EXPLAIN SELECT * FROM t WHERE u = 3 ORDER BY at DESC LIMIT 2;
-- has: RANGE SCAN OVER t
-- has: regions=1
-- lacks: MERGE
EXPLAIN SELECT * FROM t WHERE u > 3 ORDER BY u, at DESC;
-- has: RANGE SCAN OVER t
-- has: MERGE 8 SALT BUCKETS
-- lacks: SORT
SELECT * FROM t WHERE u IN (7, 2) AND at > 35 ORDER BY u DESC, at;
-- expect: 7|37 ; 7|47 ; 2|42

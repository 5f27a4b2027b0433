-- Which index is chosen, and what EXPLAIN says of the others.

-- case: the choice follows the number of rows that match, without ANALYZE
CREATE TABLE t (id INTEGER PRIMARY KEY, kind INTEGER, v INTEGER);
CREATE INDEX t_kind ON t (kind);
UPSERT INTO t SELECT n, CASE WHEN n % 2 = 0 THEN 0 ELSE n END, n FROM generate_series(1, 10000) AS g(n);
EXPLAIN SELECT v FROM t WHERE kind = 7;
-- has: RANGE SCAN OVER t_kind
-- has: FETCH ROWS FROM t
EXPLAIN SELECT v FROM t WHERE kind = 0;
-- has: FULL SCAN OVER t
-- has: index t_kind not used: about
EXPLAIN SELECT count(*) FROM t WHERE kind = 7;
-- has: OVER t_kind
-- lacks: FETCH
EXPLAIN SELECT v FROM t ORDER BY kind DESC LIMIT 3;
-- has: OVER t_kind REVERSE
-- lacks: SORT
EXPLAIN SELECT v FROM t WHERE v % 10 = 11 ORDER BY kind LIMIT 1;
-- has: REGION TOP 1
EXPLAIN SELECT v FROM t ORDER BY kind DESC;
-- has: SORT
EXPLAIN SELECT /*+ INDEX(t t_kind) */ v FROM t WHERE kind = 0;
-- has: OVER t_kind
EXPLAIN SELECT /*+ NO_INDEX */ v FROM t WHERE kind = 7;
-- has: FULL SCAN OVER t
-- has: a hint rules it out
EXPLAIN SELECT v FROM t WHERE v = 7;
-- has: no condition bounds its leading column kind
ALTER INDEX t_kind DISABLE;
EXPLAIN SELECT v FROM t WHERE kind = 7;
-- has: it is disabled

-- case: a condition that fails on sampled rows does not fail the plan
CREATE TABLE t (id INTEGER PRIMARY KEY, v INTEGER);
UPSERT INTO t SELECT n, (n > 500)::integer FROM generate_series(1, 1000) AS g(n);
SELECT count(*) FROM t WHERE id > 500 AND 1 / v = 1;
-- expect: 500

-- case: an index is used on an empty table, which may grow
CREATE TABLE t (id INTEGER PRIMARY KEY, mail TEXT, v INTEGER);
CREATE INDEX t_mail ON t (mail);
EXPLAIN SELECT v FROM t WHERE mail = 'a';
-- has: OVER t_mail
EXPLAIN SELECT v FROM t WHERE mail = 'a' ORDER BY id LIMIT 1;
-- has: OVER t_mail
EXPLAIN SELECT v FROM t WHERE id > 5;
-- has: RANGE SCAN OVER t

-- case: expression indexes
CREATE TABLE t (id INTEGER PRIMARY KEY, mail TEXT);
CREATE INDEX t_lower ON t (lower(mail));
UPSERT INTO t VALUES (1, 'Ann@X'), (2, 'bob@x'), (3, NULL);
EXPLAIN SELECT id FROM t WHERE lower(mail) = 'ann@x';
-- has: OVER t_lower
-- lacks: FETCH
SELECT mail FROM t WHERE lower(mail) LIKE 'a%';
-- expect: Ann@X
EXPLAIN SELECT id FROM t WHERE mail = 'ann@x';
-- has: FULL SCAN OVER t

-- case: a partial index serves only conditions that imply its own
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, state TEXT, due INTEGER);
CREATE INDEX t_big ON t (n) WHERE n > 100;
CREATE INDEX t_open ON t (due) WHERE state IN ('new', 'held') AND due IS NOT NULL;
UPSERT INTO t VALUES (1, 100, 'new', 5), (2, 101, 'done', 5), (3, 500, 'held', NULL);
EXPLAIN SELECT id FROM t WHERE n BETWEEN 101 AND 200;
-- has: OVER t_big
EXPLAIN SELECT id FROM t WHERE n >= 100;
-- has: FULL SCAN OVER t
-- has: do not imply n > 100
EXPLAIN SELECT id FROM t WHERE state = 'new' AND due < 9;
-- has: OVER t_open
EXPLAIN SELECT id FROM t WHERE state = 'new';
-- has: FULL SCAN OVER t
SELECT /*+ INDEX(t t_big) */ id FROM t WHERE n >= 100 ORDER BY id;
-- expect: 1 ; 2 ; 3
PREPARE above (integer) AS SELECT id FROM t WHERE n > $1 ORDER BY id;
EXECUTE above (200);
-- expect: 3
EXECUTE above (0);
-- expect: 1 ; 2 ; 3

-- case: OR across two indexes gives each row once
CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER);
CREATE INDEX t_a ON t (a);
CREATE INDEX t_b ON t (b);
UPSERT INTO t SELECT n, nullif(n, 9), n FROM generate_series(1, 3000) AS g(n);
EXPLAIN SELECT id FROM t WHERE a = 5 OR b IN (5, 9) OR id = 11;
-- has: OVER t_a
-- has: OVER t_b
-- lacks: FULL SCAN
SELECT id FROM t WHERE a = 5 OR b IN (5, 9) OR id = 11 ORDER BY id;
-- expect: 5 ; 9 ; 11
DELETE FROM t WHERE a = 5 OR b = 5 OR b = 6;
SELECT count(*) FROM t;
-- expect: 2998

-- case: AND across two indexes fetches only the rows that both have
CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, v INTEGER);
CREATE INDEX t_a ON t (a);
CREATE INDEX t_b ON t (b);
UPSERT INTO t SELECT n, n % 150, n / 150, n FROM generate_series(0, 22499) AS g(n);
EXPLAIN SELECT v FROM t WHERE a = 5 AND b = 7;
-- has: OVER t_a
-- has: OVER t_b
-- has: INTERSECT WITH
SELECT v FROM t WHERE a = 5 AND b = 7;
-- expect: 1055

-- case: joins look rows up when few are wanted, and hash when many are
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER, amount INTEGER);
CREATE INDEX orders_user ON orders (user_id);
UPSERT INTO users SELECT n, 'u' || n FROM generate_series(1, 2000) AS g(n);
UPSERT INTO orders SELECT n, n % 2000 + 1, n FROM generate_series(1, 6000) AS g(n);
EXPLAIN SELECT name FROM users u JOIN orders o ON o.user_id = u.id WHERE o.id = 7;
-- has: LOOKUP JOIN
-- has: POINT LOOKUP OVER users
-- lacks: FULL SCAN
EXPLAIN SELECT amount FROM orders o JOIN users u ON o.user_id = u.id WHERE name = 'u7';
-- has: OVER orders_user
EXPLAIN SELECT name, sum(amount) FROM orders o JOIN users u ON o.user_id = u.id GROUP BY name;
-- has: HASH JOIN
EXPLAIN SELECT name FROM orders o JOIN users u ON o.user_id = u.id ORDER BY o.id DESC LIMIT 5;
-- has: LOOKUP JOIN
-- lacks: SORT
EXPLAIN SELECT (SELECT sum(amount) FROM orders o WHERE o.user_id = u.id) FROM users u WHERE name = 'u7';
-- has: OVER orders_user
SELECT (SELECT sum(amount) FROM orders o WHERE o.user_id = u.id) FROM users u WHERE name = 'u7';
-- expect: 6018
EXPLAIN SELECT o.id, name FROM orders o JOIN users u ON o.id = u.id ORDER BY o.id;
-- has: MERGE JOIN
-- lacks: SORT
-- On HBase a row read in order costs three times as much as one that is scanned.
-- hbase has: HASH JOIN

-- case: IN over a few rows starts from them, once each
CREATE TABLE big (id INTEGER PRIMARY KEY, v INTEGER);
CREATE TABLE few (id INTEGER PRIMARY KEY, big_id BIGINT);
UPSERT INTO big SELECT n, n FROM generate_series(1, 3000) AS g(n);
UPSERT INTO few VALUES (1, 7), (2, 7), (3, NULL), (4, 9), (5, 5000000000);
EXPLAIN SELECT v FROM big WHERE id IN (SELECT big_id FROM few);
-- has: POINT LOOKUP OVER big
SELECT v FROM big WHERE id IN (SELECT big_id FROM few) ORDER BY v;
-- expect: 7 ; 9
SELECT count(*) FROM big WHERE id IN (SELECT id / 2 FROM few);
-- expect: 2
EXPLAIN SELECT v FROM big WHERE id IN (SELECT id / 2 FROM few);
-- has: POINT LOOKUP OVER big
SELECT v FROM big WHERE (id, v) IN (SELECT big_id + 1, 8 + id - id FROM few);
-- expect: 8
EXPLAIN DELETE FROM big WHERE id IN (SELECT id FROM big ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED);
-- has: POINT LOOKUP OVER big

-- case: conditions on later index columns are tested before rows are fetched
CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, v INTEGER);
CREATE INDEX t_ab ON t (a, b);
UPSERT INTO t SELECT n, n, n % 100, n FROM generate_series(1, 5000) AS g(n);
EXPLAIN ANALYZE SELECT v FROM t WHERE a <= 300 AND b = 7;
-- has: SKIP SCAN OVER t_ab
-- has: actual_rows=3
-- lacks: FILTER

-- case: EXPLAIN as JSON keeps the user's text inside its strings
CREATE TABLE "a""b" (k TEXT PRIMARY KEY);
EXPLAIN (FORMAT JSON) SELECT * FROM "a""b" WHERE k > E'x"\n';
-- has: "access": "RANGE SCAN"
-- has: "table": "a\"b"
-- has: x\"\n

-- case: TABLESAMPLE
CREATE TABLE t (k INTEGER PRIMARY KEY);
UPSERT INTO t SELECT generate_series(1, 4000);
SELECT count(*) BETWEEN 300 AND 500 FROM t TABLESAMPLE BERNOULLI (10);
-- expect: t
SELECT (SELECT count(*) FROM t TABLESAMPLE SYSTEM (0)), (SELECT count(*) FROM t TABLESAMPLE SYSTEM (100));
-- expect: 0|4000
SELECT count(*) FROM (SELECT k FROM t TABLESAMPLE BERNOULLI (30) REPEATABLE (7) EXCEPT SELECT k FROM t TABLESAMPLE BERNOULLI (30) REPEATABLE (7)) d;
-- expect: 0
SELECT * FROM t TABLESAMPLE BERNOULLI (101);
-- error: 2202H

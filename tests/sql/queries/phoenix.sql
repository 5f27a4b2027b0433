-- The forms that come from Phoenix, and what is refused.

-- case: families in names
CREATE TABLE t (k INT PRIMARY KEY, info.name TEXT, info.age INT, ship.city TEXT);
UPSERT INTO t (k, info.name, age, ship.city) VALUES (1, 'ann', 30, 'york');
SELECT info.name, t.ship.city, public.t.info.age, info.*, t.ship.* FROM t;
-- expect: ann|york|30|ann|30|york
SELECT (SELECT ship.city) FROM t x;
-- expect: york
SELECT info.* FROM t info;
-- expect: 1|ann|30|york
SELECT ship.name FROM t;
-- error: 42703
SELECT nothing.name FROM t;
-- error: 42P01
UPDATE t SET info.age = info.age + 1 RETURNING info.*;
-- expect: ann|31

-- case: dynamic columns have the type that they are listed with
CREATE TABLE t (k INT PRIMARY KEY, a.v INT);
UPSERT INTO t (k, n INTEGER, a.n DATE) VALUES (1, 4.6, '2026-01-02'), (2, 5, NULL);
SELECT * FROM t (n SMALLINT) WHERE n = 5 ORDER BY k;
-- expect: 1|NULL|5 ; 2|NULL|5
SELECT x.a.n + 1 FROM t AS x (a.n DATE) WHERE k = 1;
-- expect: 2026-01-03
SELECT n, count(*) FROM t (n NUMERIC(3, 1)) GROUP BY n;
-- expect: 5.0|2
SELECT n FROM t (n INT, a.n DATE);
-- error: 42702
SELECT n FROM t (a.n INT);
-- error: 22P02
SELECT n FROM t;
-- error: 42703
SELECT 1 FROM t (b.n INT);
-- error: 42704
UPSERT INTO t (k, n INT, n INT) VALUES (1, 1, 1);
-- error: 42701
UPSERT INTO t (k, n INT) VALUES (1, 'x');
-- error: 22P02
UPDATE t (n INT) SET n = n * k RETURNING n;
DELETE FROM t (n INT) WHERE n = 10 RETURNING k;
-- expect: 2
UPSERT INTO t (k, n INT) VALUES (1, 0) ON DUPLICATE KEY UPDATE n = n + 1 RETURNING n;
-- expect: 6

-- case: a DATE key takes no time of day, however it comes
CREATE TABLE t (day DATE PRIMARY KEY, other DATE);
UPSERT INTO t VALUES ('2026-03-01 00:00:00', '2026-03-01 10:00') RETURNING *;
-- expect: 2026-03-01|2026-03-01
UPSERT INTO t SELECT TIMESTAMP '2026-03-01' + n * INTERVAL '1 hour' FROM generate_series(0, 1) n;
-- error: 22007
UPDATE t SET day = day + INTERVAL '1 hour';
-- error: 22007
PREPARE put AS UPSERT INTO t VALUES ($1) RETURNING day;
EXECUTE put('2026-03-02 10:00');
-- error: 22007
EXECUTE put(DATE '2026-03-02');
-- expect: 2026-03-02
UPSERT INTO t VALUES (TIMESTAMP '2026-03-03 10:00'::date) RETURNING day;
-- expect: 2026-03-03

-- case: a wrong hint is an error
CREATE TABLE t (k INT PRIMARY KEY, v INT);
CREATE INDEX by_v ON t (v);
CREATE VIEW all_t AS SELECT * FROM t;
EXPLAIN SELECT /*+ index(x, by_v) SERIAL */ k FROM t x WHERE k > 0;
-- has: OVER by_v
EXPLAIN SELECT /*+ NO_INDEX */ k FROM all_t WHERE v = 1;
-- lacks: OVER by_v
EXPLAIN DELETE /*+ NO_INDEX */ FROM t WHERE v = 1;
-- lacks: OVER by_v
SELECT /*+ NO_INDX */ k FROM t;
-- error: 42601
-- has: Did you mean NO_INDEX?
SELECT /*+ INDEX(t by_w) */ k FROM t;
-- error: 42704
SELECT /*+ INDEX(u by_v) */ k FROM t;
-- error: 42P01
SELECT /*+ INDEX(t */ k FROM t;
-- error: 42601
SELECT /*+ USE_SORT_MERGE_JOIN */ k FROM t;
-- error: 0A000
SELECT 1 /*+ not after a verb, so a comment */;
-- expect: 1

-- case: sequences
CREATE SEQUENCE "My Sequence" START WITH 5 INCREMENT BY 2;
SELECT NEXT VALUE FOR "My Sequence", NEXT VALUE FOR public."My Sequence";
-- expect: 5|7
SELECT CURRENT VALUE FOR "My Sequence";
-- expect: 7

-- case: a misspelt name gets a suggestion
CREATE TABLE orders (id INT PRIMARY KEY, amount INT);
SELECT amout FROM orders;
-- error: 42703
-- has: "orders.amount"
SELECT 1 FROM ordrs;
-- error: 42P01
-- has: Did you mean "orders"?
INSERT INTO orders (id, "Amount") VALUES (1, 1);
-- error: 42703
-- has: Did you mean "amount"?
SELECT lenght('abc');
-- error: 42883
-- has: Did you mean "length"?
SELECT cuont(*);
-- error: 42883
-- has: Did you mean "count"?
SELECT length(1, 2, 3);
-- error: 42883
-- has: explicit type casts

-- case: what PostgreSQL has and Bennu lacks is not a syntax error
CREATE TABLE t (k INT PRIMARY KEY);
CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1';
-- error: 0A000
CREATE MATERIALIZED VIEW m AS SELECT 1;
-- error: 0A000
DROP TRIGGER x ON t;
-- error: 0A000
MERGE INTO t USING t s ON true WHEN MATCHED THEN DELETE;
-- error: 0A000
CREATE TABLE p (k INT) PARTITION BY RANGE (k);
-- error: 0A000
CREATE TABLE d (k INT UNIQUE DEFERRABLE);
-- error: 0A000
CREATE INDEX ON t USING gin (k);
-- error: 0A000
WITH gone AS (DELETE FROM t RETURNING k) SELECT * FROM gone;
-- error: 0A000
SELECT 'a' COLLATE "en_US";
-- error: 0A000
SELECT ARRAY[[1], [2]];
-- error: 0A000
SELECT B'101';
-- error: 0A000
CREATE TABEL u (k INT);
-- error: 42601

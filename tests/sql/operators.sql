-- Limits, joins, subqueries, set operations and windows on a few rows. The rows are PostgreSQL's answers.

-- case: LIMIT and OFFSET
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER);
INSERT INTO t VALUES (1, 3), (2, 1), (3, 3), (4, NULL), (5, 0);
SELECT k FROM t ORDER BY v DESC, k LIMIT 2 OFFSET 1;
-- expect: 1 ; 3
SELECT k FROM t ORDER BY v LIMIT NULL OFFSET 4;
-- expect: 4
SELECT k FROM t ORDER BY v LIMIT 0;
-- expect: (no rows)
SELECT k FROM t ORDER BY v LIMIT 9223372036854775807 OFFSET 9223372036854775807;
-- expect: (no rows)
SELECT v FROM t ORDER BY v OFFSET 1 FETCH FIRST 2 ROWS WITH TIES;
-- expect: 1 ; 3 ; 3
SELECT k FROM t LIMIT -1;
-- error: 2201W
SELECT k FROM t OFFSET -1;
-- error: 2201X

-- case: rows past a limit are not computed
SELECT 10 / (3 - n) FROM generate_series(1, 5) AS g(n) LIMIT 2;
-- expect: 5 ; 10
SELECT n FROM (SELECT generate_series(1, 1000000000000) AS n) AS g LIMIT 2;
-- expect: 1 ; 2

-- case: functions in step are padded with NULL
SELECT generate_series(1, 3), generate_series(5, 6);
-- expect: 1|5 ; 2|6 ; 3|NULL
SELECT * FROM generate_series(1, 2000) WITH ORDINALITY AS g(n, place) WHERE n % 1000 = 0;
-- expect: 1000|1000 ; 2000|2000
SELECT count(*) FROM generate_series(1, NULL::integer);
-- expect: 0

-- case: NULL keys never join, and numbers join by value
CREATE TABLE a (k INTEGER PRIMARY KEY, v NUMERIC(5,1));
CREATE TABLE b (k INTEGER PRIMARY KEY, v NUMERIC(7,3));
INSERT INTO a VALUES (1, 1.5), (2, NULL), (3, 15), (4, 'NaN');
INSERT INTO b VALUES (1, 1.5), (2, NULL), (3, 0.015), (4, 'NaN'), (5, 1.5);
SELECT a.k, b.k FROM a FULL JOIN b USING (v) ORDER BY 1, 2;
-- expect: 1|1 ; 1|5 ; 2|NULL ; 3|NULL ; 4|4 ; NULL|2 ; NULL|3
SELECT a.k, b.k FROM a JOIN b ON a.v IS NOT DISTINCT FROM b.v ORDER BY 1, 2;
-- expect: 1|1 ; 1|5 ; 2|2 ; 4|4
SELECT a.k, b.k FROM a LEFT JOIN b ON a.v = b.v AND b.k > 9 ORDER BY 1;
-- expect: 1|NULL ; 2|NULL ; 3|NULL ; 4|NULL
SELECT a.k, b.k FROM (SELECT * FROM a WHERE k > 9) AS a FULL JOIN b USING (v) ORDER BY 2;
-- expect: NULL|1 ; NULL|2 ; NULL|3 ; NULL|4 ; NULL|5
SELECT k, v IN (SELECT v FROM b), v NOT IN (SELECT v FROM b WHERE k > 2), v IN (SELECT v FROM b WHERE k > 9) FROM a ORDER BY k;
-- expect: 1|t|f|f ; 2|NULL|NULL|f ; 3|NULL|t|f ; 4|t|f|f
SELECT (SELECT b.k FROM b WHERE b.v = a.v) FROM a;
-- error: 21000

-- case: set operations count duplicates and match NULLs
CREATE TABLE t (k INTEGER PRIMARY KEY, l INTEGER, r INTEGER);
INSERT INTO t VALUES (1, 1, 1), (2, 1, 2), (3, 1, NULL), (4, NULL, 2), (5, NULL, 1), (6, 3, 4);
SELECT l FROM t INTERSECT ALL SELECT r FROM t ORDER BY 1;
-- expect: 1 ; 1 ; NULL
SELECT l FROM t EXCEPT ALL SELECT r FROM t ORDER BY 1;
-- expect: 1 ; 3 ; NULL
SELECT l FROM t EXCEPT SELECT r FROM t ORDER BY 1;
-- expect: 3

-- case: UNION ends a recursion through a cycle
CREATE TABLE edge (a INTEGER, b INTEGER);
INSERT INTO edge VALUES (1, 2), (2, 3), (3, 1), (3, 4), (7, 8);
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT b FROM r JOIN edge ON a = n) SELECT n FROM r ORDER BY n;
-- expect: 1 ; 2 ; 3 ; 4
SELECT a, (WITH RECURSIVE r(n) AS (SELECT e.a UNION SELECT b FROM r JOIN edge ON a = n) SELECT count(*) FROM r) FROM edge AS e ORDER BY a;
-- expect: 1|4 ; 2|4 ; 3|4 ; 3|4 ; 7|2

-- case: frame offsets and window arguments are checked
CREATE TABLE t (k INTEGER PRIMARY KEY, d DATE);
INSERT INTO t VALUES (1, '2024-01-01'), (2, '2024-01-03'), (2147483647, NULL), (4, '2024-01-04');
SELECT sum(k) OVER (ORDER BY k ROWS -1 PRECEDING) FROM t;
-- error: 22013
SELECT sum(k) OVER (ORDER BY k RANGE -1 PRECEDING) FROM t;
-- error: 22013
SELECT sum(k) OVER (ORDER BY k ROWS NULL PRECEDING) FROM t;
-- error: 22004
SELECT ntile(0) OVER () FROM t;
-- error: 22014
SELECT nth_value(k, 0) OVER () FROM t;
-- error: 22016
SELECT count(*) OVER (ORDER BY k ROWS BETWEEN 9223372036854775807 PRECEDING AND 2 FOLLOWING) FROM t ORDER BY k;
-- expect: 3 ; 4 ; 4 ; 4
SELECT count(*) OVER (ORDER BY k RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING) FROM t ORDER BY k;
-- expect: 2 ; 2 ; 1 ; 1
SELECT count(*) OVER (ORDER BY d RANGE interval '36 hours' PRECEDING) FROM t ORDER BY k;
-- expect: 1 ; 1 ; 2 ; 1
SELECT lag(k, -1) OVER w, lead(k, NULL) OVER w, string_agg(k::text, '+') OVER w FROM t WINDOW w AS (ORDER BY k) ORDER BY k;
-- expect: 2|NULL|1 ; 4|NULL|1+2 ; 2147483647|NULL|1+2+4 ; NULL|NULL|1+2+4+2147483647

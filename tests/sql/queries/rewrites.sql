-- The shapes that rewriting gives. The other files here check that the answers stay right.

-- case: conditions reach the scans
CREATE TABLE a (k INT PRIMARY KEY, x INT);
CREATE TABLE b (k INT PRIMARY KEY, y INT);
EXPLAIN SELECT * FROM a FULL JOIN b ON a.k = b.k WHERE a.k = 5;
-- lacks: FULL
EXPLAIN SELECT * FROM a LEFT JOIN b ON a.x = b.k WHERE y > 0;
-- lacks: LEFT
EXPLAIN SELECT * FROM (SELECT k, count(*) FROM a GROUP BY k UNION ALL SELECT k, rank() OVER (PARTITION BY k) FROM b) s WHERE k = 5;
-- lacks: FULL SCAN
EXPLAIN WITH w AS (SELECT k AS id, x + 1 AS more FROM a) SELECT * FROM w WHERE id = 5;
-- has: POINT LOOKUP OVER a
EXPLAIN SELECT * FROM a, b WHERE (x = y AND a.k = 1 AND b.k = 2) OR (y = x AND a.k = 3 AND b.k = 4);
-- lacks: FULL SCAN
-- lacks: CROSS

-- case: subqueries become joins
CREATE TABLE a (k INT PRIMARY KEY, x INT);
CREATE TABLE b (k INT PRIMARY KEY, y INT);
EXPLAIN SELECT * FROM a WHERE x IN (SELECT y FROM b) AND NOT EXISTS (SELECT FROM b WHERE y = a.k);
-- lacks: SUBQUERY
-- has: ANTI
EXPLAIN SELECT * FROM a WHERE k NOT IN (SELECT k FROM b);
-- has: ANTI
EXPLAIN SELECT * FROM a WHERE x NOT IN (SELECT y FROM b);
-- has: SUBQUERY 1 ONCE
EXPLAIN SELECT EXISTS (SELECT FROM b WHERE y = x), (SELECT k FROM b WHERE y = x), (SELECT count(*) FROM b WHERE y = x) FROM a;
-- lacks: SUBQUERY
EXPLAIN SELECT (SELECT count(*) FROM b WHERE b.k = x) FROM a WHERE k = 1;
-- has: POINT LOOKUP OVER b

-- case: a volatile column is computed once for each row
SELECT count(*) FROM (SELECT random() AS r FROM generate_series(1, 300)) s WHERE r < 0.5 AND r + 0 >= 0.5;
-- expect: 0
SELECT count(DISTINCT r) FROM generate_series(1, 50) g, LATERAL (SELECT random() + g * 0 AS r) s;
-- expect: 50

-- case: a sort below a filter on row_number, or below DISTINCT ON, keeps few rows of each group
CREATE TABLE t (k INTEGER PRIMARY KEY, g INTEGER, v INTEGER);
INSERT INTO t SELECT n, n % 2, n * 7 % 5000 FROM generate_series(1, 5000) AS s(n);
EXPLAIN SELECT k FROM (SELECT k, row_number() OVER (PARTITION BY g ORDER BY v) AS n FROM t) AS s WHERE n < 3;
-- has: KEEPING 2 OF EACH GROUP
EXPLAIN SELECT DISTINCT ON (g) g, k FROM t ORDER BY g, v;
-- has: KEEPING 1 OF EACH GROUP
EXPLAIN SELECT * FROM (SELECT lead(k) OVER w, rank() OVER w AS n FROM t WINDOW w AS (PARTITION BY g ORDER BY v)) AS s WHERE n < 3;
-- lacks: KEEPING

-- case: a lateral aggregate that no key serves is grouped once
CREATE TABLE t (k INTEGER PRIMARY KEY, g INTEGER);
INSERT INTO t VALUES (1, 1), (2, 1), (3, 2);
EXPLAIN SELECT k, n FROM t a, LATERAL (SELECT count(*) AS n FROM t WHERE g = a.k) AS s;
-- has: HASH JOIN
SELECT k, n, most FROM t a, LATERAL (SELECT count(*) AS n, max(k) AS most FROM t WHERE g = a.k) AS s ORDER BY k;
-- expect: 1|2|2 ; 2|1|3 ; 3|0|NULL

-- Subqueries, WITH and set operations. The answers are PostgreSQL's.

-- case: IN and NOT IN keep their rules for NULL
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT name FROM dept WHERE id IN (SELECT dept FROM emp) ORDER BY 1;
-- expect: lab ; ops
SELECT name FROM dept WHERE id NOT IN (SELECT dept FROM emp);
-- expect: (no rows)
SELECT name FROM dept WHERE id NOT IN (SELECT dept FROM emp WHERE dept IS NOT NULL);
-- expect: law
SELECT name FROM emp WHERE dept NOT IN (SELECT id FROM dept);
-- expect: ed
SELECT name FROM emp WHERE id NOT IN (SELECT id FROM dept) ORDER BY 1;
-- expect: di ; ed
SELECT name FROM emp WHERE dept NOT IN (SELECT id FROM dept WHERE false) ORDER BY 1;
-- expect: ann ; bob ; cy ; di ; ed
SELECT e.name FROM emp e LEFT JOIN dept d ON d.id = e.dept WHERE d.id NOT IN (SELECT id FROM dept WHERE id > 1) ORDER BY 1;
-- expect: ann ; bob
SELECT name FROM emp e WHERE pay NOT IN (SELECT pay FROM emp o WHERE o.boss = e.boss AND o.id <> e.id) ORDER BY 1;
-- expect: ann
SELECT name, dept IN (SELECT id FROM dept), (dept, 'ops') IN (SELECT id, name FROM dept) FROM emp ORDER BY id;
-- expect: ann|t|t ; bob|t|t ; cy|t|f ; di|NULL|NULL ; ed|f|f
SELECT name FROM emp WHERE pay >= ALL (SELECT pay FROM emp WHERE pay > 0) OR pay < ANY (SELECT id * 4 FROM dept) ORDER BY 1;
-- expect: ann ; di
SELECT 1 <> ALL (SELECT 2), '1' IN (SELECT 1), 'a' LIKE ANY (SELECT name FROM emp), 'zz' NOT LIKE ALL (SELECT name FROM emp), 1 IN ((SELECT 1)), 1 IN ((SELECT 2), 1);
-- expect: t|t|f|t|t|t
SELECT 1 IN (SELECT 1, 2);
-- error: 42601

-- case: EXISTS
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT name FROM dept d WHERE EXISTS (SELECT 1 / 0 FROM emp WHERE dept = d.id) ORDER BY 1;
-- expect: lab ; ops
SELECT name FROM dept d WHERE NOT EXISTS (SELECT * FROM emp WHERE dept = d.id AND pay > d.id * 20 LIMIT 1) ORDER BY 1;
-- expect: lab ; law
SELECT name, EXISTS (SELECT FROM emp WHERE dept = d.id), EXISTS (SELECT count(*) FROM emp WHERE dept = d.id) FROM dept d ORDER BY 1;
-- expect: lab|t|t ; law|f|t ; ops|t|t
SELECT name FROM dept d WHERE id = 3 OR EXISTS (SELECT FROM emp WHERE dept = d.id GROUP BY boss HAVING count(*) > 0 AND boss IS NULL) ORDER BY 1;
-- expect: law ; ops
SELECT name FROM dept d WHERE EXISTS (SELECT FROM emp e WHERE e.dept = d.id AND NOT EXISTS (SELECT FROM emp b WHERE b.id = e.boss AND b.dept = d.id)) ORDER BY 1;
-- expect: lab ; ops
SELECT name FROM dept d WHERE EXISTS (SELECT FROM emp WHERE dept = d.id LIMIT 0);
-- expect: (no rows)

-- case: scalar subqueries
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT name, (SELECT count(*) FROM emp WHERE dept = d.id), (SELECT coalesce(sum(pay), -1) + d.id FROM emp WHERE dept = d.id) FROM dept d ORDER BY 1;
-- expect: lab|1|32.00 ; law|0|2 ; ops|2|81.00
SELECT name FROM dept d WHERE 0 = (SELECT count(pay) FROM emp WHERE dept = d.id);
-- expect: law
SELECT name FROM emp e WHERE pay = (SELECT max(pay) FROM emp WHERE dept = e.dept) ORDER BY 1;
-- expect: ann ; cy
SELECT name, (SELECT city FROM dept WHERE id = dept), (SELECT 1 FROM dept WHERE id = dept) FROM emp ORDER BY 1;
-- expect: ann|york|1 ; bob|york|1 ; cy|bath|1 ; di|NULL|NULL ; ed|NULL|NULL
SELECT (SELECT name FROM emp WHERE dept = d.id) FROM dept d;
-- error: 21000
SELECT CASE WHEN id > 1 THEN (SELECT name FROM emp WHERE dept = d.id) END FROM dept d ORDER BY id;
-- expect: NULL ; cy ; NULL
SELECT (SELECT name FROM emp WHERE dept = d.id) FROM dept d WHERE id = 2;
-- expect: cy
SELECT (SELECT count(*) FROM emp WHERE dept = d.id HAVING count(*) > 1) FROM dept d ORDER BY id;
-- expect: 2 ; NULL ; NULL
SELECT (SELECT max(d.id) FROM emp WHERE id = 1), (SELECT (SELECT min(d.name))) FROM dept d;
-- expect: 3|lab
SELECT dept, (SELECT name FROM dept WHERE id = dept) FROM emp GROUP BY dept ORDER BY 1;
-- expect: 1|ops ; 2|lab ; 9|NULL ; NULL|NULL
SELECT (SELECT e.name) FROM emp e GROUP BY dept;
-- error: 42803
SELECT (1, 'ops') = (SELECT id, name FROM dept WHERE id = 1), (1, 2) < (SELECT 1, 3), ARRAY(SELECT name FROM dept ORDER BY id DESC);
-- expect: t|t|{law,lab,ops}
SELECT (SELECT 1, 2);
-- error: 42601
SELECT id FROM (SELECT id, (SELECT id FROM emp) AS unread FROM dept) s ORDER BY 1 LIMIT (SELECT 1);
-- expect: 1
SELECT count(x), count(DISTINCT abs(x)), min(x) < 0, max(x) > 0 FROM (SELECT CASE floor(random() * 2) WHEN 0 THEN g WHEN 1 THEN -g END AS x FROM generate_series(1, 200) g) s;
-- expect: 200|200|t|t

-- case: WITH
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
WITH a AS (SELECT id FROM dept), b(n) AS (SELECT id + 1 FROM a) SELECT n FROM b JOIN a ON id = n ORDER BY 1;
-- expect: 2 ; 3
WITH dept AS (SELECT id * 10 AS id FROM dept) SELECT sum(id) FROM dept;
-- expect: 60
WITH r AS (SELECT random() AS x) SELECT a.x = b.x FROM r a, r b;
-- expect: t
WITH r AS (SELECT random() AS x) SELECT count(DISTINCT (SELECT x + id * 0 FROM r)) FROM emp;
-- expect: 1
WITH unread AS (SELECT 1 / 0), m AS MATERIALIZED (SELECT 1 AS x), n AS NOT MATERIALIZED (SELECT 2 AS x) SELECT * FROM m, n, n o;
-- expect: 1|2|2
SELECT (WITH mine AS (SELECT pay FROM emp WHERE dept = d.id) SELECT max(pay) - (SELECT min(pay) FROM mine) FROM mine) FROM dept d ORDER BY id;
-- expect: 20.00 ; 0.00 ; NULL
WITH a AS (SELECT * FROM b), b AS (SELECT 1) SELECT 1;
-- error: 42P01
WITH a AS (SELECT 1), a AS (SELECT 2) SELECT 1;
-- error: 42712
WITH a(x, y) AS (SELECT 1) SELECT 1;
-- error: 42P10

-- case: WITH RECURSIVE
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 100) SELECT sum(i) FROM n;
-- expect: 5050
WITH RECURSIVE tree AS (SELECT id, name AS path FROM emp WHERE boss IS NULL UNION ALL SELECT e.id, path || '/' || e.name FROM emp e JOIN tree t ON e.boss = t.id) SELECT path FROM tree WHERE id > 2 ORDER BY 1;
-- expect: ann/cy ; ann/cy/di ; ann/cy/ed
WITH RECURSIVE ring(i) AS (SELECT 0 UNION SELECT 5 UNION SELECT (i + 1) % 3 FROM ring) SELECT i FROM ring ORDER BY 1;
-- expect: 0 ; 1 ; 2 ; 5
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n LIMIT 3;
-- expect: 1 ; 2 ; 3
WITH RECURSIVE a AS (SELECT * FROM b), b AS (SELECT 1 UNION SELECT 2) SELECT count(*) FROM a;
-- expect: 2
SELECT (WITH RECURSIVE up(i) AS (SELECT e.boss UNION SELECT boss FROM emp, up WHERE id = i) SELECT count(i) FROM up) FROM emp e ORDER BY id;
-- expect: 0 ; 1 ; 1 ; 2 ; 2
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL (WITH m AS (SELECT * FROM n) SELECT i + 1 FROM m WHERE i < 3)) SELECT sum(i) FROM n;
-- expect: 6
WITH RECURSIVE n(i) AS (SELECT i FROM n) SELECT 1;
-- error: 42P19
WITH RECURSIVE n(i) AS (SELECT i FROM n UNION SELECT 1) SELECT 1;
-- error: 42P19
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT a.i FROM n a, n b) SELECT 1;
-- error: 42P19
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT (SELECT i FROM n)) SELECT 1;
-- error: 42P19
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT max(i) FROM n) SELECT 1;
-- error: 42P19
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT id FROM emp LEFT JOIN n ON true) SELECT 1;
-- error: 42P19
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 0.5 FROM n) SELECT 1;
-- error: 42804

-- case: set operations and VALUES
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT dept FROM emp UNION SELECT id FROM dept ORDER BY dept DESC LIMIT 3;
-- expect: NULL ; 9 ; 3
SELECT dept FROM emp EXCEPT ALL SELECT id FROM dept ORDER BY 1;
-- expect: 1 ; 9 ; NULL
SELECT 1 UNION ALL SELECT 2 INTERSECT SELECT 2 UNION ALL SELECT 1 ORDER BY 1;
-- expect: 1 ; 1 ; 2
(SELECT id FROM emp ORDER BY id DESC LIMIT 1) UNION ALL (SELECT '7') UNION ALL VALUES (0.5) ORDER BY 1;
-- expect: 0.5 ; 5 ; 7
SELECT * FROM (SELECT id, 'e' AS k FROM emp UNION ALL SELECT id, 'd' FROM dept) u WHERE id = 3 AND k = 'd';
-- expect: 3|d
SELECT id, id FROM dept INTERSECT SELECT dept, boss FROM emp;
-- expect: 1|1
VALUES (2, 'b'), (1.5, NULL) ORDER BY column1 + 1 LIMIT 1;
-- expect: 1.5|NULL
SELECT 1 UNION SELECT 1, 2;
-- error: 42601
SELECT 1 UNION SELECT 'a'::text;
-- error: 42804
SELECT 1 AS a UNION SELECT 2 ORDER BY a + 1;
-- error: 0A000
SELECT '{}'::json UNION SELECT '{}';
-- error: 42883
VALUES (1), (1, 2);
-- error: 42601

-- case: ANY and ALL by the extremes of a query, and rows with NULLs by its distinct keys
CREATE TABLE t (n INTEGER, s TEXT);
INSERT INTO t VALUES (2, 'b'), (4, 'd'), (4, NULL), (NULL, 'e'), (NULL, 'e');
CREATE TABLE x (n BIGINT, s TEXT);
INSERT INTO x VALUES (1, 'a'), (2, 'b'), (3, 'e'), (4, 'd'), (5, NULL), (NULL, 'z');
SELECT n < ANY (SELECT n FROM t), n >= ALL (SELECT n FROM t WHERE n > 0), n <> ANY (SELECT n FROM t WHERE n = 4), n > ALL (SELECT n FROM t WHERE n < 0), s <= ANY (SELECT s FROM t WHERE n = 2), n = ALL (SELECT n FROM t WHERE n IS NULL) FROM x ORDER BY n;
-- expect: t|f|t|t|t|NULL ; t|f|t|t|t|NULL ; t|f|t|t|f|NULL ; NULL|t|f|t|f|NULL ; NULL|t|t|t|NULL|NULL ; NULL|NULL|NULL|t|f|NULL
SELECT (n, s) IN (SELECT n, s FROM t), (n, s) NOT IN (SELECT n, s FROM t WHERE n > 0) FROM (SELECT * FROM x UNION ALL VALUES (4, NULL), (NULL, 'e'), (4, 'q')) y ORDER BY n, s;
-- expect: f|t ; t|f ; NULL|t ; t|f ; NULL|NULL ; NULL|NULL ; NULL|t ; NULL|NULL ; NULL|NULL

-- case: INTERSECT and EXCEPT as joins keep NULLs and drop duplicates
CREATE TABLE t (id INTEGER PRIMARY KEY, n NUMERIC, s TEXT);
INSERT INTO t VALUES (1, 1.0, 'a'), (2, 1.0, 'a'), (3, NULL, 'a'), (4, NULL, NULL), (5, 2, NULL), (6, NULL, NULL), (7, 1.00, 'a');
SELECT n, s FROM t WHERE id < 5 INTERSECT SELECT n, s FROM t WHERE id > 4 ORDER BY 1;
-- expect: 1.0|a ; NULL|NULL
SELECT n, s FROM t WHERE id < 6 EXCEPT SELECT n, s FROM t WHERE id = 6 EXCEPT SELECT 2, NULL ORDER BY 1;
-- expect: 1.0|a ; NULL|a
SELECT id FROM t WHERE EXISTS (SELECT t.n INTERSECT SELECT id - 4 FROM t u WHERE u.id > t.id) ORDER BY id;
-- expect: 1 ; 2 ; 5
SELECT count(*) FROM (SELECT s FROM t EXCEPT SELECT 'a') d WHERE s IS NULL;
-- expect: 1

-- case: rows are numbered across batches, with NULLs as peers
SELECT sum(g * a), sum(g * b), sum(g * c) FROM (SELECT g, row_number() OVER (PARTITION BY nullif(g % 3, 0) ORDER BY g) AS a, rank() OVER w AS b, dense_rank() OVER w AS c FROM generate_series(1, 3500) g WINDOW w AS (PARTITION BY nullif('p' || g % 2, 'p0') ORDER BY nullif(g % 700, 0) NULLS FIRST)) s;
-- expect: 4767973389|5705951125|1146091625

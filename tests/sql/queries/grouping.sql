-- Grouping, windows, ordering and limits. The answers are PostgreSQL's.

-- case: what can be named after GROUP BY
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT dept % 2 AS odd, count(*), sum(pay) FILTER (WHERE boss = 1) FROM emp GROUP BY odd HAVING count(*) > 0 ORDER BY dept % 2;
-- expect: 0|1|30.00 ; 1|3|30.00 ; NULL|1|NULL
SELECT e.name, count(o.id) FROM emp e LEFT JOIN emp o ON o.boss = e.id GROUP BY e.id ORDER BY count(o.id) DESC, e.pay LIMIT 2;
-- expect: cy|2 ; ann|2
SELECT -dept AS dept FROM emp GROUP BY dept ORDER BY dept;
-- expect: -9 ; -2 ; -1 ; NULL
SELECT 'x', count(*) FROM emp WHERE false GROUP BY 1;
-- expect: (no rows)
SELECT 1 FROM emp HAVING true;
-- expect: 1
SELECT string_agg(name, '' ORDER BY pay DESC NULLS LAST, id), array_agg(DISTINCT dept ORDER BY dept DESC), percentile_cont(0.5) WITHIN GROUP (ORDER BY pay) FROM emp;
-- expect: annbobcydied|{NULL,9,2,1}|30
SELECT name FROM emp GROUP BY dept;
-- error: 42803
SELECT dept FROM emp GROUP BY dept + 1;
-- error: 42803
SELECT count(*) FROM emp GROUP BY 1;
-- error: 42803
SELECT 1 FROM emp GROUP BY 2;
-- error: 42P10
SELECT 1 FROM emp GROUP BY 'a';
-- error: 42601
SELECT 1 FROM emp WHERE count(*) > 1;
-- error: 42803
SELECT sum(count(*)) FROM emp;
-- error: 42803
SELECT count() FROM emp;
-- error: 42809
SELECT abs(DISTINCT id) FROM emp;
-- error: 42809
SELECT array_agg(DISTINCT id ORDER BY name) FROM emp;
-- error: 42P10
SELECT percentile_cont(0.5, 1) FROM emp;
-- error: 42809

-- case: grouping sets
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT dept, boss, count(*), GROUPING(dept, boss) FROM emp WHERE id < 4 GROUP BY ROLLUP (dept, boss) ORDER BY 4, 1, 2;
-- expect: 1|1|1|0 ; 1|NULL|1|0 ; 2|1|1|0 ; 1|NULL|2|1 ; 2|NULL|1|1 ; NULL|NULL|3|3
SELECT dept, boss, count(*) FROM emp WHERE id IN (2, 3) GROUP BY CUBE (dept, boss) HAVING dept IS NULL ORDER BY 2;
-- expect: NULL|1|2 ; NULL|NULL|2
SELECT dept, boss, count(*) FROM emp WHERE id = 2 GROUP BY dept, GROUPING SETS ((), (boss), ()) ORDER BY 2;
-- expect: 1|1|1 ; 1|NULL|1 ; 1|NULL|1
SELECT dept, count(*) FROM emp WHERE id = 2 GROUP BY DISTINCT ROLLUP (dept), ROLLUP (dept) ORDER BY GROUPING(dept);
-- expect: 1|1 ; NULL|1
SELECT count(*) FROM emp WHERE false GROUP BY GROUPING SETS ((), (dept), ());
-- expect: 0 ; 0
SELECT count(*), GROUPING(dept) FROM emp WHERE dept = 1 GROUP BY (dept), ();
-- expect: 2|0
SELECT GROUPING(id) FROM emp GROUP BY dept;
-- error: 42803

-- case: windows
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT id, rank() OVER w, sum(pay) OVER (w ROWS 1 PRECEDING), count(*) OVER (PARTITION BY boss) FROM emp WHERE pay <> 30 OR id = 2 WINDOW w AS (ORDER BY pay DESC) ORDER BY id;
-- expect: 1|1|50.00|1 ; 2|2|80.00|1 ; 4|3|40.50|1
SELECT dept, sum(count(*)) OVER (ORDER BY dept) FROM emp GROUP BY dept ORDER BY row_number() OVER (ORDER BY dept DESC);
-- expect: NULL|5 ; 9|4 ; 2|3 ; 1|2
SELECT id, count(*) OVER (ORDER BY pay DESC RANGE BETWEEN 20 PRECEDING AND CURRENT ROW EXCLUDE TIES), min(id) FILTER (WHERE id > 1) OVER (ORDER BY boss GROUPS 1 PRECEDING) FROM emp ORDER BY id;
-- expect: 1|1|4 ; 2|2|2 ; 3|2|2 ; 4|3|2 ; 5|1|2
SELECT count(*) OVER (ORDER BY d RANGE INTERVAL '1 day' PRECEDING) FROM (VALUES (DATE '2026-01-01'), ('2026-01-02'), ('2026-01-04')) v(d) ORDER BY d;
-- expect: 1 ; 2 ; 1
SELECT name FROM (SELECT name, boss, row_number() OVER (PARTITION BY boss ORDER BY id) AS n FROM emp) s WHERE n = 2 AND boss = 3 AND name > 'di';
-- expect: ed
SELECT rank() FROM emp;
-- error: 42809
SELECT 1 FROM emp WHERE rank() OVER () = 1;
-- error: 42P20
SELECT sum(rank() OVER ()) FROM emp;
-- error: 42803
SELECT sum(rank() OVER ()) OVER () FROM emp;
-- error: 42P20
SELECT rank() OVER nothing FROM emp;
-- error: 42704
SELECT rank() OVER (w ORDER BY id) FROM emp WINDOW w AS (ORDER BY pay);
-- error: 42P20
SELECT sum(id) OVER (ROWS BETWEEN CURRENT ROW AND 1 PRECEDING) FROM emp;
-- error: 42P20
SELECT sum(id) OVER (RANGE 1 PRECEDING) FROM emp;
-- error: 42P20
SELECT sum(id) OVER (ORDER BY name RANGE 1 PRECEDING) FROM emp;
-- error: 0A000
SELECT sum(id) OVER (ROWS id PRECEDING) FROM emp;
-- error: 42P10
SELECT abs(id) OVER () FROM emp;
-- error: 42809

-- case: DISTINCT, ORDER BY and LIMIT
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT DISTINCT boss, pay > 20 FROM emp ORDER BY pay > 20 NULLS FIRST, boss DESC;
-- expect: 3|NULL ; 3|f ; NULL|t ; 1|t
SELECT DISTINCT ON (boss) name FROM emp ORDER BY boss, pay DESC, id;
-- expect: bob ; ed ; ann
SELECT id AS pay FROM emp ORDER BY pay DESC OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY;
-- expect: 4 ; 3
SELECT pay FROM emp WHERE pay > 0 ORDER BY pay DESC OFFSET 1 FETCH FIRST ROW WITH TIES;
-- expect: 30.00 ; 30.00
SELECT id FROM emp ORDER BY id USING > OFFSET 3 LIMIT ALL;
-- expect: 2 ; 1
SELECT id FROM emp ORDER BY id LIMIT 1.5 OFFSET NULL;
-- expect: 1 ; 2
SELECT DISTINCT boss FROM emp ORDER BY id;
-- error: 42P10
SELECT DISTINCT ON (boss) name FROM emp ORDER BY id;
-- error: 42P10
SELECT id AS x, boss AS x FROM emp ORDER BY x;
-- error: 42702
SELECT id FROM emp ORDER BY 0;
-- error: 42P10
SELECT id FROM emp LIMIT id;
-- error: 42P10
SELECT id FROM emp LIMIT -1;
-- error: 2201W
SELECT id FROM emp FETCH FIRST 1 ROW WITH TIES;
-- error: 42601
CREATE SEQUENCE s;
SELECT id, nextval('s') FROM emp ORDER BY pay, id LIMIT 2;
-- expect: 4|1 ; 2|2
SELECT nextval('s');
-- expect: 3

-- case: where rows can be locked
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT e.name FROM emp e LEFT JOIN dept d ON d.id = e.dept WHERE e.id = 1 FOR UPDATE OF e NOWAIT;
-- expect: ann
-- hbase error: 0A000
SELECT * FROM (SELECT id FROM emp WHERE dept IN (SELECT id FROM dept)) s ORDER BY id LIMIT 1 FOR SHARE SKIP LOCKED;
-- expect: 1
-- hbase error: 0A000
SELECT 1 FROM emp e LEFT JOIN dept d ON d.id = e.dept FOR UPDATE;
-- error: 0A000
SELECT count(*) FROM emp FOR UPDATE;
-- error: 0A000
SELECT 1 FROM emp FOR UPDATE OF dept;
-- error: 42P01
SELECT id FROM emp UNION SELECT 1 FOR UPDATE;
-- error: 0A000

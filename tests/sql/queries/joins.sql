-- FROM: joins, aliases, scopes and functions. The answers are PostgreSQL's.

-- case: kinds of join
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT e.name, d.name FROM emp e JOIN dept d ON d.id = e.dept ORDER BY 1;
-- expect: ann|ops ; bob|ops ; cy|lab
SELECT e.name, d.name FROM emp e LEFT JOIN dept d ON d.id = e.dept AND d.city = 'york' ORDER BY 1;
-- expect: ann|ops ; bob|ops ; cy|NULL ; di|NULL ; ed|NULL
SELECT e.name, d.name FROM emp e RIGHT OUTER JOIN dept d ON d.id = e.dept AND e.pay > 40 ORDER BY 2;
-- expect: NULL|lab ; NULL|law ; ann|ops
SELECT e.name, d.name FROM emp e FULL JOIN dept d ON d.id = e.dept ORDER BY 1, 2;
-- expect: ann|ops ; bob|ops ; cy|lab ; di|NULL ; ed|NULL ; NULL|law
SELECT count(*) FROM emp CROSS JOIN dept, (emp a JOIN emp b ON a.boss = b.id);
-- expect: 60
SELECT d.name, e.name, b.name FROM dept d LEFT JOIN emp e JOIN emp b ON b.id = e.boss ON e.dept = d.id ORDER BY 1;
-- expect: lab|cy|ann ; law|NULL|NULL ; ops|bob|ann

-- case: conditions around outer joins stay where they belong
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT d.name FROM dept d LEFT JOIN emp e ON e.dept = d.id WHERE e.id IS NULL;
-- expect: law
SELECT d.name, e.name FROM dept d LEFT JOIN emp e ON e.dept = d.id AND d.id = 2 ORDER BY 1;
-- expect: lab|cy ; law|NULL ; ops|NULL
SELECT d.name FROM dept d LEFT JOIN emp e ON e.dept = d.id WHERE coalesce(e.pay, 0) < 40 ORDER BY 1;
-- expect: lab ; law ; ops
SELECT d.name, e.name FROM dept d FULL JOIN emp e ON e.dept = d.id WHERE e.pay < 20 OR d.id = 3 ORDER BY 1;
-- expect: law|NULL ; NULL|di
SELECT d.name, s.one FROM dept d LEFT JOIN (SELECT dept, 1 AS one FROM emp WHERE pay > 40) s ON s.dept = d.id ORDER BY 1;
-- expect: lab|NULL ; law|NULL ; ops|1
SELECT d.name, e.name FROM dept d LEFT JOIN emp e ON false WHERE d.id = 1;
-- expect: ops|NULL

-- case: USING and NATURAL
CREATE TABLE a (k INT, x TEXT, n INT);
CREATE TABLE b (y TEXT, k BIGINT, n NUMERIC);
INSERT INTO a VALUES (1, 'a1', 1), (2, 'a2', 2);
INSERT INTO b VALUES ('b2', 2, 2.0), ('b3', 3, 3);
SELECT * FROM a JOIN b USING (k);
-- expect: 2|a2|2|b2|2.0
SELECT * FROM a NATURAL FULL JOIN b ORDER BY k;
-- expect: 1|1|a1|NULL ; 2|2|a2|b2 ; 3|3|NULL|b3
SELECT k, a.k, b.k FROM a RIGHT JOIN b USING (k) ORDER BY 1;
-- expect: 2|2|2 ; 3|NULL|3
SELECT j.k, j.x FROM (a LEFT JOIN b USING (k, n)) j ORDER BY 1;
-- expect: 1|a1 ; 2|a2
SELECT u.* FROM a JOIN b USING (k) AS u;
-- expect: 2
SELECT k, count(*) FROM a FULL JOIN b USING (k) FULL JOIN a c USING (k) GROUP BY k ORDER BY k;
-- expect: 1|1 ; 2|1 ; 3|1
SELECT n FROM a JOIN b USING (k);
-- error: 42702
SELECT * FROM a JOIN b USING (x);
-- error: 42703
SELECT * FROM a JOIN b USING (k, k);
-- error: 42701
SELECT a.k FROM (a JOIN b USING (k)) j;
-- error: 42P01

-- case: what is in scope
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT name FROM emp, dept;
-- error: 42702
SELECT emp.name FROM emp e;
-- error: 42P01
SELECT x.name FROM emp;
-- error: 42P01
SELECT emp.nme FROM emp;
-- error: 42703
SELECT 1 FROM emp, emp;
-- error: 42712
SELECT 1 FROM emp, dept JOIN dept d ON d.id = emp.dept;
-- error: 42P01
SELECT 1 FROM emp, (SELECT emp.id) s;
-- error: 42P01
SELECT public.emp.name FROM public.emp WHERE id = 1;
-- expect: ann
SELECT a, b, city FROM dept d(a, b) WHERE a = 1;
-- expect: 1|ops|york
SELECT 1 FROM dept d(a, b, c, e);
-- error: 42P10
SELECT * FROM (SELECT id, id FROM dept WHERE id = 1);
-- expect: 1|1
SELECT id FROM (SELECT id, id FROM dept) s;
-- error: 42702
SELECT *;
-- error: 42601
SELECT d, (d).name, (d.*).city, d IS NOT NULL FROM dept d ORDER BY id;
-- expect: (1,ops,york)|ops|york|t ; (2,lab,bath)|lab|bath|t ; (3,law,)|law|NULL|f
SELECT count(d.*), count(*) FROM (SELECT FROM emp) s, dept d;
-- expect: 15|15
TABLE dept ORDER BY id LIMIT 1;
-- expect: 1|ops|york

-- case: LATERAL
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT d.name, e.name FROM dept d, LATERAL (SELECT name FROM emp WHERE dept = d.id ORDER BY pay DESC LIMIT 1) e ORDER BY 1;
-- expect: lab|cy ; ops|ann
SELECT d.name, e.name, e.city FROM dept d LEFT JOIN LATERAL (SELECT name, d.city FROM emp WHERE dept = d.id AND pay < 40) e ON true ORDER BY 1;
-- expect: lab|cy|bath ; law|NULL|NULL ; ops|bob|york
SELECT d.name, e.name FROM dept d LEFT JOIN LATERAL (SELECT name FROM emp WHERE dept = d.id) e ON e.name > 'b' ORDER BY 1;
-- expect: lab|cy ; law|NULL ; ops|bob
SELECT name, twice, more FROM emp, LATERAL (SELECT pay * 2 AS twice) a, LATERAL (SELECT twice + 1 AS more) b WHERE more > 61 ORDER BY 1;
-- expect: ann|100.00|101.00
SELECT d.id, c.n FROM dept d CROSS JOIN LATERAL (SELECT count(*) AS n FROM emp WHERE dept = d.id) c ORDER BY 1;
-- expect: 1|2 ; 2|1 ; 3|0
SELECT d.id, x FROM dept d, dept e JOIN LATERAL (VALUES (d.id), (e.id)) v(x) ON x = 3 WHERE e.id = 1;
-- expect: 3|3
SELECT 1 FROM dept d RIGHT JOIN LATERAL (SELECT d.id) s ON true;
-- error: 42P10

-- case: functions in FROM and in the select list
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
SELECT * FROM generate_series(1, 2) g, generate_series(g, 2) WITH ORDINALITY h(n, i) ORDER BY 1, 2;
-- expect: 1|1|1 ; 1|2|2 ; 2|2|1
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['a']) AS u(n, s);
-- expect: 1|a ; 2|NULL
SELECT * FROM ROWS FROM (generate_series(1, 2), upper('x')) WITH ORDINALITY;
-- expect: 1|X|1 ; 2|NULL|2
SELECT u, key, value FROM upper('a') u, jsonb_each_text('{"p": 1}');
-- expect: A|p|1
SELECT g FROM generate_series(1, 2) g(n);
-- expect: 1 ; 2
SELECT generate_series(1, 3), unnest(ARRAY['a', 'b']);
-- expect: 1|a ; 2|b ; 3|NULL
SELECT generate_series(1, generate_series(1, 2));
-- expect: 1 ; 1 ; 2
SELECT id, generate_series(1, id) FROM dept ORDER BY 2 DESC, 1 LIMIT 3;
-- expect: 3|3 ; 2|2 ; 3|2
SELECT unnest(ARRAY[dept, boss]) AS n, count(*) FROM emp GROUP BY n ORDER BY n;
-- expect: 1|4 ; 2|1 ; 3|2 ; 9|1 ; NULL|2
SELECT generate_series(1, count(*)) FROM dept;
-- expect: 1 ; 2 ; 3
SELECT (jsonb_each('{"p": 1, "q": 2}')).*;
-- expect: p|1 ; q|2
SELECT (keys).x, s.n, (s.d).name FROM (SELECT information_schema._pg_expandarray(ARRAY[5, id]) AS keys, (information_schema._pg_expandarray(ARRAY[5, id])).n, d FROM dept d) s WHERE (keys).x < 3 ORDER BY 1;
-- expect: 1|2|ops ; 2|2|lab
SELECT 1 WHERE generate_series(1, 2) = 1;
-- error: 0A000
SELECT sum(generate_series(1, 2));
-- error: 0A000
SELECT CASE WHEN true THEN generate_series(1, 2) END;
-- error: 0A000
SELECT count(*) FROM emp TABLESAMPLE BERNOULLI (100) REPEATABLE (1), dept TABLESAMPLE SYSTEM (100);
-- expect: 15
SELECT * FROM emp TABLESAMPLE nothing (1);
-- error: 42704

-- case: the row that an outer join did not find is NULL, but not a row of NULLs that it found
CREATE TABLE whole_left (k INTEGER PRIMARY KEY);
CREATE TABLE whole_right (k INTEGER, v TEXT);
INSERT INTO whole_left VALUES (1), (2), (3);
INSERT INTO whole_right VALUES (1, 'a'), (NULL, NULL);
SELECT l.k, count(r), count(r.*), jsonb_agg(r) FROM whole_left l
LEFT JOIN whole_right r ON coalesce(r.k, 2) = l.k GROUP BY 1 ORDER BY 1;
-- expect: 1|1|1|[{"k": 1, "v": "a"}] ; 2|1|1|[{"k": null, "v": null}] ; 3|0|0|[null]
SELECT count(r), max((r).v) FROM (SELECT r FROM whole_left LEFT JOIN (TABLE whole_right) r USING (k)) s;
-- expect: 1|a

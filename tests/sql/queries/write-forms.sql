-- What the clauses of a write can name. The answers are PostgreSQL's.

-- case: lists of columns and values
CREATE TABLE t (k INT PRIMARY KEY, n NUMERIC(4, 1) DEFAULT 7, s VARCHAR(3), twice INT GENERATED ALWAYS AS (k * 2) STORED);
INSERT INTO t VALUES (1), (2) RETURNING *;
-- expect: 1|7.0|NULL|2 ; 2|7.0|NULL|4
INSERT INTO t VALUES (3.4, DEFAULT, 12, DEFAULT), ('4', '1.25', 'ab  ', DEFAULT) RETURNING k, n, s || '.', twice;
-- expect: 3|7.0|12.|6 ; 4|1.3|ab .|8
INSERT INTO t (s, k) SELECT NULL, '5' RETURNING t.k;
-- expect: 5
INSERT INTO t AS x (k) (SELECT max(k) + 1 FROM t) RETURNING x.k, (SELECT count(*) FROM t WHERE k < x.k);
-- expect: 6|5
WITH n AS (SELECT 7 AS k) INSERT INTO t (k) VALUES ((SELECT k FROM n)) RETURNING k;
-- expect: 7
INSERT INTO t (k, k) VALUES (1, 1);
-- error: 42701
INSERT INTO t (k, nn) VALUES (1, 1);
-- error: 42703
INSERT INTO t (k) VALUES (1, 1);
-- error: 42601
INSERT INTO t (k, n) VALUES (1);
-- error: 42601
INSERT INTO t (k) VALUES (true);
-- error: 42804
INSERT INTO t (k) VALUES ('x');
-- error: 22P02
INSERT INTO t (k) VALUES (k);
-- error: 42703
INSERT INTO t (k, s) VALUES (9, 'long');
-- error: 22001
INSERT INTO t (k, n) VALUES (9, 1000);
-- error: 22003
INSERT INTO t (k, twice) VALUES (9, 1);
-- error: 428C9
INSERT INTO t (k) VALUES (count(*));
-- error: 42803
INSERT INTO t (k) VALUES (generate_series(10, 11)) RETURNING k;
-- expect: 10 ; 11

-- case: ON CONFLICT
CREATE TABLE t (k INT PRIMARY KEY, mail TEXT, n INT, CONSTRAINT one_n UNIQUE (n));
-- hbase runs: CREATE TABLE t (k INT PRIMARY KEY, mail TEXT, n INT);
CREATE UNIQUE INDEX ON t (lower(mail)) WHERE k > 0;
-- hbase error: 0A000
INSERT INTO t VALUES (1, 'A', 1);
INSERT INTO t VALUES (1, 'b', 5) ON CONFLICT (k) DO UPDATE SET n = t.n + excluded.n WHERE t.n < 9 RETURNING *;
-- expect: 1|A|6
INSERT INTO t VALUES (2, 'a', 2) ON CONFLICT (lower(mail)) WHERE k > 0 DO UPDATE SET (mail, n) = (excluded.mail, 3) RETURNING *;
-- expect: 1|a|3
-- hbase error: 42P10
INSERT INTO t SELECT 2, 'c', 3 ON CONFLICT ON CONSTRAINT one_n DO NOTHING RETURNING k;
-- expect: (no rows)
-- hbase error: 42704
INSERT INTO t VALUES (1) ON CONFLICT (k) DO UPDATE SET n = n + 1;
-- error: 42702
INSERT INTO t VALUES (1) ON CONFLICT (lower(mail)) DO NOTHING;
-- error: 42P10
INSERT INTO t VALUES (1) ON CONFLICT DO UPDATE SET n = 1;
-- error: 42601
INSERT INTO t VALUES (1) ON CONFLICT ON CONSTRAINT nothing DO NOTHING;
-- error: 42704
INSERT INTO t VALUES (1) ON CONFLICT (k) DO UPDATE SET n = 1 RETURNING excluded.n;
-- error: 42P01

-- case: UPDATE and DELETE with other tables
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
UPDATE emp e SET pay = pay + d.id FROM dept d WHERE d.id = e.dept AND d.city = 'bath' RETURNING e.name, pay, d.name, old.pay;
-- expect: cy|32.00|lab|30.00
UPDATE emp SET (name, dept) = (SELECT upper(emp.name), max(id) FROM dept), boss = DEFAULT WHERE id = 4 RETURNING *;
-- expect: 4|DI|3|10.50|NULL
UPDATE emp SET pay = (SELECT avg(pay) FROM emp o WHERE o.boss = emp.boss) WHERE id IN (SELECT max(id) FROM emp WHERE dept = 1) RETURNING pay;
-- expect: 31.00
DELETE FROM emp USING dept d, (VALUES ('law')) v(n) WHERE d.id = dept AND d.name = n RETURNING *;
-- expect: 4|DI|3|10.50|NULL|3|law|NULL|law
DELETE FROM dept d WHERE NOT EXISTS (SELECT FROM emp WHERE dept = d.id) RETURNING name;
-- expect: law
UPDATE emp SET pay = 1, pay = 2;
-- error: 42601
UPDATE emp SET nme = 1;
-- error: 42703
UPDATE emp SET (name, pay) = ('a', 1, 2);
-- error: 42601
UPDATE emp SET pay = sum(pay);
-- error: 42803
UPDATE emp SET pay = 1 FROM emp;
-- error: 42712
UPDATE emp e SET pay = 1 FROM (SELECT e.id) s;
-- error: 42P01
DELETE FROM emp RETURNING count(*);
-- error: 42803

-- case: through a view
CREATE TABLE dept (id INT PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE emp (id INT PRIMARY KEY, name TEXT, dept INT, pay NUMERIC(8,2), boss INT);
INSERT INTO dept VALUES (1, 'ops', 'york'), (2, 'lab', 'bath'), (3, 'law', NULL);
INSERT INTO emp VALUES (1, 'ann', 1, 50, NULL), (2, 'bob', 1, 30, 1), (3, 'cy', 2, 30, 1), (4, 'di', NULL, 10.5, 3), (5, 'ed', 9, NULL, 3);
CREATE VIEW staff (who, number, monthly, team) AS SELECT name, id, pay / 10, dept FROM emp WHERE dept IN (SELECT id FROM dept) ORDER BY name;
CREATE VIEW ops AS SELECT number, who, monthly FROM staff WHERE team = 1;
CREATE VIEW teams AS SELECT DISTINCT dept FROM emp;
INSERT INTO staff VALUES ('fay', 6) RETURNING *;
-- expect: fay|6|NULL|NULL
INSERT INTO staff (team, number) SELECT 1, 7 RETURNING staff.number;
-- expect: 7
INSERT INTO ops SELECT 8, 'gus' RETURNING who;
-- expect: gus
UPDATE ops o SET who = who || '!', number = number + 10 WHERE monthly > 4 RETURNING o.*, old.who;
-- expect: 11|ann!|5.0000000000000000|ann
-- hbase runs: UPDATE ops o SET who = who || '!' WHERE monthly > 4 RETURNING o.*, old.who;
-- hbase expect: 1|ann!|5.0000000000000000|ann
DELETE FROM staff USING dept WHERE dept.id = team AND city = 'bath' RETURNING who;
-- expect: cy
DELETE FROM ops WHERE who IS NULL RETURNING number;
-- expect: 7
SELECT id, name, dept FROM emp ORDER BY id;
-- expect: 2|bob|1 ; 4|di|NULL ; 5|ed|9 ; 6|fay|NULL ; 8|gus|NULL ; 11|ann!|1
-- hbase expect: 1|ann!|1 ; 2|bob|1 ; 4|di|NULL ; 5|ed|9 ; 6|fay|NULL ; 8|gus|NULL
UPDATE ops SET monthly = 1;
-- error: 0A000
UPDATE ops SET pay = 1;
-- error: 42703
DELETE FROM ops WHERE pay = 1;
-- error: 42703
INSERT INTO staff VALUES ('hal', 9, 1);
-- error: 0A000
DELETE FROM teams;
-- error: 55000

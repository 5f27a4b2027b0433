-- A view keeps its meaning, and its columns' names, whatever is added or renamed under it.

-- case: a new column does not capture a name
CREATE TABLE a (k INT PRIMARY KEY, x INT);
CREATE TABLE b (k INT PRIMARY KEY, y INT);
INSERT INTO a VALUES (1, 10);
INSERT INTO b VALUES (1, 20);
CREATE VIEW joined AS SELECT*FROM a JOIN b USING (k) WHERE x < y;
CREATE VIEW nested AS SELECT (SELECT x FROM b) AS x, b.* FROM a, b;
CREATE VIEW whole AS TABLE b;
ALTER TABLE b ADD x INT DEFAULT 99;
SELECT * FROM joined, nested, whole;
-- expect: 1|10|20|10|1|20|1|20

-- case: renames are followed
CREATE SCHEMA s;
CREATE TABLE s.t (k INT PRIMARY KEY, f.v INT);
INSERT INTO s.t VALUES (1, 5), (2, 4);
CREATE VIEW sorted AS SELECT s.t.k, v::text FROM s.t ORDER BY f.v LIMIT 1;
CREATE VIEW shared AS WITH t AS (SELECT v FROM s.t) SELECT sum(v) FROM t;
CREATE VIEW history AS SELECT count(*) FROM cells('s.t');
CREATE VIEW s.above AS SELECT v FROM sorted;
ALTER TABLE s.t RENAME v TO "order";
ALTER TABLE s.t RENAME TO "it's";
ALTER VIEW sorted RENAME TO lowest;
ALTER SCHEMA s RENAME TO "S";
-- reopen
SELECT lowest.k, lowest.v, sum, count, above.v FROM lowest, shared, history, "S".above;
-- expect: 2|4|9|2|4

-- case: a view of a temporary table
CREATE TEMP TABLE t (k INT);
INSERT INTO t VALUES (1);
CREATE VIEW v AS SELECT * FROM t;
SELECT * FROM v;
-- expect: 1
UPSERT INTO v VALUES (2);
-- error: 0A000

-- case: a correlated subquery gives the same answer for the same arguments, in one execution
CREATE TABLE t (id INTEGER PRIMARY KEY, k INTEGER, name TEXT, amount NUMERIC, ratio FLOAT8);
INSERT INTO t SELECT g, nullif(g % 9, 4), nullif('n' || g % 5, 'n2'), round(1, g % 3), CASE WHEN g % 2 = 0 THEN 0 ELSE '-0'::float8 END FROM generate_series(1, 200) g;
SELECT sum(id * (SELECT count(*) FROM t b WHERE b.k < a.k OR b.name > a.name)) FROM t a;
-- expect: 2030337
SELECT sum(id * length((SELECT a.amount::text || a.ratio::text || max(b.name) FROM t b WHERE b.id > a.amount))) FROM t a;
-- expect: 124101
SELECT sum(id * cardinality(ARRAY(SELECT name FROM t b WHERE b.k > a.k))) FROM t a;
-- expect: 1396286
SELECT v, sum(id) FROM (SELECT id, id % 12 > ALL (SELECT k FROM t b WHERE b.name < a.name AND b.id < 12) AS v FROM t a) s GROUP BY v ORDER BY v;
-- expect: f|7432 ; t|12668
SELECT count(DISTINCT (SELECT random() + k FROM t b WHERE b.id > a.amount LIMIT 1)) FROM t a;
-- expect: 200
CREATE VIEW noise AS SELECT id, random() AS r FROM t;
SELECT count(DISTINCT (SELECT r FROM noise WHERE noise.id > a.amount LIMIT 1)) FROM t a;
-- expect: 200
SELECT count(DISTINCT (SELECT (SELECT random() + b.id) FROM t b WHERE b.id > a.amount LIMIT 1)) FROM t a;
-- expect: 200
SELECT sum((SELECT max(x) FROM generate_series(g, g + 1) x)) FROM generate_series(1, 9000) g;
-- expect: 40513500
PREPARE below (INTEGER) AS SELECT sum((SELECT count(*) FROM t b WHERE b.k < a.k AND b.id < $1)) FROM t a;
EXECUTE below (50);
-- expect: 3426
EXECUTE below (150);
-- expect: 10301
UPDATE t a SET k = (SELECT count(*) FROM t b WHERE b.k < a.k) % 7;
EXECUTE below (150);
-- expect: 11697

-- case: a scan is hashed by a column that may equal any of a few outer values
CREATE TABLE users (id INTEGER PRIMARY KEY, friend INTEGER, name TEXT, level NUMERIC);
INSERT INTO users SELECT g, nullif(g * g % 30, 4), 'u' || g % 50, round(g % 5, g % 3) FROM generate_series(1, 120) g;
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id BIGINT, name TEXT, level NUMERIC(6,2));
INSERT INTO orders SELECT g, nullif(g * 31 % 97, 3), 'u' || nullif(g % 40, 1), g % 8 / 2.0 FROM generate_series(1, 2500) g;
SELECT sum(id * (SELECT sum(o.id) FROM orders o WHERE o.user_id = u.id OR u.friend = o.user_id)) FROM users u;
-- expect: 350408348
SELECT sum(id * (SELECT o.id FROM orders o WHERE o.user_id IN (u.id, u.friend, 7, NULL) ORDER BY o.id LIMIT 1 OFFSET 30)) FROM users u;
-- expect: 8298016
SELECT sum(id * (SELECT count(*) FROM orders o WHERE o.name IN (u.name, 'u' || u.friend) AND o.id > u.id)) FROM users u;
-- expect: 649364
SELECT sum(id * (SELECT count(*) FROM orders o WHERE o.level = u.level OR o.level = u.id / 8.0)) FROM users u;
-- expect: 1842424
SELECT sum(id * (SELECT count(*) FROM orders o WHERE o.user_id = u.id OR o.name = u.name)) FROM users u;
-- expect: 475682
SELECT sum(id) FROM users u WHERE EXISTS (SELECT 1 FROM orders o WHERE (o.user_id = u.id OR o.user_id = u.friend) AND o.id % 70 = 0);
-- expect: 3608

-- case: a join without keys, inside a query that runs for each row, looks its rows up
CREATE TABLE a AS SELECT x AS id, x % 28 AS g FROM generate_series(1, 150) x;
CREATE TABLE b AS SELECT x AS id, nullif(x % 900, 5) AS i, x % 700 AS g FROM generate_series(1, 3000) x;
CREATE TABLE c AS SELECT x AS id, nullif(x % 800, 7) AS i, x % 31 AS g FROM generate_series(1, 3000) x;
EXPLAIN SELECT (SELECT count(*) FROM b JOIN c ON c.i = b.i WHERE b.g = a.id AND c.g > a.g) FROM a;
-- has: LOOKUP JOIN
-- hbase has: HASH JOIN
SELECT sum(id * (SELECT count(*) FROM b JOIN c ON c.i = b.i WHERE b.g = a.id AND c.g > a.g)) FROM a;
-- expect: 103873
SELECT sum(id * (SELECT count(*) + sum(c.id) FROM b LEFT JOIN c ON c.i = b.i AND c.g > a.g WHERE b.g = a.id)) FROM a;
-- expect: 159728137
SELECT sum(id * (SELECT count(*) FROM b WHERE b.g = a.id AND b.i IN (SELECT i FROM c WHERE c.g = a.g))) FROM a;
-- expect: 7799
SELECT sum(id * (SELECT count(*) FROM b WHERE b.g = a.id AND NOT EXISTS (SELECT 1 FROM c WHERE c.i = b.i AND c.g > a.g))) FROM a;
-- expect: 12742

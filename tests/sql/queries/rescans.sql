-- case: a scan that runs for each outer row gives the same rows once they are hashed
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, level NUMERIC);
INSERT INTO users SELECT g, CASE WHEN g % 7 > 0 THEN 'u' || g % 50 END, g % 5 FROM generate_series(1, 120) g;
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id BIGINT, name TEXT, count INTEGER, level NUMERIC(6,2));
INSERT INTO orders SELECT g, nullif(g * 31 % 97, 3), 'u' || nullif(g % 40, 1), g % 11, g % 4 FROM generate_series(1, 2500) g;
SELECT sum(id * (SELECT o.id FROM orders o WHERE o.user_id = u.id ORDER BY count DESC, o.id LIMIT 1)) FROM users u;
-- expect: 2445498
SELECT sum(id * (SELECT o.id FROM orders o WHERE o.user_id = u.id ORDER BY o.id DESC LIMIT 1 OFFSET 2)) FROM users u;
-- expect: 10506198
SELECT sum(id * (SELECT count(*) FROM orders o WHERE u.name = o.name AND o.level = u.level AND o.count > u.id % 9 AND o.id > 100)) FROM users u;
-- expect: 30395
SELECT count(*), sum(id) FROM users u WHERE id = 100 OR id % 13 IN (SELECT count FROM orders o WHERE o.user_id + 1 = u.id * 2 AND count <> 5);
-- expect: 38|1029
SELECT count(*), sum(u.id * l.id) FROM users u LEFT JOIN LATERAL (SELECT id FROM orders o WHERE o.name = u.name ORDER BY count, id LIMIT 3) l ON true;
-- expect: 288|9952206
SELECT sum(id * (SELECT count(*) FROM orders o WHERE o.level - o.level = u.level AND o.id > u.id)) FROM users u;
-- expect: 3627500
WITH o AS MATERIALIZED (SELECT * FROM orders)
SELECT sum(id * (SELECT o.id FROM o WHERE o.user_id = u.id AND count < 9 AND count <> u.level ORDER BY o.id LIMIT 1)) FROM users u;
-- expect: 360968
UPDATE users SET level = (SELECT count(*) FROM orders o WHERE o.user_id = users.id);
SELECT sum(id * level) FROM users;
-- expect: 119991

-- case: hashing a scan raises no error that its runs would not, and lasts for one execution
CREATE TABLE t (id INTEGER PRIMARY KEY, k INTEGER, divisor INTEGER);
INSERT INTO t SELECT g, g % 100, g % 100 FROM generate_series(1, 2000) g;
SELECT sum((SELECT id FROM t WHERE k = g AND 1000 / divisor > 20 ORDER BY -id LIMIT 1)) FROM generate_series(1, 60) g;
-- expect: 90428
SELECT sum((SELECT id FROM t WHERE k = 1000 / (g - 50) ORDER BY -id LIMIT 1)) FROM generate_series(1, 60) g;
-- error: 22012
PREPARE latest (INTEGER) AS SELECT sum((SELECT id FROM t WHERE k = g AND divisor < $1 ORDER BY -id LIMIT 1)) FROM generate_series(1, 60) g;
EXECUTE latest (50);
-- expect: 94325
EXECUTE latest (55);
-- expect: 104085
DELETE FROM t WHERE id > 1800;
EXECUTE latest (55);
-- expect: 93285

-- case: a join inside a query that runs for each row is computed once
CREATE TABLE users (id INTEGER PRIMARY KEY, age INTEGER, city TEXT);
INSERT INTO users SELECT g, g % 9, 'c' || g % 5 FROM generate_series(1, 40) g;
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER, sku INTEGER, note TEXT);
INSERT INTO orders SELECT g, g * 7 % 45, nullif(g % 31, 4), 'n' || g FROM generate_series(1, 300) g;
CREATE TABLE items (sku INTEGER PRIMARY KEY, age INTEGER);
INSERT INTO items SELECT g, g % 7 FROM generate_series(1, 33) g;
SELECT sum(sku * (SELECT count(*) FROM orders o JOIN users u ON u.id = o.user_id WHERE o.sku = i.sku AND u.age > i.age AND city <> 'c1')) FROM items i;
-- expect: 1774
SELECT count(*), sum(i.sku * l.age), max(l.note), min(l.twice) FROM items i LEFT JOIN LATERAL (SELECT u.age, note, 2 * o.id AS twice FROM orders o LEFT JOIN users u ON u.id = o.user_id WHERE o.sku = i.sku ORDER BY o.id DESC LIMIT 2) l ON true;
-- expect: 62|3122|n300|478
WITH firsts AS MATERIALIZED (SELECT sku, (SELECT city FROM orders o, users u WHERE u.id = o.user_id AND o.sku = i.sku ORDER BY o.id LIMIT 1) AS city FROM items i)
SELECT city, sum(sku) FROM firsts GROUP BY city ORDER BY city;
-- expect: c0|124 ; c1|93 ; c2|75 ; c3|76 ; c4|93 ; NULL|100
SELECT sum((SELECT sum(l.id) FROM items i, LATERAL (SELECT o.id FROM orders o JOIN users u ON u.id = o.user_id WHERE o.sku = i.sku AND u.age <> x.age ORDER BY o.id LIMIT 1) l)) FROM users x WHERE id < 4;
-- expect: 1848

-- case: a correlated term still guards what may fail in a join, and a failed WITH query is an error
CREATE TABLE a AS SELECT x AS id, x % 28 AS g FROM generate_series(1, 30) x;
CREATE TABLE b AS SELECT x AS id, x % 23 AS i, x % 44 AS g FROM generate_series(1, 130) x;
CREATE TABLE c (id INTEGER, i INTEGER PRIMARY KEY);
INSERT INTO c SELECT x, x % 25 FROM generate_series(1, 25) x;
EXPLAIN SELECT (SELECT b.id FROM b JOIN c ON c.i = b.i WHERE b.g = a.g AND c.id > 3 ORDER BY 1 LIMIT 1) FROM a;
-- has: READ WITH QUERY
SELECT count((SELECT b.id FROM b JOIN c ON c.i = b.i WHERE b.g = a.g AND 10 / (b.g - 43) > -100 ORDER BY 1 LIMIT 1)) FROM a;
-- expect: 30
WITH w AS MATERIALIZED (SELECT g, 10 / (g - 43) AS q FROM b)
SELECT count((SELECT q FROM w WHERE w.g = a.g LIMIT 1)) FROM a;
-- error: 22012

-- case: a join that multiplies rows is not computed whole
CREATE TABLE a (id INTEGER PRIMARY KEY, n INTEGER, m INTEGER);
INSERT INTO a SELECT x, x, x % 3 FROM generate_series(1, 300) x;
EXPLAIN SELECT (SELECT b.id FROM a b JOIN a c ON c.m = b.m WHERE b.n = a.id LIMIT 1) FROM a;
-- lacks: READ WITH QUERY
EXPLAIN SELECT (SELECT b.id FROM a b, a c WHERE c.id = a.m AND b.n = a.id LIMIT 1) FROM a;
-- lacks: READ WITH QUERY
EXPLAIN SELECT (SELECT b.id FROM a b, a c WHERE c.id = b.m AND b.n = a.id LIMIT 1) FROM a;
-- has: READ WITH QUERY

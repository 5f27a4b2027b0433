-- Making, changing and dropping tables.

-- case: a definition comes back as it was given, also after reopening
CREATE SCHEMA shop;
CREATE TABLE shop.orders (user_id BIGINT NOT NULL, at TIMESTAMP NOT NULL, amount DECIMAL(10,2) DEFAULT 0 CHECK (amount >= 0), ship.city VARCHAR CONSTRAINT pk PRIMARY KEY (user_id, at DESC)) SALT_BUCKETS=8, SALT_COLUMNS=1, TTL=86400, ship.VERSIONS=3, ship.COMPRESSION='GZ';
CREATE INDEX ON shop.orders (lower(city), amount DESC) INCLUDE (city) WHERE amount > 1;
-- reopen
SHOW CREATE TABLE shop.orders;
-- has: amount numeric(10,2) DEFAULT 0
-- has: CONSTRAINT pk PRIMARY KEY (user_id, at DESC)
-- has: CONSTRAINT orders_amount_check CHECK (amount >= 0)
-- has: SALT_BUCKETS=8, SALT_COLUMNS=1, ship.VERSIONS=3, ship.COMPRESSION='GZ', TTL=86400
-- has: CREATE INDEX orders_lower_amount_city_idx ON shop.orders ((lower(ship.city)), amount DESC) INCLUDE (ship.city) WHERE (amount > 1)
SHOW TABLES;
-- expect: shop|orders|table
SELECT count(*) FROM system.regions WHERE table_name = 'orders';
-- expect: 8

-- case: bad definitions are refused and leave nothing behind
CREATE TABLE t (a INT, a INT);
-- error: 42701
CREATE TABLE t (a INT PRIMARY KEY, b INT PRIMARY KEY);
-- error: 42P16
CREATE TABLE t (id SERIAL, a INT, PRIMARY KEY (b));
-- error: 42703
CREATE TABLE t (a JSON PRIMARY KEY);
-- error: 42704
CREATE TABLE t (a INT DEFAULT 'x');
-- error: 22P02
CREATE TABLE t (a INT PRIMARY KEY) SALT_BUCKET=4;
-- error: 22023
-- has: Did you mean "salt_buckets"
CREATE TABLE t (a INT PRIMARY KEY) SALT_BUCKETS=257;
-- error: 22023
CREATE TABLE t (a INT PRIMARY KEY) SALT_BUCKETS=2, SALT_COLUMNS=2;
-- error: 22023
CREATE TABLE t (a INT PRIMARY KEY) nope.VERSIONS=2;
-- error: 22023
CREATE TABLE t (a INT PRIMARY KEY) TTL=0;
-- error: 22023
CREATE TABLE t (a INT PRIMARY KEY) COMPRESSION='SNAPPY';
-- error: 22023
CREATE TABLE t (a INT PRIMARY KEY) SPLIT ON ((1, 2));
-- error: 22023
CREATE TABLE nowhere.t (a INT);
-- error: 3F000
CREATE TABLE system.t (a INT);
-- error: 42501
SELECT (SELECT count(*) FROM system.sequences), count(*) FROM system.tables WHERE kind = 'table';
-- expect: 0|0

-- case: schema changes roll back with their transaction
CREATE TABLE kept (k INT PRIMARY KEY, v INT);
INSERT INTO kept VALUES (1, 1);
BEGIN;
CREATE TABLE t (k INT PRIMARY KEY);
INSERT INTO t VALUES (1);
SAVEPOINT s;
DROP TABLE kept;
ALTER TABLE t ADD v INT DEFAULT 5;
SELECT * FROM t;
-- expect: 1|5
ROLLBACK TO s;
SELECT * FROM t, kept;
-- expect: 1|1|1
TRUNCATE kept;
ROLLBACK;
SELECT * FROM t;
-- error: 42P01
SELECT * FROM kept;
-- expect: 1|1

-- case: an added column's default is what older rows read, whatever the default becomes
CREATE TABLE t (k INT PRIMARY KEY);
INSERT INTO t VALUES (1);
ALTER TABLE t ADD v INT NOT NULL DEFAULT 7, ADD w TEXT;
ALTER TABLE t ALTER v SET DEFAULT 8;
UPSERT INTO t (k) VALUES (2);
ALTER TABLE t ALTER v DROP DEFAULT, ALTER v DROP NOT NULL;
UPSERT INTO t (k, w) VALUES (1, 'a'), (3, 'c');
SELECT * FROM t ORDER BY k;
-- expect: 1|7|a ; 2|8|NULL ; 3|NULL|c
ALTER TABLE t ADD x INT NOT NULL;
-- error: 23502
ALTER TABLE t ADD v INT;
-- error: 42701
ALTER TABLE t ADD n SERIAL, ADD twice INT GENERATED ALWAYS AS (k * 2) STORED;
SELECT count(DISTINCT n), sum(twice), sum(v) FROM t;
-- expect: 3|12|15

-- case: a dropped column takes its indexes and checks, and its values never return
CREATE TABLE t (k INT PRIMARY KEY, a INT CHECK (a > 0), b INT, c INT);
CREATE INDEX on_a ON t (a);
CREATE INDEX on_b ON t (b) INCLUDE (c);
INSERT INTO t VALUES (1, 2, 3, 4);
ALTER TABLE t DROP COLUMN a;
ALTER TABLE t ADD a INT;
INSERT INTO t VALUES (2, 5, 6, -1);
SELECT /*+ INDEX(t on_b) */ * FROM t ORDER BY b;
-- expect: 1|3|4|NULL ; 2|5|6|-1
SELECT index_name FROM system.indexes;
-- expect: on_b
ALTER TABLE t DROP COLUMN k;
INSERT INTO t VALUES (3, 4, NULL);
SELECT count(*) FROM t WHERE b = 3;
-- expect: 2
CHECK TABLE t;
-- expect: ok

-- case: renames reach every expression
CREATE TABLE t (k INT PRIMARY KEY, a INT CHECK (t.a > 0), f.b INT, g INT GENERATED ALWAYS AS (a + b) STORED) TTL='a > 100';
CREATE INDEX i ON t ((a * 2)) WHERE a < 50;
ALTER TABLE t RENAME a TO "A a";
ALTER TABLE t RENAME k TO id;
ALTER TABLE t RENAME TO u;
ALTER INDEX i RENAME TO j;
-- reopen
INSERT INTO u VALUES (1, 0, 0);
-- error: 23514
INSERT INTO u VALUES (1, 2, 3), (2, 200, 0);
SELECT /*+ INDEX(u j) */ id, g FROM u WHERE "A a" * 2 = 4 AND "A a" < 50;
-- expect: 1|5
SELECT count(*) FROM u;
-- expect: 1

-- case: a change of type converts every row or none
CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(3)) SPLIT ON (2);
CREATE INDEX ON t (v);
INSERT INTO t VALUES (1, '10'), (2, '9'), (3, 'x');
ALTER TABLE t ALTER v TYPE INT;
-- error: 42804
ALTER TABLE t ALTER v TYPE INT USING v::int;
-- error: 22P02
ALTER TABLE t ALTER v TYPE VARCHAR(1);
-- error: 22001
ALTER TABLE t ALTER v TYPE TEXT;
ALTER TABLE t ALTER v TYPE INT USING nullif(v, 'x')::int, ALTER k TYPE BIGINT;
INSERT INTO t VALUES (3000000000, 1);
SELECT k FROM t WHERE v > 0 ORDER BY v;
-- expect: 3000000000 ; 2 ; 1
CHECK TABLE t;
-- expect: ok

-- case: a new key keeps every row and cell, or is refused
CREATE TABLE t (a INT, b INT, v TEXT);
CREATE INDEX ON t (v);
INSERT INTO t VALUES (1, 1, 'x'), (1, 2, 'y');
ALTER TABLE t ADD PRIMARY KEY (a);
-- error: 23505
ALTER TABLE t ADD PRIMARY KEY (a, b);
UPSERT INTO t (a, b, extra INT) VALUES (1, 2, 9);
ALTER TABLE t ALTER PRIMARY KEY (a);
-- error: 23505
ALTER TABLE t ALTER PRIMARY KEY (b DESC) SALT_BUCKETS=4;
SELECT a, b, v, extra FROM t (extra INT) ORDER BY b;
-- expect: 1|1|x|NULL ; 1|2|y|9
SELECT primary_key, options FROM system.tables WHERE table_name = 't';
-- expect: b DESC|SALT_BUCKETS=4
ALTER TABLE t SET SALT_BUCKETS=2;
-- error: 0A000
CHECK TABLE t;
-- expect: ok

-- case: a new constraint must hold for the rows there are
CREATE TABLE parent (id INT PRIMARY KEY, code TEXT);
CREATE TABLE child (id INT PRIMARY KEY, parent_id INT, n INT);
INSERT INTO parent VALUES (1, 'a'), (2, 'a');
INSERT INTO child VALUES (1, 3, NULL);
ALTER TABLE parent ADD UNIQUE (code);
-- error: 23505
-- hbase error: 0A000
ALTER TABLE child ADD CHECK (parent_id < 3);
-- error: 23514
ALTER TABLE child ALTER n SET NOT NULL;
-- error: 23502
ALTER TABLE child ADD FOREIGN KEY (parent_id) REFERENCES parent;
-- error: 23503
ALTER TABLE child ADD FOREIGN KEY (n) REFERENCES parent (code);
-- error: 42830
UPDATE child SET parent_id = 1;
ALTER TABLE child ADD FOREIGN KEY (parent_id) REFERENCES parent;
SELECT constraint_name FROM system.constraints WHERE table_name = 'child' ORDER BY 1;
-- expect: child_parent_id_fkey ; child_pkey
TRUNCATE parent;
-- error: 0A000
ALTER TABLE parent SET TTL=60;
-- error: 0A000
ALTER TABLE parent DROP CONSTRAINT parent_pkey;
-- error: 2BP01
DROP TABLE parent;
-- error: 2BP01
DROP TABLE parent CASCADE;
INSERT INTO child VALUES (2, 99, 0);

-- case: rows that a TTL condition has expired stay gone when it is removed
CREATE TABLE t (k INT PRIMARY KEY, state TEXT);
INSERT INTO t VALUES (1, 'open'), (2, 'done');
ALTER TABLE t SET TTL='state = ''done''';
ALTER TABLE t DROP COLUMN state;
-- error: 2BP01
ALTER TABLE t SET TTL=NONE;
SELECT k FROM t;
-- expect: 1

-- case: tables made from a query or like another
CREATE TABLE t (k SERIAL PRIMARY KEY, v DECIMAL(4,1) DEFAULT 1 CHECK (v > 0), UNIQUE (v));
-- hbase runs: CREATE TABLE t (k SERIAL PRIMARY KEY, v DECIMAL(4,1) DEFAULT 1 CHECK (v > 0));
INSERT INTO t (v) VALUES (2), (3);
CREATE TABLE copied (id) AS SELECT k, v * 2 AS doubled FROM t;
SELECT id, doubled FROM copied ORDER BY id;
-- expect: 1|4.0 ; 2|6.0
CREATE TABLE twin (note TEXT, LIKE t INCLUDING ALL);
INSERT INTO twin (note) VALUES ('a');
INSERT INTO twin (note) VALUES ('b');
-- error: 23505
-- hbase runs: INSERT INTO twin (k, note) VALUES (3, 'b');
SELECT * FROM twin;
-- expect: a|3|1.0

-- case: temporary tables hide others and go with their session
CREATE TABLE t (k INT);
CREATE TEMP TABLE t (k TEXT);
INSERT INTO t VALUES ('temporary');
SELECT (SELECT count(*) FROM public.t), k FROM t;
-- expect: 0|temporary
BEGIN;
-- hbase runs: SELECT;
CREATE TEMP TABLE brief (k INT) ON COMMIT DROP;
CREATE TEMP TABLE emptied (k INT) ON COMMIT DELETE ROWS;
INSERT INTO emptied VALUES (1);
COMMIT;
SELECT * FROM brief;
-- error: 42P01
BEGIN;
SELECT count(*) FROM emptied;
-- expect: 0
COMMIT;
-- reopen
SELECT count(*) FROM t;
-- expect: 0

-- case: indexes are disabled, rebuilt and dropped
CREATE TABLE t (k INT PRIMARY KEY, v INT UNIQUE, w INT);
-- hbase runs: CREATE TABLE t (k INT PRIMARY KEY, v INT, w INT);
INSERT INTO t SELECT n, n, n % 3 FROM generate_series(1, 100) AS g(n);
CREATE INDEX CONCURRENTLY i ON t (w);
CREATE INDEX i ON t (v);
-- error: 42P07
CREATE UNIQUE INDEX CONCURRENTLY bad ON t (w);
-- error: 23505
-- hbase error: 0A000
CREATE INDEX later ON t (w DESC) ASYNC;
-- reopen
ALTER INDEX i ON t DISABLE;
SELECT index_name, state FROM system.indexes ORDER BY 1;
-- expect: i|disabled ; later|active ; t_v_key|active
-- hbase expect: i|disabled ; later|active
ALTER INDEX t_v_key DISABLE;
-- error: 0A000
-- hbase error: 42P01
DROP INDEX t_v_key;
-- error: 2BP01
-- hbase error: 42704
DELETE FROM t WHERE k > 10;
REINDEX TABLE t;
SELECT /*+ INDEX(t i) */ count(*) FROM t WHERE w = 1;
-- expect: 4
DROP INDEX i ON t;
DROP INDEX i;
-- error: 42704
CHECK TABLE t;
-- expect: ok

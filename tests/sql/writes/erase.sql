-- A DELETE of all rows, or of a range of many, cuts them out of the table's files.

-- case: deleting all rows empties the indexes, and can be rolled back
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER UNIQUE, note TEXT) SALT_BUCKETS=3;
INSERT INTO t SELECT g, -g, 'n' || g % 9 FROM generate_series(1, 500) g;
CREATE INDEX ON t (note) WHERE n < -100;
INSERT INTO t VALUES (0, 0, 'in memory');
BEGIN;
SAVEPOINT before;
DELETE FROM t;
SELECT count(*) FROM t WHERE n = -7 OR id = 8;
-- expect: 0
ROLLBACK TO before;
SELECT count(*) FROM t;
-- expect: 501
DELETE FROM t;
INSERT INTO t VALUES (7, -8, 'again');
COMMIT;
-- reopen
SELECT * FROM t;
-- expect: 7|-8|again
CHECK TABLE t;
-- expect: ok

-- case: deleting ranges of keys leaves the rows around them
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER) SPLIT ON (4000);
INSERT INTO t SELECT g, g FROM generate_series(1, 6000) g;
UPDATE t SET n = 0 WHERE id % 10 = 0;
DELETE FROM t WHERE id > 500 AND id <= 2500;
DELETE FROM t WHERE id BETWEEN 3000 AND 4999 OR id > 5900;
DELETE FROM t WHERE id < 3000 AND n = 0;
INSERT INTO t VALUES (1000, 1);
SELECT count(*), sum(id), sum(n) FROM t;
-- expect: 1802|6261450|5764501
-- reopen
SELECT id FROM t WHERE id BETWEEN 499 AND 2501 ORDER BY id;
-- expect: 499 ; 1000 ; 2501

-- case: a delete of all rows still does what each row's would
SET bulk_load_rows = 100;
CREATE TABLE parent (id INTEGER PRIMARY KEY);
CREATE TABLE child (id INTEGER PRIMARY KEY REFERENCES parent ON DELETE CASCADE);
CREATE TABLE kept (id INTEGER PRIMARY KEY, n INTEGER) VERSIONS=2;
INSERT INTO parent SELECT generate_series(1, 200);
INSERT INTO child SELECT generate_series(1, 200);
INSERT INTO kept SELECT g, g FROM generate_series(1, 200) g;
DELETE FROM parent;
SELECT count(*) FROM child;
-- expect: 0
DELETE FROM kept;
SELECT count(*), count(value) FROM cells('kept');
-- expect: 400|200

-- case: the past of erased rows is refused
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER);
INSERT INTO t SELECT g, g FROM generate_series(1, 200) g;
CREATE TABLE moment AS SELECT max(written_at) AS at FROM cells('t');
DELETE FROM t;
SELECT count(*) FROM t FOR SYSTEM_TIME AS OF (SELECT at FROM moment);
-- error: 72000

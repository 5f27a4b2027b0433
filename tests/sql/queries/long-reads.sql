-- Reads in key order take stretches of a run at once, and OFFSET passes over them unread.

-- case: long reads in key order, over runs, changed rows and added columns
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, note TEXT, rare NUMERIC) SPLIT ON (4000);
INSERT INTO t SELECT g, nullif(g % 13, 5), 'n' || g % 900, CASE WHEN g % 200 = 0 THEN g / 8.0 END FROM generate_series(1, 6000) g;
ALTER TABLE t ADD COLUMN added INTEGER DEFAULT 7;
UPDATE t SET added = 1, n = -1 WHERE id % 700 = 0 OR id BETWEEN 3000 AND 3020;
DELETE FROM t WHERE id % 1100 = 0;
SELECT md5(string_agg(concat(place, id, n, note, rare, added), ',' ORDER BY place)) FROM (SELECT *, row_number() OVER (ORDER BY id) AS place FROM t) s;
-- expect: 81824d6ce315807a3e89c5ff4cf8b7b6
SELECT md5(string_agg(concat(place, id, n, note, rare, added), ',' ORDER BY place)) FROM (SELECT *, row_number() OVER (ORDER BY id DESC) AS place FROM t WHERE id BETWEEN 77 AND 5800 AND n <> 3) s;
-- expect: 85aa3dfee6afb2536b7ea97f221f07b8
SELECT id, n + 1 FROM t ORDER BY id LIMIT 2 OFFSET 4500;
-- expect: 4505|8 ; 4506|9
SELECT id, note FROM t WHERE id < 5000 ORDER BY id DESC LIMIT 2 OFFSET 3333;
-- expect: 1663|n763 ; 1662|n762
SELECT id FROM t WHERE n = 2 ORDER BY id LIMIT 1 OFFSET 400;
-- expect: 5228
SELECT id FROM t ORDER BY id OFFSET 5993;
-- expect: 5999 ; 6000
SELECT count(*) FROM (SELECT id FROM t ORDER BY id OFFSET 7000) s;
-- expect: 0
CREATE INDEX by_note ON t (note, id);
SELECT /*+ INDEX(t by_note) */ id, n FROM t ORDER BY note, id LIMIT 2 OFFSET 2500;
-- expect: 4542|NULL ; 5442|8

-- case: OFFSET over salt buckets
SET bulk_load_rows = 100;
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER) SALT_BUCKETS=4;
INSERT INTO t SELECT g, g % 10 FROM generate_series(1, 6000) g;
DELETE FROM t WHERE id % 1000 = 0;
SELECT id FROM t ORDER BY id LIMIT 3 OFFSET 5000;
-- expect: 5006 ; 5007 ; 5008
SELECT id FROM t WHERE id < 5500 ORDER BY id DESC LIMIT 3 OFFSET 4321;
-- expect: 1174 ; 1173 ; 1172
SELECT id FROM t ORDER BY id LIMIT 3 OFFSET 5993;
-- expect: 5999
SELECT sum(id * place) FROM (SELECT id, row_number() OVER (ORDER BY id) AS place FROM t) s;
-- expect: 71864563500

-- case: OFFSET over salt buckets whose rows do not interleave
SET bulk_load_rows = 100;
CREATE TABLE t (a INTEGER, b INTEGER, PRIMARY KEY (a, b)) SALT_BUCKETS=3;
INSERT INTO t SELECT g / 500, g FROM generate_series(1, 6000) g;
SELECT sum(o * (SELECT b FROM t ORDER BY a, b LIMIT 1 OFFSET o)) FROM generate_series(1, 5900, 97) o;
-- expect: 695010942
SELECT b FROM t ORDER BY a, b LIMIT 1 OFFSET 1010;
-- expect: 1011
SELECT b FROM t ORDER BY a DESC, b DESC LIMIT 1 OFFSET 2020;
-- expect: 3980
SELECT b FROM t WHERE a = 3 ORDER BY b LIMIT 1 OFFSET 400;
-- expect: 1900

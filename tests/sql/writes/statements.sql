-- INSERT, UPDATE and DELETE. The answers are PostgreSQL's.

-- case: defaults, NULLs and named columns
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER DEFAULT 7, b TEXT NOT NULL DEFAULT 'x' || 'y', c DATE);
INSERT INTO t (k) VALUES (1);
INSERT INTO t (b, k, a) VALUES ('own', 2, NULL), (DEFAULT, 3, DEFAULT);
INSERT INTO t (k, b) VALUES (4, NULL);
-- error: 23502
-- has: null value in column "b" of relation "t" violates not-null constraint
-- has: Failing row contains (4, 7, null, null).
INSERT INTO t DEFAULT VALUES;
-- error: 23502
-- has: column "k"
SELECT * FROM t ORDER BY k;
-- expect: 1|7|xy|NULL ; 2|NULL|own|NULL ; 3|7|xy|NULL

-- case: a duplicate key is named
CREATE TABLE t (a INTEGER, "B c" TEXT, n NUMERIC, PRIMARY KEY (a, "B c", n));
INSERT INTO t VALUES (1, 'it''s', 1.5);
INSERT INTO t VALUES (1, 'it''s', 1.50);
-- error: 23505
-- has: duplicate key value violates unique constraint "t_pkey"
-- has: Key (a, "B c", n)=(1, it's, 1.50) already exists.

-- case: a table without a key keeps equal rows, in their order
CREATE TABLE t (v INTEGER, w TEXT);
INSERT INTO t VALUES (2, 'a'), (1, 'b'), (2, 'a');
INSERT INTO t SELECT * FROM t;
SELECT v FROM t;
-- expect: 2 ; 1 ; 2 ; 2 ; 1 ; 2
UPDATE t SET v = v * 10 WHERE w = 'a';
DELETE FROM t WHERE v = 1;
SELECT v, count(*) FROM t GROUP BY v;
-- expect: 20|4

-- case: assignments all read the old row
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b INTEGER DEFAULT 9);
INSERT INTO t VALUES (1, 1, 2), (2, 3, 4);
UPDATE t SET a = b, b = a;
UPDATE t SET b = DEFAULT WHERE k = 2;
UPDATE t SET (a, b) = (a + 100, b + 100) WHERE k = 1;
SELECT * FROM t ORDER BY k;
-- expect: 1|102|101 ; 2|4|9
UPDATE t SET a = (SELECT sum(a) FROM t) + (SELECT count(*) FROM t AS o WHERE o.k < t.k);
SELECT a FROM t ORDER BY k;
-- expect: 106 ; 107

-- case: an update of the key moves the row and its index entries
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b TEXT);
CREATE INDEX t_a ON t (a) INCLUDE (b);
INSERT INTO t VALUES (1, 10, 'one'), (2, 20, 'two'), (3, 30, NULL);
UPDATE t SET k = k + 10 WHERE k > 1;
SELECT k, b FROM t WHERE a >= 20 ORDER BY a;
-- expect: 12|two ; 13|NULL
UPDATE t SET k = 12 WHERE k = 1;
-- error: 23505
-- has: Key (k)=(12) already exists.
UPDATE t SET k = 5;
-- error: 23505
UPDATE t SET k = NULL WHERE k = 1;
-- error: 23502
-- has: Failing row contains (null, 10, one).
UPDATE t SET k = k, a = a + 1;
SELECT k, a FROM t ORDER BY k;
-- expect: 1|11 ; 12|21 ; 13|31

-- case: an update of the column that it searches by meets each row once
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER);
CREATE INDEX t_a ON t (a);
INSERT INTO t SELECT n, n FROM generate_series(1, 3000) AS g(n);
UPDATE t SET a = a + 5 WHERE a BETWEEN 10 AND 30;
UPDATE t SET k = k + 3000 WHERE k > 1000;
-- hbase error: 0A000
SELECT count(*), sum(a), max(k) FROM t;
-- expect: 3000|4501605|6000
-- hbase expect: 3000|4501605|3000

-- case: UPDATE FROM and DELETE USING take a row once however often it matches
CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER);
CREATE TABLE s (k INTEGER, step INTEGER);
INSERT INTO t VALUES (1, 0), (2, 0), (3, 0);
INSERT INTO s VALUES (1, 5), (1, 5), (2, 7), (9, 1);
BEGIN;
-- hbase runs: SELECT;
UPDATE t SET n = 1;
UPDATE t SET n = n + s.step FROM s WHERE s.k = t.k AND t.k = 1 RETURNING t.k, n, s.step;
-- expect: 1|6|5
UPDATE t SET n = n + s.step FROM s WHERE s.k = t.k;
COMMIT;
SELECT * FROM t ORDER BY k;
-- expect: 1|11 ; 2|8 ; 3|1
DELETE FROM t USING s WHERE s.k = t.k AND s.step = 5 RETURNING t.*, s.step;
-- expect: 1|11|5
SELECT k FROM t ORDER BY k;
-- expect: 2 ; 3

-- case: RETURNING gives what was stored
CREATE TABLE t (id SERIAL PRIMARY KEY, a NUMERIC(5,1), b TEXT DEFAULT 'b', twice NUMERIC GENERATED ALWAYS AS (a * 2) STORED);
INSERT INTO t (a) VALUES (1.25), (NULL) RETURNING *;
-- expect: 1|1.3|b|2.6 ; 2|NULL|b|NULL
UPDATE t SET a = 4 WHERE id = 2 RETURNING b, twice, (SELECT count(*) FROM t WHERE a = 4);
-- expect: b|8.0|0
DELETE FROM t WHERE id = 1 RETURNING id + 1, upper(b);
-- expect: 2|B
DELETE FROM t WHERE id = 1 RETURNING id;
-- expect: (no rows)

-- case: CHECK passes on NULL and sees the whole row
CREATE TABLE t (k INTEGER PRIMARY KEY, low INTEGER, high INTEGER, note TEXT, CONSTRAINT ordered CHECK (low <= high), CONSTRAINT above_zero CHECK (low > 0));
INSERT INTO t VALUES (1, 1, NULL, 'n'), (2, 3, 4, repeat('é', 40));
INSERT INTO t VALUES (3, 0, -1, NULL);
-- error: 23514
-- has: new row for relation "t" violates check constraint "above_zero"
UPDATE t SET high = 2 WHERE k = 2;
-- error: 23514
-- has: Failing row contains (2, 3, 2, éééééééééééééééééééééééééééééééé...).
UPDATE t SET high = 2 WHERE k = 1;
ALTER TABLE t ADD CONSTRAINT small CHECK (high < 4);
-- error: 23514
-- has: check constraint "small" of relation "t" is violated by some row
UPDATE t SET note = NULL WHERE k = 1;
ALTER TABLE t ALTER note SET NOT NULL;
-- error: 23502
-- has: column "note" of relation "t" contains null values

-- case: identity columns
CREATE TABLE t (a INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY, b INTEGER GENERATED BY DEFAULT AS IDENTITY, c TEXT);
INSERT INTO t (c) VALUES ('x'), ('y');
INSERT INTO t (b, c) VALUES (50, 'z');
INSERT INTO t (a, c) VALUES (9, 'no');
-- error: 428C9
SELECT * FROM t ORDER BY a;
-- expect: 1|1|x ; 2|2|y ; 3|50|z

-- case: a generated key follows its input
CREATE TABLE t (name TEXT, flipped TEXT GENERATED ALWAYS AS (reverse(name)) STORED PRIMARY KEY, n INTEGER);
INSERT INTO t (name, n) VALUES ('abc', 1), ('xyz', 2);
UPDATE t SET name = 'abd' WHERE n = 1;
-- hbase error: 0A000
UPDATE t SET flipped = DEFAULT, n = n + 1;
SELECT * FROM t ORDER BY flipped;
-- expect: abd|dba|2 ; xyz|zyx|3
-- hbase expect: abc|cba|2 ; xyz|zyx|3

-- case: a new row does not read the value that old rows got for an added column
CREATE TABLE t (k INTEGER PRIMARY KEY);
INSERT INTO t VALUES (1);
ALTER TABLE t ADD v INTEGER DEFAULT 5;
ALTER TABLE t ALTER v DROP DEFAULT;
INSERT INTO t (k) VALUES (2);
INSERT INTO t VALUES (3, NULL);
UPDATE t SET k = k + 10;
-- hbase error: 0A000
SELECT * FROM t ORDER BY k;
-- expect: 11|5 ; 12|NULL ; 13|NULL
-- hbase expect: 1|5 ; 2|NULL ; 3|NULL

-- case: UNIQUE allows NULLs, and a value is free once it is given up
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b TEXT, UNIQUE (a, b));
INSERT INTO t VALUES (1, 1, 'x'), (2, 1, NULL), (3, 1, NULL), (4, 1, 'xy');
INSERT INTO t VALUES (5, 1, 'x');
-- error: 23505
-- has: unique constraint "t_a_b_key"
-- has: Key (a, b)=(1, x) already exists.
UPDATE t SET b = 'z' WHERE b IS NULL;
-- error: 23505
-- has: Key (a, b)=(1, z) already exists.
BEGIN;
DELETE FROM t WHERE k = 1;
UPDATE t SET b = 'x' WHERE k = 2;
UPDATE t SET k = 20 WHERE k = 2;
COMMIT;
SELECT k FROM t WHERE a = 1 AND b = 'x';
-- expect: 20

-- case: unique indexes on expressions and on some rows
CREATE TABLE t (k INTEGER PRIMARY KEY, mail TEXT, active BOOLEAN);
INSERT INTO t VALUES (1, 'Ann@x', true), (2, 'ann@X', false), (3, 'bo@x', true);
CREATE UNIQUE INDEX everyone ON t (lower(mail));
-- error: 23505
-- has: could not create unique index "everyone"
-- has: Key (lower(mail))=(ann@x) is duplicated.
CREATE UNIQUE INDEX t_mail ON t (lower(mail)) WHERE active;
UPDATE t SET active = true WHERE k = 2;
-- error: 23505
UPDATE t SET active = false WHERE k = 1;
UPDATE t SET active = true WHERE k = 2;
INSERT INTO t VALUES (4, 'BO@x', NULL);
INSERT INTO t VALUES (5, 'BO@x', true);
-- error: 23505

-- case: ON CONFLICT DO NOTHING
CREATE TABLE t (k INTEGER PRIMARY KEY, u INTEGER UNIQUE, v TEXT NOT NULL);
-- hbase runs: CREATE TABLE t (k INTEGER PRIMARY KEY, u INTEGER, v TEXT NOT NULL);
INSERT INTO t VALUES (1, 10, 'a');
INSERT INTO t VALUES (1, 11, 'b'), (2, 10, 'c'), (3, 30, 'd'), (3, 31, 'e') ON CONFLICT DO NOTHING RETURNING k, v;
-- expect: 3|d
-- hbase expect: 2|c ; 3|d
INSERT INTO t VALUES (4, 10, 'f') ON CONFLICT (k) DO NOTHING;
-- error: 23505
-- hbase error: 00000
INSERT INTO t VALUES (1, 12, 'g') ON CONFLICT (u) DO NOTHING;
-- error: 23505
-- hbase error: 42P10
INSERT INTO t VALUES (1, 10, NULL) ON CONFLICT DO NOTHING;
-- error: 23502
SELECT count(*) FROM t;
-- expect: 2
-- hbase expect: 4

-- case: ON CONFLICT DO UPDATE
CREATE TABLE t (k INTEGER PRIMARY KEY, u INTEGER UNIQUE, n INTEGER DEFAULT 1, note TEXT);
-- hbase runs: CREATE TABLE t (k INTEGER PRIMARY KEY, u INTEGER, n INTEGER DEFAULT 1, note TEXT);
INSERT INTO t VALUES (1, 10, 1, 'first');
INSERT INTO t (k, u) VALUES (1, 99), (2, 20) ON CONFLICT (k) DO UPDATE SET n = t.n + excluded.n RETURNING *;
-- expect: 1|10|2|first ; 2|20|1|NULL
INSERT INTO t (k, u, note) VALUES (7, 20, 'seven') ON CONFLICT (u) DO UPDATE SET note = excluded.note || excluded.k RETURNING *;
-- expect: 2|20|1|seven7
-- hbase error: 42P10
INSERT INTO t (k, u) VALUES (8, 20) ON CONFLICT ON CONSTRAINT t_u_key DO UPDATE SET k = excluded.k RETURNING k, note;
-- expect: 8|seven7
-- hbase error: 42704
INSERT INTO t (k, n) VALUES (1, 0), (8, 5) ON CONFLICT (k) DO UPDATE SET n = excluded.n WHERE excluded.n > t.n RETURNING k, n;
-- expect: 8|5
-- hbase expect: 8|5
INSERT INTO t (k) VALUES (5), (5) ON CONFLICT (k) DO UPDATE SET n = 0;
-- error: 21000
INSERT INTO t (k, u) VALUES (30, 10), (31, 10) ON CONFLICT (u) DO UPDATE SET n = 0;
-- error: 21000
-- hbase error: 42P10
INSERT INTO t (k) VALUES (1) ON CONFLICT (k) DO UPDATE SET u = 20;
-- error: 23505
-- hbase error: 00000
BEGIN;
-- hbase runs: SELECT;
INSERT INTO t (k) VALUES (5) ON CONFLICT (k) DO UPDATE SET n = t.n + 1;
INSERT INTO t (k) VALUES (5) ON CONFLICT (k) DO UPDATE SET n = t.n + 1;
COMMIT;
SELECT * FROM t ORDER BY k;
-- expect: 1|10|2|first ; 5|NULL|2|NULL ; 8|20|5|seven7
-- hbase expect: 1|20|2|first ; 2|20|1|NULL ; 5|NULL|2|NULL ; 8|NULL|5|NULL

-- Foreign keys and their actions. The answers are PostgreSQL's.

-- case: a child needs its parent, and a parent cannot leave its child
CREATE TABLE p (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE c (id INTEGER PRIMARY KEY, p BIGINT REFERENCES p);
INSERT INTO p VALUES (1, 'a'), (2, 'b');
INSERT INTO c VALUES (1, 1), (2, NULL);
INSERT INTO c VALUES (3, 3);
-- error: 23503
-- has: insert or update on table "c" violates foreign key constraint "c_p_fkey"
-- has: Key (p)=(3) is not present in table "p".
UPDATE c SET p = 4294967297 WHERE id = 2;
-- error: 23503
DELETE FROM p WHERE id = 1;
-- error: 23503
-- has: update or delete on table "p" violates foreign key constraint "c_p_fkey" on table "c"
-- has: Key (id)=(1) is still referenced from table "c".
UPDATE p SET id = 5 WHERE id = 1;
-- error: 23503
UPDATE p SET id = id, name = 'z';
DELETE FROM p WHERE id = 2;
SELECT * FROM p;
-- expect: 1|z

-- case: RESTRICT has its own error
CREATE TABLE p (id INTEGER PRIMARY KEY);
CREATE TABLE c (p INTEGER REFERENCES p ON DELETE RESTRICT);
INSERT INTO p VALUES (1);
INSERT INTO c VALUES (1);
DELETE FROM p;
-- error: 23001
-- has: violates RESTRICT setting of foreign key constraint "c_p_fkey" on table "c"
-- has: Key (id)=(1) is referenced from table "c".

-- case: cascades find children by their key, by an index and by a scan
CREATE TABLE p (id INTEGER PRIMARY KEY);
CREATE TABLE by_key (p INTEGER REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE, n INTEGER, PRIMARY KEY (p, n));
CREATE TABLE by_index (id INTEGER PRIMARY KEY, p INTEGER REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE);
CREATE INDEX ON by_index (p DESC);
CREATE TABLE by_scan (p INTEGER, n INTEGER, FOREIGN KEY (p, n) REFERENCES by_key ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO p SELECT generate_series(1, 50);
INSERT INTO by_key SELECT id, n FROM p, generate_series(1, 3) AS g(n);
INSERT INTO by_index SELECT p * 3 + n, p FROM by_key;
INSERT INTO by_scan SELECT * FROM by_key;
DELETE FROM p WHERE id > 2;
UPDATE p SET id = id * 100;
SELECT (SELECT sum(p) FROM by_key), (SELECT sum(p) FROM by_index), (SELECT sum(p) FROM by_scan);
-- expect: 900|900|900

-- case: SET NULL and SET DEFAULT
CREATE TABLE p (id INTEGER PRIMARY KEY);
CREATE TABLE c (id INTEGER PRIMARY KEY, a INTEGER REFERENCES p ON DELETE SET NULL ON UPDATE SET NULL, b INTEGER DEFAULT 1 REFERENCES p ON DELETE SET DEFAULT);
INSERT INTO p VALUES (1), (2), (3);
INSERT INTO c VALUES (1, 2, 2), (2, 3, NULL);
DELETE FROM p WHERE id = 2;
UPDATE p SET id = 4 WHERE id = 3;
SELECT * FROM c ORDER BY id;
-- expect: 1|NULL|1 ; 2|NULL|NULL
DELETE FROM p WHERE id = 1;
-- error: 23503
CREATE TABLE strict (p INTEGER NOT NULL REFERENCES p ON DELETE SET NULL);
INSERT INTO strict VALUES (4);
DELETE FROM p WHERE id = 4;
-- error: 23502

-- case: a table that refers to itself is judged when the statement ends
CREATE TABLE tree (id INTEGER PRIMARY KEY, up INTEGER REFERENCES tree);
INSERT INTO tree VALUES (3, 2), (2, 1), (1, 1);
DELETE FROM tree WHERE id = 2;
-- error: 23503
UPDATE tree SET id = id + 10, up = up + 10;
DELETE FROM tree WHERE id >= 12;
SELECT * FROM tree;
-- expect: 11|11

-- case: a long chain of cascades needs no deep stack
CREATE TABLE chain (id INTEGER PRIMARY KEY, up INTEGER REFERENCES chain ON DELETE CASCADE);
CREATE INDEX ON chain (up);
INSERT INTO chain SELECT n, nullif(n - 1, 0) FROM generate_series(1, 3000) AS g(n);
DELETE FROM chain WHERE id = 3;
SELECT count(*) FROM chain;
-- expect: 2

-- case: a unique key is referenced in another order and by other types
CREATE TABLE p (id INTEGER PRIMARY KEY, code VARCHAR(5), rate NUMERIC, UNIQUE (code, rate));
CREATE TABLE c (rate INTEGER, code TEXT, FOREIGN KEY (rate, code) REFERENCES p (rate, code) ON UPDATE CASCADE);
INSERT INTO p VALUES (1, 'a', 2.0), (2, 'a', 2.4);
INSERT INTO c VALUES (2, 'a'), (NULL, 'none');
INSERT INTO c VALUES (2, 'too long');
-- error: 23503
-- has: Key (rate, code)=(2, too long) is not present in table "p".
DELETE FROM p WHERE id = 2;
UPDATE p SET code = 'b', id = 9;
SELECT * FROM c ORDER BY code;
-- expect: 2|b ; NULL|none
DELETE FROM p;
-- error: 23503

-- case: a cascade stops at a grandchild that objects
CREATE TABLE a (id INTEGER PRIMARY KEY);
CREATE TABLE b (id INTEGER PRIMARY KEY, a INTEGER REFERENCES a ON DELETE CASCADE);
CREATE TABLE c (b INTEGER REFERENCES b);
INSERT INTO a VALUES (1);
INSERT INTO b VALUES (1, 1), (2, 1);
INSERT INTO c VALUES (2);
DELETE FROM a;
-- error: 23503
SELECT count(*) FROM b;
-- expect: 2

-- case: a new foreign key is checked against the stored rows
CREATE TABLE p (id INTEGER PRIMARY KEY);
CREATE TABLE c (p INTEGER);
INSERT INTO p VALUES (1);
INSERT INTO c VALUES (1), (NULL), (2);
ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p;
-- error: 23503
-- has: Key (p)=(2) is not present in table "p".
DELETE FROM c WHERE p = 2;
ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p;
DELETE FROM p;
-- error: 23503

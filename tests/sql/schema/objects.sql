-- Schemas, sequences, views and comments.

-- case: the search path decides what a bare name means
CREATE SCHEMA a;
CREATE SCHEMA a;
-- error: 42P06
CREATE TABLE t (k INT DEFAULT 1);
SET search_path = a, public;
CREATE TABLE t (k INT DEFAULT 2);
INSERT INTO t DEFAULT VALUES;
SELECT (SELECT count(*) FROM public.t), k FROM t;
-- expect: 0|2
SHOW search_path;
-- expect: a, public
SET search_path = '';
CREATE TABLE u (k INT);
-- error: 3F000
RESET search_path;
ALTER SCHEMA a RENAME TO b;
SELECT k FROM b.t;
-- expect: 2
DROP SCHEMA b;
-- error: 2BP01
DROP SCHEMA b, public CASCADE;
-- reopen
SHOW SCHEMAS;
-- expect: system
CREATE SCHEMA public;
CREATE TABLE t (k INT);

-- case: sequences count, cycle and never repeat
CREATE SEQUENCE s START 5 INCREMENT 5 MAXVALUE 20;
SELECT currval('s');
-- error: 55000
SELECT nextval('s'), NEXT VALUE FOR s, CURRENT VALUE FOR s, lastval();
-- expect: 5|10|10|10
BEGIN;
SELECT nextval('s');
ROLLBACK;
-- reopen
SELECT nextval('s');
-- expect: 20
SELECT nextval('s');
-- error: 2200H
ALTER SEQUENCE s CYCLE;
SELECT nextval('s');
-- expect: 1
SELECT setval('s', 21);
-- error: 22003
BEGIN;
ALTER SEQUENCE s RESTART WITH 7;
-- hbase error: 0A000
SELECT nextval('s');
-- expect: 7
-- hbase error: 25P02
ROLLBACK;
SELECT nextval('s');
-- expect: 6
CREATE SEQUENCE down AS SMALLINT INCREMENT -1;
SELECT nextval('down'), setval('down', -32768, false), nextval('down');
-- expect: -1|-32768|-32768
CREATE SEQUENCE bad START 0;
-- error: 22023

-- case: a default keeps its sequence through renames, and the sequence goes with its owner
CREATE SEQUENCE shared;
CREATE TABLE t (id SERIAL, n BIGINT DEFAULT nextval('shared') * 10, i INT GENERATED ALWAYS AS IDENTITY (START 100));
ALTER SEQUENCE shared RENAME TO common;
CREATE SCHEMA s;
ALTER TABLE t SET SCHEMA s;
SET search_path = s;
INSERT INTO t DEFAULT VALUES;
INSERT INTO t (i) VALUES (1);
-- error: 428C9
SELECT * FROM t;
-- expect: 1|10|100
TRUNCATE t RESTART IDENTITY;
INSERT INTO t DEFAULT VALUES RETURNING *;
-- expect: 1|20|100
DROP SEQUENCE public.common;
-- error: 2BP01
ALTER TABLE t ALTER i DROP IDENTITY, DROP COLUMN id;
SELECT sequence_name FROM system.sequences;
-- expect: common
CREATE TABLE u (n INT DEFAULT nextval('absent'));
-- error: 42P01

-- case: a view keeps its meaning while its tables change
CREATE TABLE t (k INT PRIMARY KEY, a INT, b INT);
INSERT INTO t VALUES (1, 2, 3);
CREATE VIEW v AS SELECT * FROM t WHERE a > 0;
CREATE VIEW w (total) AS SELECT sum(v.a) FROM v;
ALTER TABLE t ADD c INT;
ALTER TABLE t RENAME a TO renamed;
ALTER TABLE t RENAME TO moved;
CREATE TABLE t (other TEXT);
SET search_path = '';
SELECT * FROM public.v, public.w;
-- expect: 1|2|3|2
RESET search_path;
ALTER TABLE moved DROP COLUMN c;
ALTER TABLE moved ALTER b TYPE TEXT;
-- error: 0A000
ALTER TABLE moved DROP COLUMN b;
-- error: 2BP01
DROP TABLE moved;
-- error: 2BP01
DROP TABLE v;
-- error: 42809
CREATE OR REPLACE VIEW v AS SELECT k FROM moved;
-- error: 42P16
CREATE OR REPLACE VIEW w (total) AS SELECT * FROM w;
-- error: 42P17
ALTER TABLE moved DROP COLUMN b CASCADE;
SELECT * FROM w;
-- error: 42P01

-- case: comments
CREATE TABLE t (k INT PRIMARY KEY, v INT);
COMMENT ON TABLE t IS 'it''s a table';
COMMENT ON COLUMN t.v IS 'a value';
SELECT t.comment, c.comment FROM system.tables t JOIN system.columns c USING (table_name) WHERE table_name = 't' ORDER BY position;
-- expect: it's a table|NULL ; it's a table|a value
COMMENT ON VIEW t IS 'no';
-- error: 42809

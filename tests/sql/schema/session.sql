-- Settings, transaction states, prepared statements and cursors.

-- case: settings are checked, and follow their transaction
SET statement_timeout = '90s';
SHOW statement_timeout;
-- expect: 90s
SET statment_timeout = 1;
-- error: 42704
SET memory_limit = 'lots';
-- error: 22023
SET threads = 0;
-- error: 22023
SET client_encoding = 'LATIN1';
-- error: 0A000
BEGIN;
SET lock_timeout = 5;
SET LOCAL statement_timeout = '1min';
SAVEPOINT s;
SET lock_timeout = 6;
ROLLBACK TO s;
SHOW statement_timeout;
-- expect: 1min
COMMIT;
BEGIN;
SET lock_timeout = 7;
ROLLBACK;
SELECT current_setting('lock_timeout'), current_setting('statement_timeout');
-- expect: 5ms|90s

-- case: ALTER SYSTEM lasts, and SET does not
ALTER SYSTEM SET memory_limit = '256MB';
SET flush_size = '1MB';
-- hbase error: 0A000
-- reopen
SELECT name, value FROM system.settings WHERE name IN ('memory_limit', 'flush_size') ORDER BY 1;
-- expect: flush_size|auto ; memory_limit|256MB
ALTER SYSTEM RESET ALL;
-- reopen
SELECT current_setting('memory_limit') = '256MB';
-- expect: f

-- case: a failed block accepts only its end
CREATE TABLE t (k INT PRIMARY KEY);
BEGIN;
INSERT INTO t VALUES (1);
-- hbase error: 0A000
SAVEPOINT s;
-- hbase error: 25P02
SELEKT 1;
-- error: 42601
SELECT 1;
-- error: 25P02
ROLLBACK TO nope;
-- error: 3B001
ROLLBACK TO s;
-- hbase error: 3B001
INSERT INTO t VALUES (2);
-- hbase error: 25P02
COMMIT;
BEGIN;
INSERT INTO t VALUES (3), (1);
-- error: 23505
-- hbase error: 0A000
COMMIT;
SELECT k FROM t ORDER BY k;
-- expect: 1 ; 2
-- hbase expect: (no rows)
SAVEPOINT s;
-- error: 25P01

-- case: transaction modes
BEGIN ISOLATION LEVEL SERIALIZABLE;
-- error: 0A000
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
-- hbase runs: BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY;
COMMIT AND CHAIN;
SHOW transaction_isolation;
-- expect: repeatable read
-- hbase expect: read committed
CREATE TABLE t (k INT);
-- error: 25006
ROLLBACK;
BEGIN;
SELECT 1;
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
-- error: 25001
-- hbase error: 0A000
ROLLBACK;

-- case: PREPARE and EXECUTE
CREATE TABLE t (k INT PRIMARY KEY, v TEXT);
PREPARE put (INT) AS INSERT INTO t VALUES ($1, $2) RETURNING k + 1;
EXECUTE put (1 + 1, 'two');
-- expect: 3
EXECUTE put (2);
-- error: 42601
PREPARE put AS SELECT 1;
-- error: 42P05
PREPARE get AS SELECT * FROM t WHERE k = $1;
ALTER TABLE t ADD w INT DEFAULT 0;
EXECUTE get (2);
-- expect: 2|two|0
DEALLOCATE get;
EXECUTE get (2);
-- error: 26000

-- case: cursors read the snapshot that they were declared on
CREATE TABLE t (k INT PRIMARY KEY);
INSERT INTO t SELECT generate_series(1, 5);
BEGIN;
DECLARE plain CURSOR FOR SELECT k FROM t ORDER BY k;
DECLARE held SCROLL CURSOR WITH HOLD FOR SELECT k FROM t ORDER BY k;
DELETE FROM t;
-- hbase runs: SELECT;
FETCH 2 FROM plain;
-- expect: 1 ; 2
MOVE 1 IN plain;
FETCH ALL FROM plain;
-- expect: 4 ; 5
FETCH plain;
-- expect: (no rows)
COMMIT;
FETCH plain;
-- error: 34000
FETCH LAST FROM held;
-- expect: 5
FETCH BACKWARD 2 FROM held;
-- expect: 4 ; 3
FETCH RELATIVE 0 FROM held;
-- expect: 3
FETCH BACKWARD ALL FROM held;
-- expect: 2 ; 1
FETCH held;
-- expect: 1
CLOSE held;

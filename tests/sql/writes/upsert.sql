-- UPSERT and the wide-column model, and where updates are more lenient than PostgreSQL's.

-- case: defaults and NOT NULL concern only new rows
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER DEFAULT 7, b TEXT NOT NULL, c INTEGER);
UPSERT INTO t (k, c) VALUES (1, 1);
-- error: 23502
UPSERT INTO t (k, a, b) VALUES (1, 0, 'x');
UPSERT INTO t (k, c) VALUES (1, 5);
UPSERT INTO t (k, b) VALUES (1, 'y'), (2, 'z') RETURNING *;
-- expect: 1|0|y|5 ; 2|7|z|NULL
UPSERT INTO t (k, b) VALUES (1, NULL);
-- error: 23502
-- has: Failing row contains (1, 0, null, 5).

-- case: the last write to a key wins
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER);
CREATE TABLE indexed (k INTEGER PRIMARY KEY, v INTEGER UNIQUE);
-- hbase runs: CREATE TABLE indexed (k INTEGER PRIMARY KEY, v INTEGER); CREATE INDEX indexed_v_key ON indexed (v);
UPSERT INTO t VALUES (1, 1), (1, 2), (2, 3), (1, 4);
UPSERT INTO indexed SELECT n % 2, n FROM generate_series(1, 9) AS g(n);
SELECT * FROM t ORDER BY k;
-- expect: 1|4 ; 2|3
SELECT /*+ INDEX(indexed indexed_v_key) */ k, v FROM indexed WHERE v > 0 ORDER BY v;
-- expect: 0|8 ; 1|9
UPSERT INTO indexed VALUES (0, 9);
-- error: 23505
-- hbase error: 00000

-- case: checks and generated columns see the cells that were kept
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b INTEGER, total INTEGER GENERATED ALWAYS AS (a + b) STORED, CHECK (a < b));
UPSERT INTO t (k, a, b) VALUES (1, 1, 5);
UPSERT INTO t (k, a) VALUES (1, 4), (2, 100);
UPSERT INTO t (k, a) VALUES (1, 5);
-- error: 23514
SELECT * FROM t ORDER BY k;
-- expect: 1|4|5|9 ; 2|100|NULL|NULL

-- case: a check on columns that are not named holds for a new row
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b INTEGER CHECK (b IS NOT NULL));
UPSERT INTO t (k, a) VALUES (1, 1);
-- error: 23514

-- case: an upsert finds its row by a generated key, and may respell its key
CREATE TABLE t (name TEXT, folded TEXT GENERATED ALWAYS AS (lower(name)) STORED PRIMARY KEY, n INTEGER);
UPSERT INTO t (name, n) VALUES ('Ann', 1);
UPSERT INTO t (name) VALUES ('ANN');
SELECT * FROM t;
-- expect: ANN|ann|1
CREATE TABLE r (rate NUMERIC PRIMARY KEY, n INTEGER);
CREATE INDEX r_n ON r (n);
UPSERT INTO r VALUES (1.5, 1);
UPSERT INTO r (rate) VALUES (1.500);
SELECT /*+ INDEX(r r_n) */ * FROM r WHERE n = 1;
-- expect: 1.500|1

-- case: an upsert leaves an added column alone in old rows only
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER);
UPSERT INTO t VALUES (1, 1);
ALTER TABLE t ADD b INTEGER DEFAULT 5;
ALTER TABLE t ALTER b DROP DEFAULT;
UPSERT INTO t (k, a) VALUES (1, 2), (2, 2);
SELECT * FROM t ORDER BY k;
-- expect: 1|2|5 ; 2|2|NULL

-- case: ON DUPLICATE KEY
CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER NOT NULL, note TEXT);
UPSERT INTO t (k, n) VALUES (1, 0), (1, 0), (1, 0) ON DUPLICATE KEY UPDATE n = n + 1, note = 'again';
UPSERT INTO t (k, n) VALUES (1, 50), (2, 50) ON DUPLICATE KEY IGNORE;
UPSERT INTO t (k) VALUES (2), (3) ON DUPLICATE KEY UPDATE_ONLY n = n * 2;
UPSERT INTO t (k) VALUES (3) ON DUPLICATE KEY UPDATE n = 1;
-- error: 23502
SELECT * FROM t ORDER BY k;
-- expect: 1|2|again ; 2|100|NULL

-- case: keys and unique values may trade places within an update
CREATE TABLE t (k INTEGER PRIMARY KEY, u INTEGER UNIQUE, v TEXT);
CREATE TABLE c (id INTEGER PRIMARY KEY, k INTEGER REFERENCES t ON UPDATE CASCADE);
UPSERT INTO t (k, u, v, extra TEXT) VALUES (1, 1, 'a', 'A'), (2, 2, 'b', 'B'), (3, 3, 'c', NULL);
INSERT INTO c VALUES (1, 1), (2, 2), (3, 3);
UPDATE t SET k = k + 1;
UPDATE t SET k = 6 - k, u = 4 - u;
SELECT k, u, v, extra FROM t (extra TEXT) ORDER BY k;
-- expect: 2|1|c|NULL ; 3|2|b|B ; 4|3|a|A
SELECT * FROM c ORDER BY id;
-- expect: 1|4 ; 2|3 ; 3|2
CHECK TABLE t;
-- expect: ok

-- case: dynamic cells outlive a whole upsert but not a delete
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER) VERSIONS=3;
UPSERT INTO t (k, z INTEGER, a TEXT) VALUES (1, 26, 'a'), (2, 0, 'gone');
UPSERT INTO t VALUES (1, 1);
UPSERT INTO t (k, a TEXT) VALUES (1, NULL);
DELETE FROM t WHERE k = 2;
INSERT INTO t VALUES (2, 2);
UPDATE t SET k = k * 10;
-- hbase error: 0A000
SELECT k, v, a, z FROM t (a TEXT, z INTEGER) ORDER BY k;
-- expect: 10|1|NULL|26 ; 20|2|NULL|NULL
-- hbase expect: 1|1|NULL|26 ; 2|2|NULL|NULL

-- case: compaction keeps the cells of sparse rows, whether they are folded or not
CREATE TABLE t (k INTEGER PRIMARY KEY, c0 INT, c1 INT, c2 INT, c3 INT, c4 INT, c5 INT, c6 INT, c7 INT, c8 INT, c9 INT, c10 INT, c11 INT, c12 INT, c13 INT, c14 INT, c15 INT, c16 INT, c17 INT, c18 INT, c19 INT, c20 INT, c21 INT, c22 INT, c23 INT, c24 INT, c25 INT, c26 INT, c27 INT, c28 INT, c29 INT, c30 INT, c31 INT, c32 INT, c33 INT, c34 INT, c35 INT, c36 INT, c37 INT, c38 INT, c39 INT, c40 INT, c41 INT, c42 INT, c43 INT, c44 INT, c45 INT, c46 INT, c47 INT, c48 INT, c49 INT, c50 INT, c51 INT, c52 INT, c53 INT, c54 INT, c55 INT, c56 INT, c57 INT, c58 INT, c59 INT, c60 INT, c61 INT, c62 INT, c63 INT, c64 INT, c65 INT, c66 INT, c67 INT, c68 INT, c69 INT, c70 INT, c71 INT, c72 INT, c73 INT, c74 INT, c75 INT, c76 INT, c77 INT, c78 INT, c79 INT, c80 INT, c81 INT, c82 INT, c83 INT, c84 INT, c85 INT, c86 INT, c87 INT, c88 INT, c89 INT, c90 INT, c91 INT, c92 INT, c93 INT, c94 INT, c95 INT, c96 INT, c97 INT, c98 INT, c99 INT, c100 INT, c101 INT, c102 INT, c103 INT, c104 INT, c105 INT, c106 INT, c107 INT, c108 INT, c109 INT, c110 INT, c111 INT, c112 INT, c113 INT, c114 INT, c115 INT, c116 INT, c117 INT, c118 INT, c119 INT, c120 INT, c121 INT, c122 INT, c123 INT, c124 INT, c125 INT, c126 INT, c127 INT, c128 INT, c129 INT, c130 INT, c131 INT, c132 INT, c133 INT, c134 INT, c135 INT, c136 INT, c137 INT, c138 INT, c139 INT, c140 INT, c141 INT, c142 INT, c143 INT, c144 INT, c145 INT, c146 INT, c147 INT, c148 INT, c149 INT, c150 INT, c151 INT, c152 INT, c153 INT, c154 INT, c155 INT, c156 INT, c157 INT, c158 INT, c159 INT);
UPSERT INTO t (k, c3) SELECT g, g FROM generate_series(1, 3000, 2) g;
UPSERT INTO t (k, c150) SELECT g, g FROM generate_series(1, 3000, 70) g;
FLUSH;
UPSERT INTO t (k, c80) SELECT g, g FROM generate_series(1, 3000, 25) g;
DELETE FROM t WHERE k % 100 = 3;
FLUSH;
SELECT qualifier, count(*), sum(value::int) FROM cells('t') GROUP BY 1 ORDER BY 1;
-- expect: c150|43|63253 ; c3|1470|2206410 ; c80|120|178620
COMPACT;
SELECT count(*), sum(c150), sum(c3), sum(c80) FROM t;
-- expect: 1530|63253|2206410|178620

-- case: only the named cells get a new version
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c INTEGER) VERSIONS=5;
CREATE INDEX ON t (a, b);
INSERT INTO t (k, a, b) VALUES (1, 1, 1);
UPDATE t SET a = 2;
UPSERT INTO t (k, a) VALUES (1, 3);
SELECT qualifier, count(*) FROM cells('t') GROUP BY 1 ORDER BY 1;
-- expect: a|3 ; b|1

-- case: immutable rows can only be deleted
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER) IMMUTABLE_ROWS=true;
UPSERT INTO t VALUES (1, 1);
UPDATE t SET v = 2;
-- error: 23505
UPSERT INTO t VALUES (2, 1), (2, 2);
-- error: 23505
UPSERT INTO t VALUES (1, 3) ON DUPLICATE KEY IGNORE;
DELETE FROM t;
UPSERT INTO t VALUES (1, 4);
SELECT * FROM t;
-- expect: 1|4

-- case: a row that has expired by a condition is absent to writers
CREATE TABLE t (k INTEGER PRIMARY KEY, u INTEGER UNIQUE, note TEXT, until TIMESTAMPTZ) TTL='until < now()';
-- hbase runs: CREATE TABLE t (k INTEGER PRIMARY KEY, u INTEGER, note TEXT, until TIMESTAMPTZ) TTL='until < now()'; CREATE INDEX ON t (u);
INSERT INTO t VALUES (1, 1, 'old', now() + interval '0.2 s'), (2, 2, 'old', now() + interval '0.2 s'), (3, 3, 'old', now() + interval '0.2 s');
SELECT pg_sleep(0.25);
INSERT INTO t VALUES (1, 2, 'new', NULL);
UPSERT INTO t (k, u) VALUES (3, 30);
INSERT INTO t (k, u) VALUES (2, 2);
-- error: 23505
-- hbase error: 00000
UPDATE t SET until = '2000-01-01' WHERE k = 1;
UPSERT INTO t (k) VALUES (1);
SELECT k, u, note FROM t ORDER BY k;
-- expect: 1|NULL|NULL ; 3|30|NULL
-- hbase expect: 1|NULL|NULL ; 2|2|NULL ; 3|30|NULL
CHECK TABLE t;
-- expect: ok

-- case: unique indexes that are salted, descending or local
CREATE TABLE t (a TEXT, b INTEGER, u INTEGER, v TEXT, w INTEGER, PRIMARY KEY (a DESC, b)) SALT_BUCKETS=4;
UPSERT INTO t SELECT 'k' || n, n, n, 'v' || n, n % 30 FROM generate_series(1, 40) AS g(n);
CREATE UNIQUE INDEX t_u ON t (u DESC) SALT_BUCKETS=8;
CREATE UNIQUE LOCAL INDEX t_v ON t (v);
CREATE UNIQUE INDEX t_w ON t (w) SALT_BUCKETS=8;
-- error: 23505
CREATE INDEX t_flipped ON t (b DESC, a);
INSERT INTO t VALUES ('new', 0, 17, NULL, NULL);
-- error: 23505
INSERT INTO t VALUES ('new', 0, NULL, 'v17', NULL);
-- error: 23505
INSERT INTO t VALUES ('new', 0, 17, NULL, 0) ON CONFLICT (u) DO UPDATE SET w = -1 RETURNING a, b;
-- expect: k17|17
CHECK TABLE t;
-- expect: ok

-- case: keys past the limit are refused
CREATE TABLE t (k TEXT PRIMARY KEY, v TEXT);
CREATE INDEX ON t (v);
UPSERT INTO t VALUES (repeat('k', 9000), 'v');
-- error: 54000
UPSERT INTO t VALUES ('k', repeat('v', 9000));
-- error: 54000

-- case: COPY can upsert, and keeps to the rule for DATE keys
CREATE TABLE t (day DATE PRIMARY KEY, a INTEGER, b INTEGER, other DATE);
UPSERT INTO t VALUES ('2026-01-01', 1, 1, NULL);
COPY t (day, a, other) FROM STDIN (FORMAT csv, UPSERT);
2026-01-01,2,
2026-01-02 00:00:00,3,
2026-01-02,4,2026-05-05 10:15
\.
SELECT * FROM t ORDER BY day;
-- expect: 2026-01-01|2|1|NULL ; 2026-01-02|4|NULL|2026-05-05
COPY t (day) FROM STDIN;
2026-01-03 10:15
\.
-- error: 22007
-- has: TIMESTAMP

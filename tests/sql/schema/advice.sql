-- system.advice names each fault with its cure, and is silent otherwise.

-- case: a healthy table gets no advice
CREATE TABLE t (k BIGINT PRIMARY KEY, v INT) SALT_BUCKETS=4;
CREATE INDEX ON t (v);
UPSERT INTO t SELECT n, n FROM generate_series(1, 20000) AS g(n);
SELECT k FROM t WHERE v = 7;
SELECT count(*) FROM system.advice;
-- expect: 0

-- case: one heavy user under a partial salt calls for a whole one
CREATE TABLE t (u INT, n INT, PRIMARY KEY (u, n)) SALT_BUCKETS=8, SALT_COLUMNS=1;
INSERT INTO t SELECT CASE WHEN n % 10 < 7 THEN 1 ELSE n END, n FROM generate_series(1, 24000) n;
SELECT message FROM system.advice WHERE kind = 'skewed_regions';
-- has: ALTER TABLE public.t ALTER PRIMARY KEY (u, n) SALT_BUCKETS=8

-- case: increasing keys make one region hot and large, until they are salted
CREATE TABLE t (k BIGINT PRIMARY KEY) SPLIT ON (10, 20, 30);
UPSERT INTO t SELECT generate_series(1, 20000);
SELECT kind FROM system.advice ORDER BY 1;
-- expect: skewed_regions ; write_hotspot
SELECT message FROM system.advice WHERE kind = 'write_hotspot';
-- has: ALTER TABLE public.t ALTER PRIMARY KEY (k) SALT_BUCKETS=8
ALTER TABLE public.t ALTER PRIMARY KEY (k) SALT_BUCKETS=8;
SELECT count(*) FROM system.advice;
-- expect: 0

-- case: long keys, overwrites and many families
CREATE TABLE long (k TEXT PRIMARY KEY);
INSERT INTO long VALUES (repeat('x', 150));
CREATE TABLE lossy (k INT PRIMARY KEY, v INT);
UPSERT INTO lossy SELECT n % 100, n FROM generate_series(1, 20000) AS g(n);
CREATE TABLE wide (k INT PRIMARY KEY, a.a INT, b.b INT, c.c INT, d.d INT);
SELECT table_name, kind FROM system.advice ORDER BY 1;
-- expect: long|long_keys ; lossy|frequent_overwrites ; wide|too_many_families
ALTER TABLE public.long ADD key_hash text GENERATED ALWAYS AS (md5(k::text)) STORED;
ALTER TABLE public.long ALTER PRIMARY KEY (key_hash);
SELECT count(*) FROM system.advice WHERE table_name = 'long';
-- expect: 0

-- case: full scans ask for an index, and an idle index is pointed out
CREATE TABLE t (k INT PRIMARY KEY, a INT, b INT);
CREATE INDEX idle ON t (b);
INSERT INTO t SELECT n, n, n FROM generate_series(1, 20000) AS g(n);
EXPLAIN ANALYZE SELECT k FROM t WHERE a = 1;
EXPLAIN ANALYZE SELECT k FROM t WHERE a = 2;
EXPLAIN ANALYZE SELECT k FROM t WHERE a = 3;
EXPLAIN ANALYZE SELECT k FROM t WHERE a = 4;
EXPLAIN ANALYZE SELECT k FROM t WHERE a = 5;
SELECT kind, message FROM system.advice;
-- has: repeated_full_scans
-- has: CREATE INDEX ON public.t (a)
-- has: unused_index
-- has: DROP INDEX public.idle
CREATE INDEX ON public.t (a);
SELECT count(*) FROM system.advice WHERE kind = 'repeated_full_scans';
-- expect: 0

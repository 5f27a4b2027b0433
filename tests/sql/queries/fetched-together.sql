-- Rows that are fetched in batches: through an index, or by a list of keys. Each answer spans
-- several batches, and is compared with that of a scan.

-- case: an index fetches rows from memory, from runs and from the transaction
CREATE TABLE t (k INTEGER PRIMARY KEY, g INTEGER, same TEXT, mixed TEXT);
CREATE INDEX t_g ON t (g);
INSERT INTO t SELECT n, n % 5, md5(n::text), repeat('x', n % 9) || n FROM generate_series(1, 500) n;
FLUSH t;
UPDATE t SET mixed = 'changed' WHERE k % 3 = 0;
DELETE FROM t WHERE k % 7 = 0;
FLUSH t;
UPDATE t SET same = NULL WHERE k % 4 = 0;
BEGIN;
UPDATE t SET g = 2, mixed = 'own' WHERE k % 11 = 0;
SELECT (SELECT /*+ INDEX(t t_g) */ string_agg(concat(k, same, mixed), ',' ORDER BY k) FROM t WHERE g = 2)
     = (SELECT string_agg(concat(k, same, mixed), ',' ORDER BY k) FROM t WHERE g + 0 = 2);
-- expect: t
SELECT /*+ INDEX(t t_g) */ k, mixed FROM t WHERE g = 2 AND k > 400 AND mixed = 'own' ORDER BY k LIMIT 2;
-- expect: 407|own ; 418|own
COMMIT;
SELECT count(*) FROM t WHERE same <> md5(k::text);
-- expect: 0

-- case: strings of one size are read by key as they were written
CREATE TABLE t (k INTEGER PRIMARY KEY, same TEXT, nearly TEXT);
INSERT INTO t SELECT n, md5(n::text), md5(n::text) || CASE n WHEN 1500 THEN '!' ELSE '' END
FROM generate_series(1, 1500) n;
FLUSH t;
SELECT k, same = md5(k::text), length(nearly) FROM t WHERE k IN (1, 1024, 1025, 1499, 1500) ORDER BY k;
-- expect: 1|t|32 ; 1024|t|32 ; 1025|t|32 ; 1499|t|32 ; 1500|t|33

-- case: a list of keys mixes with ranges, in either order and across salt buckets
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER) SALT_BUCKETS=2;
INSERT INTO t SELECT n, -n FROM generate_series(2, 200, 2) n;
FLUSH t;
SELECT count(*), sum(v) FROM t WHERE k = ANY (ARRAY(SELECT generate_series(1, 100)));
-- expect: 50|-2550
SELECT string_agg(v::text, ' ') FROM (
    SELECT v FROM t
    WHERE k IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
                26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 60, 62, 300)
       OR k BETWEEN 50 AND 53
    ORDER BY k DESC) s;
-- expect: -62 -60 -52 -50 -40 -38 -36 -34 -32 -30 -28 -26 -24 -22 -20 -18 -16 -14 -12 -10 -8 -6 -4 -2

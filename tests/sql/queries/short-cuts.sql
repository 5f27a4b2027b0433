-- case: salt buckets merge in order when keys differ only after their first eight bytes, or in length
CREATE TABLE t (k VARCHAR PRIMARY KEY) SALT_BUCKETS=7;
INSERT INTO t SELECT left('a long shared start', g % 20) || g / 20 FROM generate_series(1, 900) g;
SELECT (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k LIMIT 50 OFFSET 400) a)
     = (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k || '' LIMIT 50 OFFSET 400) b);
-- expect: t
SELECT (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k DESC LIMIT 50 OFFSET 40) a)
     = (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k || '' DESC LIMIT 50 OFFSET 40) b);
-- expect: t

-- case: a cast of the values of cells gives what their text would, whatever type they have
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, big BIGINT, d NUMERIC(6,2), s VARCHAR) VERSIONS=3;
UPSERT INTO t SELECT g, g, 3000000000, 1.25, '7' FROM generate_series(1, 3000) g;
UPSERT INTO t (k, a, extra INTEGER) SELECT g, nullif(g, 2), 5 FROM generate_series(1, 4) g;
SELECT count(value::int), sum(value::int), max(value::int) FILTER (WHERE value::int < 9) FROM cells('t') WHERE qualifier = 'a';
-- expect: 3003|4501508|8
SELECT sum(value::int) FROM cells('t') WHERE qualifier IN ('a', 's', 'extra');
-- expect: 4522528
SELECT sum(value::bigint) FROM cells('t') WHERE qualifier IN ('a', 'big');
-- expect: 9000004501508
SELECT sum(value::int), sum(value::bigint), max(value) FROM cells('t') WHERE qualifier = 'a';
-- expect: 4501508|4501508|999
SELECT sum(value::int) FROM cells('t') WHERE qualifier = 'a' AND value LIKE '299_';
-- expect: 29945
SELECT k, value::int + 1 FROM cells('t') WHERE qualifier = 'a' AND value::int > 2998 ORDER BY 2 DESC;
-- expect: 3000|3001 ; 2999|3000
SELECT value::numeric, count(*) FROM cells('t') WHERE qualifier IN ('d', 's') GROUP BY 1 ORDER BY 1;
-- expect: 1.25|3000 ; 7|3000
SELECT sum(value::numeric(6,2)) FROM cells('t') WHERE qualifier = 'd';
-- expect: 3750.00
SELECT sum(value::numeric(6,1)) FROM cells('t') WHERE qualifier = 'd';
-- expect: 3900.0
SELECT sum(value::int) FROM cells('t') WHERE qualifier = 'big';
-- error: 22003
SELECT sum(value::int) FROM cells('t') WHERE qualifier = 'd';
-- error: 22P02

-- case: a filter on the names of cells drops whole columns, and no others
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b VARCHAR, "7" INTEGER) VERSIONS=3;
UPSERT INTO t SELECT g, g, 'x', 1 FROM generate_series(1, 10) g;
UPSERT INTO t (k, a, extra INTEGER) SELECT g, 100, 5 FROM generate_series(1, 4) g;
SELECT count(*), sum(CAST(value AS INTEGER)) FROM cells('t') WHERE qualifier = 'a';
-- expect: 14|455
SELECT count(*) FROM cells('t') WHERE qualifier = 'extra';
-- expect: 4
SELECT count(*) FROM cells('t') WHERE qualifier = 'b' OR value = '100';
-- expect: 14
SELECT count(*) FROM cells('t') WHERE qualifier < 'a' AND CAST(qualifier AS INTEGER) = 7;
-- expect: 10
SELECT count(*) FROM cells('t') WHERE CAST(qualifier AS INTEGER) = 7;
-- error: 22P02
SELECT string_agg((SELECT count(*) FROM (SELECT 1 FROM cells('t') WHERE qualifier = q LIMIT 99) c)::text,
                  ' ' ORDER BY q) FROM unnest(ARRAY['a', 'b', 'c']) q;
-- expect: 14 10 0

-- case: cells are the same by a scan as by a search for each key
CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b VARCHAR) VERSIONS=3;
UPSERT INTO t SELECT g, g, 'x' FROM generate_series(1, 6) g;
FLUSH;
UPSERT INTO t (k, a) VALUES (2, 20), (3, 30);
DELETE FROM t WHERE k IN (3, 4);
BEGIN;
UPSERT INTO t (k, b) VALUES (2, 'y'), (4, 'z');
CREATE TABLE scanned AS SELECT k, qualifier, value FROM cells('t');
CREATE TABLE found AS SELECT k, qualifier, value FROM cells('t') WHERE k IN (1, 2, 3, 4, 5, 6);
COMMIT;
SELECT count(*) FROM ((TABLE scanned EXCEPT ALL TABLE found) UNION ALL
                      (TABLE found EXCEPT ALL TABLE scanned)) d;
-- expect: 0
SELECT count(*) FROM scanned WHERE k = 2;
-- expect: 4

-- case: rows in memory are scanned whether they lie after, among or over those of files
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER);
INSERT INTO t SELECT g * 2, 1 FROM generate_series(1, 300) g;
FLUSH;
INSERT INTO t SELECT g, 10 FROM generate_series(601, 900) g;
UPDATE t SET v = 100 WHERE k <= 100;
DELETE FROM t WHERE k BETWEEN 101 AND 140 OR k > 880;
INSERT INTO t SELECT g * 10 + 1, 1000 FROM generate_series(20, 39) g;
SELECT count(*), sum(v) FROM t;
-- expect: 580|28030

-- case: jsonb_build_object gives what its json gives as jsonb
SELECT jsonb_build_object('bb', 1, 'a', E'x"\n\u0001é', 'c', NULL, 'bb', -1.50, '', true, 'é',
                          DATE '2020-01-02', E'\t', 'NaN'::numeric)::text
     = json_build_object('bb', 1, 'a', E'x"\n\u0001é', 'c', NULL, 'bb', -1.50, '', true, 'é',
                         DATE '2020-01-02', E'\t', 'NaN'::numeric)::jsonb::text;
-- expect: t
SELECT jsonb_build_object('name', 'x', 'n', g, 'n', g + 1), jsonb_build_object()
FROM generate_series(1, 1) g;
-- expect: {"n": 2, "name": "x"}|{}

-- case: functions that run for each row pad the shorter, and count from 1 each time
SELECT string_agg(concat(g, ':', a, ':', b, ':', n), ' ' ORDER BY g, n)
FROM generate_series(0, 2) g,
     ROWS FROM (unnest(ARRAY[g, NULL]), generate_series(1, g + 1)) WITH ORDINALITY AS u (a, b, n);
-- expect: 0:0:1:1 0:::2 1:1:1:1 1::2:2 2:2:1:1 2::2:2 2::3:3
SELECT count(*), sum(n) FROM generate_series(1, 3) g, generate_series(1, g * 1000) n;
-- expect: 6000|7003000

-- case: long partitions and groups of peers end where they should
SELECT sum(r), sum(c) FROM (SELECT rank() OVER (PARTITION BY g / 1501 ORDER BY g / 37) AS r,
                                   count(*) OVER (PARTITION BY g / 1501) AS c
                            FROM generate_series(1, 4000) g) s;
-- expect: 2681095|5501002

-- case: salt buckets merge in order when keys differ only after their first eight bytes, or in length
CREATE TABLE t (k VARCHAR PRIMARY KEY) SALT_BUCKETS=7;
INSERT INTO t SELECT left('a long shared start', g % 20) || g / 20 FROM generate_series(1, 900) g;
SELECT (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k LIMIT 50 OFFSET 400) a)
     = (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k || '' LIMIT 50 OFFSET 400) b);
-- expect: t
SELECT (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k DESC LIMIT 50 OFFSET 40) a)
     = (SELECT array_agg(k) FROM (SELECT k FROM t ORDER BY k || '' DESC LIMIT 50 OFFSET 40) b);
-- expect: t

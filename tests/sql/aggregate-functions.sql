-- The aggregate functions. The rows are PostgreSQL's answers.

-- case: no rows give NULL, except for count
CREATE TABLE t (k INTEGER PRIMARY KEY, i INTEGER, n NUMERIC, f DOUBLE PRECISION, s TEXT);
SELECT count(*), count(i), sum(i), sum(n), avg(f), min(s), string_agg(s, ','), array_agg(i), json_agg(i), bool_and(i > 0), stddev(n), corr(f, f), regr_count(f, f) FROM t;
-- expect: 0|0|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|0
SELECT i, count(*) FROM t GROUP BY i;
-- expect: (no rows)
SELECT i, count(*) FROM t GROUP BY GROUPING SETS ((i), (), ());
-- expect: NULL|0 ; NULL|0
INSERT INTO t (k) VALUES (1), (2);
SELECT count(*), count(i), count(DISTINCT i), sum(i), max(n), string_agg(s, ','), array_agg(i), json_agg(s), mode() WITHIN GROUP (ORDER BY i) FROM t;
-- expect: 2|0|0|NULL|NULL|NULL|{NULL,NULL}|[null, null]|NULL

-- case: sums widen, and averages have PostgreSQL's scale
SELECT sum(v), avg(v) FROM (VALUES (2147483647), (2147483647), (-1)) AS t(v);
-- expect: 4294967293|1431655764.33333333
SELECT sum(v), avg(v) FROM (VALUES (9223372036854775807), (9223372036854775807), (-9223372036854775808)) AS t(v);
-- expect: 9223372036854775806|3074457345618258602
SELECT sum(v) FROM (VALUES (1), (-1)) AS t(v);
-- expect: 0
SELECT sum(v), avg(v), min(v), max(v) FROM (VALUES (1.5), (2.250), (-3), (1e20)) AS t(v);
-- expect: 100000000000000000000.750|25000000000000000000.188|-3|100000000000000000000
SELECT sum(v), avg(v) FROM (VALUES (0.1::real), (0.2), (0.7)) AS t(v);
-- expect: 1|0.3333333308498065
SELECT sum(v), avg(v), max(v) FROM (VALUES (interval '1 month'), ('3 days'), ('1 hour')) AS t(v);
-- expect: 1 mon 3 days 01:00:00|11 days 00:20:00|1 mon

-- case: NaN, infinities and minus zero
SELECT sum(v), avg(v), min(v), max(v), var_pop(v) FROM (VALUES (1::numeric), ('NaN'), (2)) AS t(v);
-- expect: NaN|NaN|1|NaN|NaN
SELECT sum(v), avg(v), min(v), max(v), stddev(v) FROM (VALUES (1::numeric), ('Infinity')) AS t(v);
-- expect: Infinity|Infinity|1|Infinity|NaN
SELECT sum(v) FROM (VALUES ('-Infinity'::numeric), ('Infinity')) AS t(v);
-- expect: NaN
SELECT sum(v), min(v), max(v), var_pop(v) FROM (VALUES ('NaN'::float8), (1), ('-Infinity')) AS t(v);
-- expect: NaN|-Infinity|NaN|NaN
SELECT sum(v), avg(v) FROM (VALUES ('-0'::float8)) AS t(v);
-- expect: -0|0
SELECT sum(v) FROM (VALUES (1e308::float8), (1e308)) AS t(v);
-- error: 22003
SELECT count(DISTINCT v) FROM (VALUES (0::float8), ('-0'), ('NaN'), ('NaN')) AS t(v);
-- expect: 2

-- case: equal values with different spellings are one group
SELECT v, count(*) FROM (VALUES (1.0), (1.00), (2), (NULL), (NULL)) AS t(v) GROUP BY v ORDER BY v;
-- expect: 1.0|2 ; 2|1 ; NULL|2
SELECT v, count(*) FROM (VALUES (interval '1 day'), ('24 hours')) AS t(v) GROUP BY v;
-- expect: 1 day|2
SELECT count(DISTINCT v), min(v), max(v) FROM (VALUES (1.0), (1.00)) AS t(v);
-- expect: 1|1.00|1.00
SELECT v, count(*) FROM (VALUES (-9223372036854775808), (9223372036854775807), (NULL), (9223372036854775807)) AS t(v) GROUP BY v ORDER BY v;
-- expect: -9223372036854775808|1 ; 9223372036854775807|2 ; NULL|1

-- case: FILTER guards its arguments, and DISTINCT and ORDER BY apply to one call each
CREATE TABLE t (k INTEGER PRIMARY KEY, g TEXT, v INTEGER);
INSERT INTO t VALUES (1, 'a', 0), (2, 'a', 5), (3, 'a', 5), (4, 'b', 2), (5, 'b', NULL), (6, NULL, 0);
SELECT g, sum(10 / v) FILTER (WHERE v <> 0), sum(DISTINCT v), count(DISTINCT v) FILTER (WHERE k > 3) FROM t GROUP BY g ORDER BY g;
-- expect: a|4|5|0 ; b|5|2|1 ; NULL|NULL|0|1
SELECT array_agg(k ORDER BY v DESC NULLS LAST, k), array_agg(DISTINCT v), string_agg(DISTINCT g, '-' ORDER BY g DESC) FROM t;
-- expect: {2,3,4,1,6,5}|{0,2,5,NULL}|b-a
SELECT string_agg(g, nullif(k, 3)::text ORDER BY k), string_agg(g::bytea, '\x00' ORDER BY k) FROM t;
-- expect: a2aa4b5b|\x610061006100620062
SELECT g, v, grouping(g, v), sum(k) FROM t GROUP BY ROLLUP (g, v) ORDER BY 3, 1, 2;
-- expect: a|0|0|1 ; a|5|0|5 ; b|2|0|4 ; b|NULL|0|5 ; NULL|0|0|6 ; a|NULL|1|6 ; b|NULL|1|9 ; NULL|NULL|1|6 ; NULL|NULL|3|21
SELECT bit_and(k), bit_or(k), bit_xor(k), bool_and(v > 0), bool_or(v > 4), every(k > 0), any_value(g) FILTER (WHERE k = 4) FROM t;
-- expect: 0|7|7|f|t|t|b

-- case: JSON aggregates
CREATE TABLE t (k INTEGER PRIMARY KEY, s TEXT, v NUMERIC);
INSERT INTO t VALUES (1, 'b"', 1.50), (2, 'a', NULL), (3, 'a', 3);
SELECT json_agg(s ORDER BY k), jsonb_agg(v ORDER BY k), json_object_agg(s, v ORDER BY k), jsonb_object_agg(s, v ORDER BY k) FROM t;
-- expect: ["b\"", "a", "a"]|[1.50, null, 3]|{ "b\"" : 1.50, "a" : null, "a" : 3 }|{"a": 3, "b\"": 1.50}
SELECT json_object_agg(v, s) FROM t;
-- error: 22004
SELECT jsonb_object_agg(v, s) FROM t;
-- error: 22023

-- case: statistics
CREATE TABLE t (k INTEGER PRIMARY KEY, n NUMERIC, y DOUBLE PRECISION, x DOUBLE PRECISION);
INSERT INTO t VALUES (1, 1.5, 2, 1), (2, 2.25, 4.5, 2), (4, -7, 7, 4), (9, NULL, NULL, 8);
SELECT var_pop(k), var_samp(k), stddev_pop(k), stddev(n), variance(n), stddev(x), var_pop(y) FROM t;
-- expect: 9.5000000000000000|12.6666666666666667|3.0822070014844882|5.1376875472661174|26.3958333333333333|3.095695936834452|4.166666666666667
SELECT corr(y, x), covar_pop(y, x), covar_samp(y, x), regr_slope(y, x), regr_intercept(y, x), regr_r2(y, x) FROM t;
-- expect: 0.9819805060619657|2.5|3.75|1.6071428571428574|0.7499999999999994|0.9642857142857144
SELECT regr_count(y, x), regr_avgx(y, x), regr_avgy(y, x), regr_sxx(y, x), regr_sxy(y, x), regr_syy(y, x) FROM t;
-- expect: 3|2.3333333333333335|4.5|4.666666666666666|7.5|12.5
SELECT var_samp(k), var_pop(k), stddev(x), corr(y, x), regr_slope(y, x) FROM t WHERE k = 1;
-- expect: NULL|0|NULL|NULL|NULL
SELECT stddev(k + 9000000000000000000) FROM t;
-- expect: 3.5590260840104371

-- case: percentiles and mode
CREATE TABLE t (k INTEGER PRIMARY KEY, v DOUBLE PRECISION, s TEXT);
INSERT INTO t VALUES (1, 10, 'x'), (2, -2.5, 'y'), (3, 10, 'y'), (4, 4, 'x'), (5, NULL, NULL);
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY v), percentile_cont(0.1) WITHIN GROUP (ORDER BY v DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY k) FROM t;
-- expect: 7|10|3
SELECT percentile_cont('{1, NULL, 0.2, 0}'::float8[]) WITHIN GROUP (ORDER BY v), percentile_disc('{0, 0.51}'::float8[]) WITHIN GROUP (ORDER BY s) FROM t;
-- expect: {10,NULL,1.4000000000000004,-2.5}|{x,y}
SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY k * interval '1 hour'), percentile_disc(NULL::float8) WITHIN GROUP (ORDER BY k) FROM t;
-- expect: 02:12:00|NULL
SELECT mode() WITHIN GROUP (ORDER BY s), mode() WITHIN GROUP (ORDER BY s DESC), mode() WITHIN GROUP (ORDER BY v) FROM t;
-- expect: x|y|10
SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY v) FROM t;
-- error: 22003

-- case: approx_count_distinct, which PostgreSQL lacks, is exact for few values and close for many
SELECT approx_count_distinct(n % 500), approx_count_distinct(nullif(n, n)) FROM generate_series(1, 3000) AS g(n);
-- expect: 500|0
SELECT abs(approx_count_distinct(n) - 80000) < 2400, abs(approx_count_distinct('v' || n / 8) - 10000) < 300 FROM generate_series(1, 80000) AS g(n);
-- expect: t|t

-- Numbers and the choice of their types. The answers are PostgreSQL's.

-- case: integers overflow at their own width
SELECT 32767::smallint + 1, 7 / 2, -7 / 2, -7 % 2, 2147483647 + 1::bigint;
-- expect: 32768|3|-3|-1|2147483648
SELECT 32767::smallint + 1::smallint;
-- error: 22003
SELECT (-2147483648) / -1;
-- error: 22003
SELECT 5 % 0;
-- error: 22012
SELECT 0x1F, 0b101, 1_000, '0o17'::int, pg_typeof(2147483648), pg_typeof(-2147483648), pg_typeof(1e0);
-- expect: 31|5|1000|15|bigint|integer|numeric

-- case: decimals keep PostgreSQL's scales
SELECT 1.10 + 2.205, 1.10 * 2.205, 1 / 3.0, 100000 / 7.00, 1e-5 / 3, 10.5 % 0.4;
-- expect: 3.305|2.42550|0.33333333333333333333|14285.714285714286|0.000003333333333333333333|0.1
SELECT round(1234.5678, -2), round(2.5), round(2.5::float8), trunc(-1.99, 1), ceil(-0.5), 12.345::numeric(4,2);
-- expect: 1200|3|2|-1.9|0|12.35
SELECT sqrt(2.0), exp(1.0), ln(10.0), log(2, 1024), 2 ^ 0.5, power(1.5, 10), 0.5 ^ 17;
-- expect: 1.414213562373095|2.7182818284590452|2.3025850929940457|10.0000000000000000|1.4142135623730950|57.665039062500000|0.000007629394531250000
SELECT 99.995::numeric(4,2);
-- error: 22003
SELECT 'NaN'::numeric > 'Infinity', 'Infinity'::numeric - 'Infinity', 1 / '-Infinity'::numeric;
-- expect: t|NaN|0

-- case: floats print their shortest digits
SELECT 0.1::float8 + 0.2, 1e15::float8, 1e14::float8, 1e23::float8, 0.1::real, 1e6::real, 5e-324::float8, -0.0::float8;
-- expect: 0.30000000000000004|1e+15|100000000000000|9.999999999999999e+22|0.1|1e+06|5e-324|-0
SELECT 0.1::real = 0.1, 0.1::real IN (0.1, 0.2), pg_typeof(1::real * 2), pg_typeof(1::real * 2::real);
-- expect: f|t|double precision|real
SELECT 1e308::float8 * 10;
-- error: 22003

-- case: only selected rows are computed
CREATE TABLE t (k int PRIMARY KEY, d int, s text, p numeric(18,2));
INSERT INTO t SELECT n, n % 3, CASE WHEN n % 3 = 0 THEN 'x' ELSE (n % 5)::text END, n * 1000000000000.25 FROM generate_series(1, 3000) n;
SELECT sum(CASE WHEN d <> 0 THEN k / d END), sum(CASE WHEN d > 0 THEN s::int END), sum(coalesce(k, 1 / 0 * d)) FROM t WHERE false;
-- error: 22012
SELECT sum(CASE WHEN d <> 0 THEN k / d END), sum(CASE WHEN d > 0 THEN s::int END) FROM t;
-- expect: 2249500|4000
SELECT sum(s::int) FROM t;
-- error: 22P02
SELECT max(p * p), sum(p + 0.001), count(*) FILTER (WHERE p > 1500000000000374.999), count(*) FILTER (WHERE k < 2.5) FROM t;
-- expect: 9000000000004500000000000562500.0000|4501500000001125378.000|1501|2
SELECT count(*) FROM t WHERE k NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 3000000) AND (d = 1 OR s LIKE '_' AND k / 7 % 2 = 0);
-- expect: 1995
SELECT count(*) FILTER (WHERE k % 100 = 0 OR k % 100 = 1 OR k % 100 = 2 OR k % 100 = 3 OR k % 100 = 4 OR k % 100 = 5 OR k % 100 = 6 OR k % 100 = 7 OR k % 100 = 8 OR d = 2 OR 50 = k % 100), count(*) FILTER (WHERE s <> '2' AND s <> '3' AND s <> '4' AND s <> '5' AND s <> '6' AND s <> '7' AND s <> '8' AND s <> '9' AND s <> '10' AND s <> '11'), count(*) FILTER (WHERE nullif(k, 20) <> 2 AND nullif(k, 20) <> 3 AND nullif(k, 20) <> 4 AND nullif(k, 20) <> 5 AND nullif(k, 20) <> 6 AND nullif(k, 20) <> 7 AND nullif(k, 20) <> 8 AND nullif(k, 20) <> 9 AND nullif(k, 20) <> 10 AND nullif(k, 20) <> 11) FROM t;
-- expect: 1200|1800|2989

-- case: overloads are chosen as in PostgreSQL
SELECT 1 + '2', '1' || 2, length('é'), coalesce(NULL, 1, 2.5), greatest(1, 2.5::real), nullif(1, 1);
-- expect: 3|12|1|1|2.5|NULL
SELECT '1' + '2';
-- error: 42725
SELECT 1 + 'a';
-- error: 22P02
SELECT 1 + true;
-- error: 42883
SELECT round(1.5::float8, 1);
-- error: 42883
SELECT CASE WHEN true THEN 1 ELSE 'a'::text END;
-- error: 42804
SELECT true::date;
-- error: 42846

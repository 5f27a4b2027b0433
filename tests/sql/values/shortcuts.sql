-- Functions that have a quicker way for batches or common arguments. The answers are PostgreSQL's.

-- case: roots, logarithms and powers of many decimals
SELECT sum(ln(x)), sum(log(x)), sum(log(2, x)), sum(sqrt(x)), sum(exp(x / 700)), sum(power(x, 0.37)), sum(power(x, -1.5))
FROM (SELECT (i * 1.37)::numeric(10, 2) AS x FROM generate_series(1, 3000) i) s;
-- expect: 21968.4570725656483441|9540.7796825437265837|31693.7840745725353917|128250.375605265295793|180927.87578368091562973835|47601.2818456967194671|1.606356753822586087480
SELECT ln(1.000000000001), exp(-20.5), exp(40.0), power(1.0000001, 123456.7), log(0.5, 1e-20), sqrt(1e31);
-- expect: 0.0000000000009999999999995000|0.000000001250152866386743|235385266837019985.4|1.0124221917413060|66.43856189774724695741|3162277660168379.3

-- case: remainders of decimals, common divisors and truth values
SELECT sum(x % 7), sum(-x % 0.125), sum(1000 % x), sum(gcd(i, 360)), sum(gcd(-i, 12)), sum((nullif(i, 3) < 9)::int)
FROM (SELECT i, (i * 1.37)::numeric(10, 2) AS x FROM generate_series(1, 3000) i) s;
-- expect: 10485.00|-180.000|2400756.52|31386|10000|7
SELECT sum(5.0 % (i - 2000)) FROM generate_series(1, 3000) i;
-- error: 22012

-- case: casts of doubles to declared decimals round twice, as PostgreSQL's do
SELECT sum(d::numeric(12, 2)), sum((-d)::numeric(9, 1)), sum((d * 1e9)::numeric(20, 3)), sum((i * 16777217::bigint)::real::float8), sum(lcm(i, 12))
FROM (SELECT i, i * 0.005::float8 - 1e-16 * i AS d FROM generate_series(1, 3000) i) s;
-- expect: 22500.00|-22500.0|22507500000000.000|75522644515500|28876500
SELECT max((i * 0.0333333::float8)::numeric(3, 1)) FROM generate_series(1, 3000) i;
-- error: 22003
SELECT lcm(2147483647, 2147483646);
-- error: 22003

-- case: jsonb values are told apart by their whole content
SELECT count(DISTINCT j::jsonb) FROM unnest(ARRAY['[[1], 2]', '[[1, 2]]', '[[], [1]]', '[[1.0], 2e0]', '{"a": {}, "b": "\n"}', '{"a": [], "b": "\u000a"}', '{"b": "\u000a", "a": {}}']) j;
-- expect: 5

-- case: lists of columns keep the logic of NULL
SELECT t, count(*)
FROM (SELECT (2 IN (a, b, 7), a NOT IN (b, c), 1 = ANY (ARRAY[a, b]), a < ALL (ARRAY[b, c]))::text AS t FROM (SELECT nullif(i % 3, 0) AS a, nullif(i % 4, 3) AS b, i % 5 AS c FROM generate_series(1, 3000) i) s) s GROUP BY t ORDER BY count(*) DESC, t COLLATE "C" LIMIT 5;
-- expect: (,,,)|500 ; (,,t,)|400 ; (t,,,)|350 ; (f,f,t,f)|300 ; (t,f,f,f)|300

-- case: percentiles of decimals and text
SELECT percentile_disc(ARRAY[0, 0.3, 0.5, 1]) WITHIN GROUP (ORDER BY x::numeric(10, 2)),
    percentile_disc(ARRAY[0.9, 0.1]) WITHIN GROUP (ORDER BY x),
    percentile_disc(ARRAY[0.7, 0.2]) WITHIN GROUP (ORDER BY to_hex(i * 7919 % 1000)),
    percentile_cont(0.4) WITHIN GROUP (ORDER BY i * 7 % 100 * interval '1 hour')
FROM (SELECT i, CASE i WHEN 5 THEN 'NaN' WHEN 6 THEN NULL ELSE (i * 7919 % 1000 - 400) * 0.125 END AS x FROM generate_series(1, 3000) i) s;
-- expect: {-50.00,-12.63,12.38,NaN}|{62.500,-37.625}|{38e,1b9}|39:36:00

-- case: a function's rows join each row of a batch
SELECT count(*), sum(i * x), sum(n), count(x) FROM generate_series(1, 3000) i, unnest(CASE WHEN i % 7 > 0 THEN ARRAY[i, nullif(i % 3, 0), 5] END) WITH ORDINALITY u(x, n);
-- expect: 7716|7742580860|15432|6858
SELECT count(*), sum(i * x), sum(n) FROM generate_series(1, 40) i, generate_series(i, i % 5 * 900) WITH ORDINALITY u(x, n) WHERE x % 3 > 0 AND x <> 2 * i AND i <> 7;
-- expect: 46368|1342253790|62796020
SELECT count(*), max(w), sum(length(w) * i) FROM generate_series(1, 3000) i, string_to_table(repeat(i || ' ', i % 4) || repeat('z', i), ' ') w WHERE w NOT LIKE 'z%';
-- expect: 4500|999|26247889
SELECT key, sum(value::int + i) FROM generate_series(1, 3000) i, jsonb_each(jsonb_build_object('k' || i % 2, i, 'a', 1)) GROUP BY key ORDER BY key;
-- expect: a|4504500 ; k0|4503000 ; k1|4500000
SELECT (SELECT sum(x) FROM generate_series(1, n) i, generate_series(i, n) x) FROM generate_series(0, 3) n ORDER BY n;
-- expect: NULL ; 1 ; 5 ; 14

-- case: searches in arrays
SELECT array_position(a, 2), array_position(a, NULL), array_position(a, 2, 3), array_position(a, 2, 9), array_positions(a, 2), array_remove(a, 2), array_replace(a, NULL, 0), to_json(a)
FROM (SELECT ARRAY[0, 2, NULL, 2, 2, 5] AS a) s;
-- expect: 2|3|4|NULL|{2,4,5}|{0,NULL,5}|{0,2,0,2,2,5}|[0,2,null,2,2,5]

-- case: capitals, and intervals times whole numbers
SELECT initcap('a1b cD-é_eF'), initcap('a1b cD-e_eF'), interval '1 mon 2 days 3 s' * -3, interval '2 mons 4 days 0.000003 s' * 0.5;
-- expect: A1b Cd-É_Ef|A1b Cd-E_Ef|-3 mons -6 days -00:00:09|1 mon 2 days 00:00:00.000002

-- case: jsonb respells only some numbers
SELECT '[-0, -0.0, -0.5, -12, 1e2, 1.50, true, "a\u0062", {"bb": 1, "a": 2, "bb": 3}, {"a": 1, "a": 2}]'::jsonb;
-- expect: [0, 0.0, -0.5, -12, 100, 1.50, true, "ab", {"a": 2, "bb": 3}, {"a": 2}]

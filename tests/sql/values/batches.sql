-- Aggregates and functions that take many rows at once. The answers are PostgreSQL's.

-- case: percentiles in descending order
SELECT percentile_disc(0.3) WITHIN GROUP (ORDER BY n DESC), percentile_cont(0.37) WITHIN GROUP (ORDER BY n / 7.0::float8 DESC), percentile_disc(ARRAY[0, 0.5, NULL, 1]) WITHIN GROUP (ORDER BY (n * 0.37)::numeric(9, 2) DESC), percentile_disc(0.1) WITHIN GROUP (ORDER BY 'a' || n DESC), percentile_cont(0.77) WITHIN GROUP (ORDER BY n * interval '1 s' DESC), percentile_disc(0.9) WITHIN GROUP (ORDER BY (n * 0.37)::numeric(9, 2))
FROM (SELECT nullif(i * 7919 % 5003, 9) AS n FROM generate_series(1, 6000) i) s;
-- expect: 3504|450.3914285714286|{1850.74,925.74,NULL,0.00}|a547|00:19:11.54|1666.48
SELECT i % 2, percentile_disc(0.5) WITHIN GROUP (ORDER BY i DESC), percentile_cont(0.25) WITHIN GROUP (ORDER BY i DESC) FROM generate_series(1, 8) i GROUP BY 1 ORDER BY 1;
-- expect: 0|6|6.5 ; 1|5|5.5

-- case: DISTINCT beside constants and repeated arguments
SELECT i % 2, string_agg(DISTINCT t, ','), string_agg(DISTINCT t, '-' ORDER BY t DESC), string_agg(DISTINCT t, NULL), string_agg(DISTINCT 'x', t), string_agg(DISTINCT t, (i % 3)::text), array_agg(DISTINCT i % 5 ORDER BY i % 5 DESC), count(DISTINCT 1), sum(DISTINCT 2.5), count(DISTINCT NULL::int)
FROM (SELECT i, nullif(i % 7, 3)::text AS t FROM generate_series(1, 3000) i) s GROUP BY ROLLUP (i % 2) ORDER BY 1;
-- expect: 0|0,1,2,4,5,6|6-5-4-2-1-0|012456|x1x2x4x5x6xx|01020011121021222041424051525061626|{4,3,2,1,0}|1|2.5|0 ; 1|0,1,2,4,5,6|6-5-4-2-1-0|012456|x1x2x4x5x6xx|01020011121021222041424051525061626|{4,3,2,1,0}|1|2.5|0 ; NULL|0,1,2,4,5,6|6-5-4-2-1-0|012456|x1x2x4x5x6xx|01020011121021222041424051525061626|{4,3,2,1,0}|1|2.5|0
SELECT count(DISTINCT 1), string_agg(DISTINCT 'a', ',') FILTER (WHERE i > 5) FROM generate_series(1, 3) i;
-- expect: 1|NULL

-- case: the greatest and least of many decimals
SELECT md5(string_agg(concat_ws(' ', greatest(x, 5.50), least(x, -y), greatest(x, 3), least(3, x), greatest(y, x * 1.0), least(x, nullif(y, 1)), greatest(x, y, 0)), ',' ORDER BY i))
FROM (SELECT i, ((i - 1500) * 0.25)::numeric(9, 2) AS x, (i % 9)::numeric(9, 2) AS y FROM generate_series(1, 3000) i) s;
-- expect: a6e2af707312ac550c826cedb9d571eb

-- case: doubles as decimals, rounded from many scales
SELECT md5(string_agg(concat_ws(' ', x::numeric, round(x::numeric, 1), round(x::numeric), trunc(x::numeric, 2), ceil(x::numeric), floor(x::numeric), round(x::numeric, 9), round(x::numeric, -1)), ',' ORDER BY i, x))
FROM (SELECT i, nullif(i - 1500, 7) * f AS x FROM unnest(ARRAY[0.05, 0.125, 1 / 3.0, 1e-8, 99999.9999999, 1e13]::float8[]) f, generate_series(1, 3000) i) s;
-- expect: 6185810c3517da5687c8d3682e82332c
SELECT max(round(x::numeric, 1)), min(x::numeric)
FROM (SELECT CASE i WHEN 70 THEN 'NaN' WHEN 90 THEN '-Infinity' ELSE i / 8.0::float8 END AS x FROM generate_series(1, 3000) i) s;
-- expect: NaN|-Infinity

-- case: a sum of reals rounds at each step
SELECT sum((i * 7919)::real), sum((i / 7.0)::real), sum((i - i)::real) FROM generate_series(1, 3000) i;
-- expect: 3.564736e+10|643071.44|0
SELECT sum((i * 1e34)::real) FROM generate_series(1, 3000) i;
-- error: 22003

-- case: fields of many intervals
SELECT sum(extract(day FROM d)), sum(extract(epoch FROM d)), sum(extract(hour FROM d)), sum(date_part('minute', d)), sum(extract(second FROM d)), sum(extract(year FROM m)), sum(extract(month FROM m)), sum(extract(quarter FROM m)), sum(extract(epoch FROM m)), sum(extract(milliseconds FROM m)), max(m), min(d)
FROM (SELECT timestamp '2020-01-01' + nullif(i, 4) * interval '7919.25 s' - timestamp '2020-03-01' AS d, make_interval(i % 3, i, -i % 5, nullif(i, 9), i, -i, i % 70) AS m FROM generate_series(-1000, 2000) i) s;
-- expect: -42314|-3669197052.000000|-3535|-8862|-9732.000000|125584|5495|2498|4111119692551.000000|26011000.000|168 years 8 mons 2000 days 1966:40:40|-151 days -15:47:30
SELECT sum(extract(epoch FROM make_interval(years => i * 1000))), max(make_interval(days => i, secs => 2)), max(make_interval(secs => i / 8.0)), max(make_interval(hours => i * 700000)) FROM generate_series(1, 3000) i;
-- expect: 142056536400000000.000000|3000 days 00:00:02|00:06:15|2100000000:00:00
SELECT max(make_interval(years => i * 100000)) FROM generate_series(1, 3000) i;
-- error: 22008
SELECT sum(extract(dow FROM make_interval(days => i))) FROM generate_series(1, 3000) i;
-- error: 0A000

-- case: many timestamps in pictures without a time
SELECT md5(string_agg(concat_ws('|', to_char(t, 'Month'), to_char(t, 'Dy'), to_char(t, 'YYYY-MM BC'), to_char(t, 'Q Day'), to_char(t, 'IYYY-IW DDD J'), to_char(t, 'CC'), to_char(t, '"a"'), to_char(t, ''), to_char(t, 'Mon HH24'), to_char(t::timestamptz, 'FMDDth RM')), ',' ORDER BY i))
FROM (SELECT i, CASE WHEN i = 5000 THEN 'infinity' WHEN i <> 3 THEN timestamp '2020-01-01' + CASE WHEN i < 2500 THEN i * interval '5 hours' ELSE (i * 7919 % 900001 - 800000) * interval '1 day' END END AS t FROM generate_series(1, 6000) i) s;
-- expect: a01213885349e8ed79aaaf9dc907118b

-- case: many UUIDs are distinct and well formed
SELECT count(DISTINCT u), count(*) FILTER (WHERE u::text ~ '^.{14}4.{4}[89ab]'), count(DISTINCT substr(u::text, 35))
FROM (SELECT gen_random_uuid() AS u FROM generate_series(1, 40000) OFFSET 0) s;
-- expect: 40000|40000|256

-- case: the elements of short and long arrays
SELECT count(*), count(x), sum(x * o), sum(i * o), count(DISTINCT i)
FROM (SELECT i, CASE WHEN i % 1000 = 0 THEN (SELECT array_agg(j) FROM generate_series(1, 5000) j) WHEN i % 7 = 0 THEN '{}' WHEN i % 11 <> 0 THEN ARRAY[i, nullif(i % 3, 0), 5] END AS a FROM generate_series(1, 3000) i) s, unnest(a) WITH ORDINALITY u(x, o);
-- expect: 22005|21226|125041043700|75036009042|2338
SELECT md5(string_agg(t || x || f, ',' ORDER BY i, t, x, f)) FROM generate_series(1, 3000) i, unnest(ARRAY['a' || i, NULL, 'b']) t, unnest(ARRAY[i * 0.5, 1]) x, unnest(ARRAY[i::float8]) f;
-- expect: a2656e762505a35f44f9332f5e5fd52e
SELECT array_position(a, 2), array_position(a, NULL), array_position(a, 2, 3), array_position(a, 2, 9), array_position(a, 7), array_positions(a, 2), array_remove(a, 2)
FROM (SELECT ARRAY[0, 2, 2, 5] AS a) s;
-- expect: 2|NULL|3|NULL|NULL|{2,3}|{0,5}

-- case: groups of jsonb ignore only trailing zeros
SELECT count(DISTINCT j::jsonb) FROM unnest(ARRAY['1', '1.0', '1.00', '10', '10.0', '100', '0', '-0.0', '-1.50', '-1.5', '"1.0"', '"1"', '"1.00"', '[1.10, "a\".0"]', '[1.1, "a\".0"]', '[1.1, "a\""]', '{"1.0": 2.0}', '{"1.0": 2}', '{"1": 2}', '"\u0062"', '"b"', '[]', 'null', NULL]) j;
-- expect: 15
SELECT jsonb_agg(DISTINCT j::jsonb) FROM unnest(ARRAY['10', '9', '"a"', '[1]', '1.5', '9']) j;
-- expect: ["a", 1.5, 9, 10, [1]]

-- case: a large jsonb object is sorted by its keys
SELECT md5(jsonb_object_agg('shared/' || i * 7919 % 2003 || repeat('é', i % 5), i ORDER BY i)::text), md5(jsonb_object_agg(repeat('k', i % 20), i ORDER BY i)::text) FROM generate_series(1, 12000) i;
-- expect: 8fac6a9f71b561556164c1b92b08afbb|85ec2252b271cf3027cbc7c23cbdfe87
SELECT md5(jsonb_object_agg(repeat('ab', i % 200) || i % 7, i ORDER BY i)::text) FROM generate_series(1, 3000) i;
-- expect: 9e5fa046c31489e3382ad2edc987f869

-- case: arrays of integers as JSON, and JSON as text
SELECT to_json(ARRAY[0, -1, 9, 10, 9223372036854775807, -9223372036854775808]), to_json('{}'::int[]), to_json(ARRAY[1, NULL]), max(to_json(ARRAY[i, -i])::text), count(to_jsonb(nullif(i, 5))::text), max(to_jsonb(ARRAY[i, i])::varchar(3)) FROM generate_series(1, 3000) i;
-- expect: [0,-1,9,10,9223372036854775807,-9223372036854775808]|[]|[1,null]|[999,-999]|2999|[99

-- case: days in pictures follow the session's zone
SET TIME ZONE 'America/New_York';
SELECT to_char(t, 'Dy DD'), count(*) FROM (SELECT timestamptz '2024-03-09 12:00+00' + i * interval '1 min' AS t FROM generate_series(1, 3000) i) s GROUP BY 1 ORDER BY 1;
-- expect: Mon 11|601 ; Sat 09|1019 ; Sun 10|1380

-- case: cells of every kind are passed over, and integer keys are read in part
CREATE TABLE t (a smallint, b bigint, r float8, d numeric, s text, z int DEFAULT 4, n int, PRIMARY KEY (a, b)) SALT_BUCKETS=4;
INSERT INTO t SELECT i % 3 - 1, i * -7000000000, i / 4.0, i * 1e20 + 0.5, repeat('x', i * 60), NULL, i FROM generate_series(1, 6) i;
UPDATE t SET d = -1.5, n = NULL WHERE n = 2;
SELECT b, n FROM t ORDER BY a, b LIMIT 3 OFFSET 2;
-- expect: -28000000000|4 ; -7000000000|1 ; -35000000000|5
SELECT a, d, z, d, length(s) FROM t ORDER BY a DESC, b DESC LIMIT 2;
-- expect: 1|-1.5|NULL|-1.5|120 ; 1|500000000000000000000.5|NULL|500000000000000000000.5|300

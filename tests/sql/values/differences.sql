-- Where values and functions are Phoenix's, or have limits of their own.

-- case: a numeric rounds its fraction to 38 digits
SELECT 1e20 / 3e-10, 0.1234567890123456789012345 * 0.1234567890123456789012345;
-- expect: 333333333333333333333333333333.33333333|0.015241578753238836750495334799573386691
SELECT 1e38;
-- error: 22003
SELECT 1::numeric(39);
-- error: 22023

-- case: Phoenix's types and names
CREATE TABLE t (k UNSIGNED_INT PRIMARY KEY, b BINARY(2));
UPSERT INTO t VALUES (-1, 'a');
-- error: 22003
UPSERT INTO t VALUES (1, 'abc');
-- error: 22001
SELECT instr('hello', 'l'), ucase('a'), lcase('A'), regexp_split('a,b', ','), regexp_replace('a1b2', '\d'), array_elem(ARRAY[4, 5], 2), array_length(ARRAY[4, 5]);
-- expect: 3|A|a|{a,b}|ab|5|2
SELECT year(t), month(t), week(t), dayofweek(t), hour(t), second(t), round(t, 'HOUR'), ceil(t, 'MONTH'), trunc(t, 'DAY') FROM (VALUES (timestamp '2024-03-03 10:30:15.9')) v(t);
-- expect: 2024|3|9|7|10|15|2024-03-03 11:00:00|2024-04-01 00:00:00|2024-03-03 00:00:00
SELECT convert_tz(timestamp '2024-07-01 12:00', 'UTC', 'Europe/Prague'), timezone_offset('Asia/Kolkata', now()), to_date('2024-07-01'), to_number('1.50');
-- expect: 2024-07-01 14:00:00|330|2024-07-01|1.50

-- case: what is missing is refused
SELECT ARRAY[ARRAY[1]];
-- error: 0A000
SELECT '{{1}}'::int[];
-- error: 0A000
SELECT interval 'infinity';
-- error: 0A000
SELECT '1'::money;
-- error: 0A000

-- case: large and deep values are refused quickly
SELECT repeat('abc', 100000000);
-- error: 54000
SELECT (repeat('[', 1001) || repeat(']', 1001))::jsonb;
-- error: 54001
SELECT length((repeat('[', 1000) || repeat(']', 1000))::jsonb::text);
-- expect: 2000
WITH RECURSIVE r(v) AS (SELECT row(1) UNION ALL SELECT row(v) FROM r) SELECT count(v) FROM r;
-- error: 54001
SELECT repeat('a', 40) || 'b' ~ '^(a|aa|a?)+$';
-- error: 2201B

-- case: random values differ from row to row
SELECT count(DISTINCT gen_random_uuid()), count(DISTINCT uuidv7()), count(DISTINCT random()), min(random(1, 3)), max(random(1, 3)) FROM generate_series(1, 2000);
-- expect: 2000|2000|2000|1|3

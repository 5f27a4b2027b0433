-- Tokens, precedence and the special forms of expressions. The answers are PostgreSQL's.

-- case: strings and names
SELECT 'it''s', E'a\tb\x41\101\u00e9\'' = 'a	bAAé''', U&'d\0061t\+000061', $$a'b$$, $x$a$$b$x$;
-- expect: it's|t|data|a'b|a$$b
SELECT E'\ud83d\ude00', length(E'\\'), length('\');
-- expect: 😀|1|1
SELECT E'\ud83d';
-- error: 42601
SELECT E'\u12';
-- error: 22025
SELECT E'\xff';
-- error: 22021
SELECT 1 AS "Mixed ""Case""", 2 AS select, 3 three;
-- expect: 1|2|3
SELECT "";
-- error: 42601
SELECT 1 /* a /* nested */ comment */ + 2;
-- expect: 3
SELECT a_name_that_is_much_longer_than_the_sixty_three_bytes_that_a_name_may_have FROM (SELECT 1 AS a_name_that_is_much_longer_than_the_sixty_three_bytes_that_a_name_is_cut_to) s;
-- expect: 1

-- case: numbers
SELECT 1., .5, 1e3, 1.5e-2, 1_000, 0x1F, 0o17, 0b101, -2147483648, - -1, 9223372036854775808;
-- expect: 1|0.5|1000|0.015|1000|31|15|5|-2147483648|1|9223372036854775808
SELECT pg_typeof(-2147483648), pg_typeof(2147483648), pg_typeof(1.0);
-- expect: integer|bigint|numeric
SELECT 12abc;
-- error: 42601
SELECT 1e;
-- error: 42601
SELECT 1__0;
-- error: 42601

-- case: precedence
SELECT 2 + 3 * 4, -2 ^ 2, 2 ^ 3 ^ 2, 7 - 2 - 1, 1+-2, 2*-3, 5 % 3 * 2, 1<-1, 1 << 2 + 1;
-- expect: 14|4|64|4|-1|-6|4|f|8
SELECT NOT 1 = 2, NOT NULL IS NULL, 1 = 1 IS TRUE, true OR false AND false, 'a' || 'b' = 'ab';
-- expect: t|f|t|t|t
SELECT 1 BETWEEN 0 AND 2 AND true, 5 NOT BETWEEN 1 AND 3, 2 BETWEEN SYMMETRIC 3 AND 1, 2 NOT BETWEEN SYMMETRIC 3 AND 1;
-- expect: t|t|t|f
SELECT 1 < 2 < 3;
-- error: 42601
SELECT -1::text;
-- error: 42883
SELECT 1 OPERATOR(pg_catalog.+) 2, 'a' OPERATOR(pg_catalog.~) 'a' COLLATE "C";
-- expect: 3|t

-- case: tests
SELECT NULL ISNULL, 1 NOTNULL, NULL IS UNKNOWN, NULL IS NOT FALSE, false IS FALSE, 1 IS DISTINCT FROM NULL, NULL IS NOT DISTINCT FROM NULL;
-- expect: t|t|t|t|t|t|t
SELECT 1 IS TRUE;
-- error: 42804
SELECT 'a%' LIKE 'a!%' ESCAPE '!', 'Ab' NOT ILIKE 'a_', 'abc' SIMILAR TO '(a|x)%', 'abc' NOT SIMILAR TO 'b%';
-- expect: t|f|t|t
SELECT 'ab' LIKE ANY (ARRAY['x%', 'a%']), 'ab' NOT LIKE ALL (ARRAY['x%', 'a%']), 'ab' NOT LIKE ANY (ARRAY['x%', 'a%']), 2 = SOME ('{1,2}'), 2 > ALL (ARRAY[1, NULL]);
-- expect: t|f|t|t|NULL
SELECT 1 IN (1, NULL), 1 NOT IN (2, NULL), 1 IN (2), '1' IN (1, 2.5);
-- expect: t|NULL|f|t

-- case: rows
SELECT (1, 2) < (1, 3), (1, 2) <= (1, 2), (NULL, 1) < (1, 2), (1, NULL) < (2, 0), (1, NULL) = (2, 1), (1, NULL) <> (1, 1), ROW(1) = ROW(1);
-- expect: t|t|NULL|t|f|NULL|t
SELECT (1, NULL) IS NULL, (1, NULL) IS NOT NULL, (NULL, NULL) IS NULL, (1, NULL) IS DISTINCT FROM (1, NULL), (2, 2) BETWEEN (1, 5) AND (2, 2);
-- expect: f|f|t|f|t
SELECT (1, 2) IN ((1, 3), (1, 2)), (1, 2) NOT IN ((1, NULL), (3, 4)), ROW(1, 'a b', NULL);
-- expect: t|NULL|(1,"a b",)
SELECT (1, 2) = (1, 2, 3);
-- error: 42601
SELECT (DATE '2026-01-01', DATE '2026-02-01') OVERLAPS (DATE '2026-01-15', DATE '2026-03-01');
-- expect: t

-- case: special calls
SELECT substring('hello' FROM 2 FOR 3), substring('hello' FOR 2), substring('hello' FROM 'l+'), substring('hello', 4), position('l' IN 'hello'), overlay('hello' PLACING 'XY' FROM 2 FOR 3);
-- expect: ell|he|ll|lo|3|hXYo
SELECT trim('  a '), trim(LEADING 'x' FROM 'xax'), trim(TRAILING FROM ' a '), trim(BOTH 'x' FROM 'xax'), trim('xax', 'x'), left('abc', 1), right('abc', 1);
-- expect: a|ax| a|a|a|a|c
SELECT extract(year FROM DATE '2026-03-04'), extract('dow' FROM DATE '2026-03-04'), TIMESTAMP '2026-01-01 12:00' AT TIME ZONE 'Asia/Tokyo' AT TIME ZONE 'UTC';
-- expect: 2026|3|2026-01-01 03:00:00
SELECT coalesce(NULL, 2, 1 / 0), nullif(1, 1), greatest(1, 2.5), CASE 2 WHEN 1 THEN 'a' WHEN 2 THEN 'b' END, CASE WHEN false THEN 1 / 0 ELSE 0 END;
-- expect: 2|NULL|2.5|b|0
SELECT date(TIMESTAMP '2026-03-04 10:00'), int4('7'), make_interval(days => 2, mins => 5), current_timestamp(0) = date_trunc('second', current_timestamp(0));
-- expect: 2026-03-04|7|2 days 00:05:00|t
SELECT (ARRAY[1, 2, 3])[2], (ARRAY[1, 2, 3])[2:], (ARRAY[1, 2, 3])[:1], ARRAY[]::int[], ARRAY['1', '2']::int[], ('{"a": [1, 2]}'::jsonb)['a'][1], '{"a": 1}'::jsonb ? 'a';
-- expect: 2|{2,3}|{1}|{}|{1,2}|2|t
SELECT substring('foobar' SIMILAR '%#"o_b#"%' ESCAPE '#'), TIMESTAMPTZ '2026-01-01 12:00+02' AT LOCAL;
-- expect: oob|2026-01-01 10:00:00
SELECT ARRAY[];
-- error: 42P18
SELECT (1)[1];
-- error: 42804
SELECT DEFAULT;
-- error: 42601

-- case: types and their literals
SELECT CAST(1 AS double precision) / 4, 'abcd'::character varying(2), 'a'::char(2), 1.25::numeric(3, 1), '{1}'::integer ARRAY, numeric(4, 2) '1.005', TIMESTAMP(0) WITHOUT TIME ZONE '2026-01-01 10:00:00.6', pg_catalog.int4 '3';
-- expect: 0.25|ab|a |1.3|{1}|1.01|2026-01-01 10:00:01|3
SELECT INTERVAL '90' DAY, INTERVAL '1.5' HOUR, INTERVAL '1-2' YEAR TO MONTH, INTERVAL '1:30' MINUTE TO SECOND, INTERVAL '-3' MONTH, INTERVAL '1 2:03:04' DAY TO MINUTE, INTERVAL '1.5' SECOND;
-- expect: 90 days|01:00:00|1 year 2 mons|00:01:30|-3 mons|1 day 02:03:00|00:00:01.5
SELECT 'r'::"char" = 'r', 'a' COLLATE pg_catalog.default < 'b' COLLATE "default";
-- expect: t|t
SELECT 1::nothing;
-- error: 42704

-- case: keywords as names
CREATE TABLE position (key INT PRIMARY KEY, value INT, time INT, row INT, rows INT, current INT, next INT, type INT, values INT, name INT, year INT, filter INT, exists INT, index INT);
INSERT INTO position (key, value, time, row, rows, current, next, type, values, name, year, filter, exists, index) VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
UPDATE position SET value = value + 1, row = next WHERE current = 6 AND exists > 0;
SELECT key, value, time, row, rows, current, next, type, values, name, year, filter, exists, index, position.key data FROM position ORDER BY time, rows;
-- expect: 1|3|3|7|5|6|7|8|9|10|11|12|13|14|1
SELECT sum(value) OVER (PARTITION BY rows ORDER BY current ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) FROM position AS at;
-- expect: 3
SELECT 1 AS x FROM select;
-- error: 42601

-- case: names of columns
SELECT row_to_json(s) FROM (SELECT 1, 'a'::varchar, abs(1), CASE WHEN true THEN 1 END, ARRAY[1], (SELECT 1 AS inner_name), EXISTS (SELECT), coalesce(1), trim('a'), x::text, CASE WHEN false THEN 0 ELSE x END, INTERVAL '1' DAY, 1::double precision FROM (VALUES (7)) v(x)) s;
-- expect: {"?column?":1,"varchar":"a","abs":1,"case":1,"array":[1],"inner_name":1,"exists":true,"coalesce":1,"btrim":"a","x":"7","x":7,"interval":"1 day","float8":1}

-- Text, patterns and pictures. The answers are PostgreSQL's.

-- case: lengths count characters, and char(n) ignores its padding
SELECT substr('日本語です', 2, 2), left('héllo', -1), lpad('é', 3, 'ab'), reverse('añb'), position('語' IN '日本語'), upper('é');
-- expect: 本語|héll|abé|bña|3|É
SELECT 'a'::char(3) = 'a  ', length('a'::char(3)), 'a'::char(3) || 'b', 'abcd'::varchar(2), 'a'::char(3) LIKE 'a';
-- expect: t|1|ab|ab|f
SELECT trim(BOTH 'xy' FROM 'xyaxy'), overlay('hello' PLACING 'J' FROM 1), split_part('a,b,c', ',', -1), initcap('o''neil x-ray');
-- expect: a|Jello|c|O'Neil X-Ray
SELECT format('%s %I %L [%-3s]', 1, 'select', 'it''s', 'a'), concat_ws('-', 1, NULL, true), md5('abc'), encode('ab', 'base64');
-- expect: 1 "select" 'it''s' [a  ]|1-t|900150983cd24fb0d6963f7d28e17f72|YWI=

-- case: LIKE
SELECT 'a%b' LIKE 'a#%b' ESCAPE '#', 'ab' LIKE 'a%b%', 'ab' LIKE '%ab%b', 'É' ILIKE 'é', 'ab' NOT LIKE ALL (ARRAY['b%', '_']);
-- expect: t|t|f|t|t
SELECT repeat('a', 100000) LIKE repeat('%a', 5000) || '%b', repeat('a', 100000) LIKE repeat('%a', 5000);
-- expect: f|t
SELECT 'ab' LIKE 'a\';
-- error: 22025
CREATE TABLE pages (k int PRIMARY KEY, url text, kind text);
INSERT INTO pages SELECT n, CASE WHEN n % 9 > 0 THEN 'ca' || n || 'rt' || n % 2 END, 'cart/' || n % 700 FROM generate_series(1, 9000) n;
SELECT count(*) FILTER (WHERE url LIKE '%rt1%'), count(*) FILTER (WHERE url LIKE '%1ca%'), count(*) FILTER (WHERE url NOT LIKE '%77%t_'), count(*) FILTER (WHERE kind LIKE '%cart%77%') FROM pages;
-- expect: 4000|0|7768|90

-- case: regular expressions
SELECT 'foo bar' ~ '\mbar\M', 'A' ~* 'a', 'abc' SIMILAR TO '(a|b)%', substring('foobar' FROM 'o(.)a'), substring('foobar' FROM '%#"o_b#"%' FOR '#');
-- expect: t|t|t|b|oob
SELECT regexp_replace('a1b22', '(\d+)', '<\1>', 'g'), regexp_match('k=v', '(.)=(.)(x)?'), regexp_split_to_array('a, b,c', ',\s*'), regexp_count('aaa', 'a');
-- expect: a<1>b<22>|{k,v,NULL}|{a,b,c}|3
SELECT m FROM regexp_matches('a1b2', '(\w)(\d)', 'g') m;
-- expect: {a,1} ; {b,2}
SELECT 'a' ~ '(';
-- error: 2201B

-- case: pictures
SELECT to_char(timestamp '2024-03-01 15:04:05.25', 'FMDay, FMDDth Mon YYYY HH12:MI:SS.MS AM "week" IW'), to_char(interval '26 hours', 'HH24:MI');
-- expect: Friday, 1st Mar 2024 03:04:05.250 PM week 09|26:00
SELECT to_char(-1234.567, 'FM9,999.00'), to_char(5, 'FM000'), to_char(1999, 'FMRN'), to_char(12345, 'FM99'), to_number('1,234.5-', '9G999D9S');
-- expect: -1,234.57|005|MCMXCIX|##|-1234.5
SELECT to_date('05 Dec 2000', 'DD Mon YYYY'), to_timestamp('20240229 0115 PM', 'YYYYMMDD HH12MI AM');
-- expect: 2000-12-05|2024-02-29 13:15:00+00
SELECT to_date('2023-02-29', 'YYYY-MM-DD');
-- error: 22008

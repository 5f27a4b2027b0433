-- COPY's formats, options and errors. The answers are PostgreSQL's.

-- case: CSV quoting
CREATE TABLE t (k INTEGER PRIMARY KEY, a TEXT, b TEXT);
COPY t FROM STDIN (FORMAT csv, HEADER);
k,"a
still the header",b
1,,""
2,"a,b","say ""hi"""
3,"two
lines",x"y,z"w
"4", padded ,\N
\.
SELECT k, replace(a, chr(10), '/'), b FROM t ORDER BY k;
-- expect: 1|NULL| ; 2|a,b|say "hi" ; 3|two/lines|xy,zw ; 4| padded |\N

-- case: CSV options
CREATE TABLE t (a TEXT, b TEXT, c TEXT DEFAULT 'usual');
COPY t FROM STDIN (FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '\', NULL 'nil', DEFAULT '?', FORCE_NOT_NULL (a), FORCE_NULL (b));
nil;'nil';?
'it\'s \\ \x';nil;'?'
\.
SELECT * FROM t;
-- expect: nil|NULL|usual ; it's \ \x|NULL|?

-- case: text escapes
CREATE TABLE t (a TEXT, b BYTEA);
COPY t FROM STDIN (DELIMITER '|');
\N|\\x4142
\\N|\N
a\|b\101\x42\q|
\303\251|\\x
\.
SELECT a, encode(b, 'hex') FROM t;
-- expect: NULL|4142 ; \N|NULL ; a|bABq| ; é|
COPY t (a) FROM STDIN;
\377
\.
-- error: 22021

-- case: errors name the line, the column and the value
CREATE TABLE t (k INTEGER PRIMARY KEY, v VARCHAR(3) NOT NULL);
COPY t FROM STDIN (FORMAT csv, HEADER);
k,v
1,"a
b"
x,c
\.
-- error: 22P02
-- has: COPY t, line 4, column k: "x"
COPY t FROM STDIN (FORMAT csv);
1,long
\.
-- error: 22001
COPY t FROM STDIN (FORMAT csv);
1,a
2
\.
-- error: 22P04
-- has: missing data for column "v"
-- has: COPY t, line 2: "2"
COPY t FROM STDIN (FORMAT csv);
1,a,b
\.
-- error: 22P04
-- has: extra data after last expected column
COPY t FROM STDIN (FORMAT csv);
1,"a
\.
-- error: 22P04
-- has: unterminated CSV quoted field
COPY t FROM STDIN (FORMAT csv);
1,a
2,
x,b
\.
-- error: 23502
-- has: COPY t, line 2: "2,"
COPY t FROM STDIN (FORMAT csv);
1,a
2,b
1,c
\.
-- error: 23505
-- has: COPY t, line 3
SELECT count(*) FROM t;
-- expect: 0

-- case: HEADER match, WHERE and ON_ERROR
CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER, n SERIAL);
COPY t (k, v) FROM STDIN (FORMAT csv, HEADER match);
v,k
\.
-- error: 22P04
-- has: column name mismatch in header line field 1: got "v", expected "k"
COPY t (k, v) FROM STDIN (FORMAT csv, HEADER match, ON_ERROR ignore) WHERE v > 0;
k,v
1,1
2,two
3,-3
4,4
\.
SELECT k FROM t ORDER BY k;
-- expect: 1 ; 4
COPY t (k, v) FROM STDIN (FORMAT csv, ON_ERROR ignore, REJECT_LIMIT 1);
5,a
6,b
\.
-- error: 22P02
-- has: skipped more than REJECT_LIMIT (1) rows

-- case: options that make no sense are refused
CREATE TABLE t (a TEXT);
COPY t TO STDOUT (FORMAT xml);
-- error: 22023
COPY t TO STDOUT (FORMAT csv, FORMAT csv);
-- error: 42601
COPY t TO STDOUT (DELIMITR ',');
-- error: 42601
COPY t TO STDOUT (DELIMITER '::');
-- error: 0A000
COPY t TO STDOUT (QUOTE '"');
-- error: 0A000
COPY t TO STDOUT (FORMAT csv, NULL 'a,b');
-- error: 22023
COPY t TO STDOUT (FORMAT csv, FORCE_NULL (a));
-- error: 22023
COPY t TO STDOUT (FORMAT csv, FORCE_QUOTE (b));
-- error: 42703
COPY t TO STDOUT (ENCODING 'klingon');
-- error: 22023
COPY t FROM '/no/such/file';
-- error: 58P01

-- Dates, times, intervals and zones. The answers are PostgreSQL's.

-- case: calendar arithmetic
SELECT date '2024-01-31' + interval '1 month', date '2024-03-01' - date '2024-02-01', timestamp '2024-03-01' - timestamp '2023-12-31 06:00', time '23:00' + interval '2 hours';
-- expect: 2024-02-29 00:00:00|29|60 days 18:00:00|01:00:00
SELECT age(timestamp '2024-03-01', timestamp '2000-12-31 12:00'), interval '1 mon 1 day' * 1.5, justify_interval(interval '1 mon -1 hour'), interval '1 day' = interval '24 hours';
-- expect: 23 years 2 mons 12:00:00|1 mon 16 days 12:00:00|29 days 23:00:00|t
SELECT interval '3' month, interval '1-2' year to month, make_interval(days => 2, mins => 5), (date '2024-01-01', interval '2 days') OVERLAPS (date '2024-01-02', date '2024-02-01');
-- expect: 3 mons|1 year 2 mons|2 days 00:05:00|t
SELECT date '2023-02-29';
-- error: 22008
SELECT interval '2024-02-29';
-- error: 22007
SELECT timestamp '294276-12-31' + interval '1 day';
-- error: 22008

-- case: fields of stored columns
CREATE TABLE t (k int PRIMARY KEY, at timestamp, day date);
INSERT INTO t SELECT n, timestamp '1969-12-01' + n * interval '100 hours 1.5 seconds', date '1999-01-01' + n FROM generate_series(1, 3000) n;
SELECT sum(extract(year FROM at)), sum(extract(second FROM at)), sum(extract(isodow FROM day)), sum(date_part('month', day)), max(extract(epoch FROM at)), count(DISTINCT date_trunc('quarter', at)), count(DISTINCT at::date) FROM t;
-- expect: 5959601|87750.000000|12000|19206|1077326100.000000|138|3000
SELECT count(*) FROM t WHERE day <= date '2000-03-01' - interval '1 day' AND day > timestamp '1999-06-01 12:00';
-- expect: 273
SELECT extract(hour FROM day) FROM t;
-- error: 0A000

-- case: zones change their clocks
SET TIME ZONE 'America/New_York';
SELECT timestamptz '2021-03-14 02:30', timestamptz '2021-11-07 01:30', date_trunc('day', timestamptz '2021-03-14 12:00'), timestamptz '2900-07-01 00:00+00';
-- expect: 2021-03-14 03:30:00-04|2021-11-07 01:30:00-05|2021-03-14 00:00:00-05|2900-06-30 20:00:00-04
SELECT timestamptz '2021-07-01 12:00' AT TIME ZONE 'asia/tokyo', timestamp '2021-07-01 12:00' AT TIME ZONE 'Europe/Paris', to_char(timestamptz '2021-07-01', 'TZ OF');
-- expect: 2021-07-02 01:00:00|2021-07-01 06:00:00-04|EDT -04
SELECT g FROM generate_series(timestamptz '2021-03-13', '2021-03-15', '1 day') g;
-- expect: 2021-03-13 00:00:00-05 ; 2021-03-14 00:00:00-05 ; 2021-03-15 00:00:00-04
SELECT now() AT TIME ZONE 'Mars/Base';
-- error: 22023

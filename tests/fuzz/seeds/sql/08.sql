EXPLAIN (ANALYZE) SELECT j->'a', a[1:2], d + INTERVAL '1' DAY, extract(year FROM d), $$x$$::text, U&'\0061', 0x1F FROM u FOR UPDATE

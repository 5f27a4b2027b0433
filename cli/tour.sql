-- The tour that `./dev demo` runs.

\echo '\n== A table whose key keeps each user''s newest orders first\n'
CREATE TABLE orders (
    user_id BIGINT NOT NULL,
    at      TIMESTAMP NOT NULL,
    city    TEXT,
    item    INTEGER,
    amount  DECIMAL(10,2),
    PRIMARY KEY (user_id, at DESC)
) SALT_BUCKETS=4, SALT_COLUMNS=1;

\echo '\n== Load half a million orders\n'
\timing on
UPSERT INTO orders
SELECT n % 25000, TIMESTAMP '2026-01-01' + n * INTERVAL '1 minute',
       CASE WHEN n % 7 < 3 THEN 'Cairo' WHEN n % 7 < 5 THEN '北京' WHEN n % 7 = 5 THEN 'Lima' ELSE 'Oslo' END,
       n % 99991, n % 9973 / 100.0
FROM generate_series(1, 500000) AS g(n);

\echo '\n== One user''s latest orders are a short scan, with no sort\n'
SELECT at, city, amount FROM orders WHERE user_id = 7 ORDER BY at DESC LIMIT 3;

\echo '\n== Filters and aggregates run in the regions, in parallel\n'
SELECT city, sum(amount) AS revenue FROM orders WHERE amount > 10 GROUP BY city ORDER BY 2 DESC;
\timing off
\chart

\echo '== Without an index, finding an item reads everything\n'
EXPLAIN SELECT user_id, amount FROM orders WHERE item = 4242;

\echo '== With one, the plan changes by itself\n'
CREATE INDEX orders_item ON orders (item);
EXPLAIN SELECT user_id, amount FROM orders WHERE item = 4242;
\timing on
SELECT user_id, amount FROM orders WHERE item = 4242;
\timing off

\echo '\n== The salt has spread the rows over four regions\n'
\regions orders
\echo 'Now try your own:  build/bennu shop'

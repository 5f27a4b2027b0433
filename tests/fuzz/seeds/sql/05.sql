SELECT k, grouping(s), sum(n) FILTER (WHERE k > 1), rank() OVER (w RANGE 1 PRECEDING) FROM t GROUP BY k, ROLLUP (s) HAVING count(*) > 0 WINDOW w AS (ORDER BY k)

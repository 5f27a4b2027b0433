SELECT * FROM t FULL JOIN u USING (k) LEFT JOIN LATERAL (SELECT max(n) m FROM v WHERE v.k = t.k) x ON true, unnest(a) WITH ORDINALITY e(x, i)

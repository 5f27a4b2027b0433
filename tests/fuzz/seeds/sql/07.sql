UPDATE t SET (n, s) = (SELECT 1, 'x') FROM u WHERE u.k = t.k RETURNING old.n, u; DELETE /*+ INDEX(t i) */ FROM t USING v WHERE s = E'\u00e9\n'

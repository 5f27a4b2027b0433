-- Arrays, rows and JSON. The answers are PostgreSQL's.

-- case: arrays
SELECT ARRAY['a b', NULL, '', 'q"'], ('{1,2,3}'::int[])[2:], (ARRAY[1, 2])[3], ARRAY[1] || 2 || '{3}', 2 = ANY ('{1,NULL}'), 2 > ALL ('{}'::int[]), ARRAY[]::text[];
-- expect: {"a b",NULL,"","q\""}|{2,3}|NULL|{1,2,3}|NULL|t|{}
SELECT ARRAY[1, 2, 3] @> '{3,1}', array_position(ARRAY['a', NULL], NULL), array_to_string(string_to_array('a,,b', ',', ''), '-', '?'), '{1.5}'::numeric[]::int[];
-- expect: t|2|a-?-b|{2}
SELECT u FROM unnest(ARRAY[3, NULL, 1]) u ORDER BY 1;
-- expect: 1 ; 3 ; NULL
SELECT '{1,'::int[];
-- error: 22P02

-- case: JSON is read and changed
SELECT '{"b": 1, "a": [1.50, 1e2], "b": "é\n"}'::jsonb, '{"a":  1}'::json, '{"a": {"b": [5, 6]}}'::jsonb #>> '{a,b,-1}', '[1]'::jsonb = '[1.0]';
-- expect: {"a": [1.50, 100], "b": "é\n"}|{"a":  1}|6|t
SELECT jsonb_set('{"a": [1]}', '{a,9}', '2'), '{"a": 1}'::jsonb || '{"a": 2, "b": 3}', '{"a": 1, "b": 2}'::jsonb - 'a', ('{"n": 7}'::jsonb -> 'n')::int;
-- expect: {"a": [1, 2]}|{"a": 2, "b": 3}|{"b": 2}|7
SELECT json_build_object('at', timestamp '2024-01-02 03:04', 'tags', ARRAY['x'], 'no', NULL), to_jsonb(row(1, 'a')), row(1, 'a b', NULL);
-- expect: {"at" : "2024-01-02T03:04:00", "tags" : ["x"], "no" : null}|{"f1": 1, "f2": "a"}|(1,"a b",)
SELECT key, value FROM jsonb_each_text('{"a": "x", "bb": null, "c": [1]}');
-- expect: a|x ; c|[1] ; bb|NULL
SELECT '{"a": }'::json;
-- error: 22P02
SELECT '1'::json = '1'::json;
-- error: 42883

-- case: any ordered type is a key
CREATE TABLE t (j jsonb, a int[], i interval, u uuid, PRIMARY KEY (j, a, i, u));
INSERT INTO t SELECT j::jsonb, a::int[], '1 day', 'a0eebc999c0b4ef8bb6d6bb9bd380a11' FROM unnest(ARRAY['{}', '[]', '1.0', '"a"']) j, unnest(ARRAY['{1,2}', '{1}']) a;
SELECT j, a FROM t ORDER BY j, a;
-- expect: []|{1} ; []|{1,2} ; "a"|{1} ; "a"|{1,2} ; 1.0|{1} ; 1.0|{1,2} ; {}|{1} ; {}|{1,2}
SELECT j, i, u FROM t WHERE j = '1' AND a = '{1}' AND i = '24 hours';
-- expect: 1.0|1 day|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11

-- case: JSON objects become rows of defined columns
SELECT a, b, c::text, d FROM jsonb_to_recordset('[{"a": 1, "b": "x", "c": "s", "d": 1.26}, {"a": "2", "b": [1], "c": {"k": 1}, "d": 3}]')
    AS r (a INTEGER, b TEXT, c JSONB, d NUMERIC(3, 1));
-- expect: 1|x|"s"|1.3 ; 2|[1]|{"k": 1}|3.0
SELECT a IS NULL, b IS NULL, c FROM (VALUES ('{"a": null, "c": true}'::json)) v (j), json_to_record(j) r (a JSON, b DATE, c BOOLEAN);
-- expect: t|t|t
SELECT * FROM json_to_recordset('[1]') r (a INTEGER);
-- error: 22023
SELECT * FROM json_to_record('{"a": "abc"}') r (a VARCHAR(2));
-- error: 22001
SELECT * FROM json_to_record('{}');
-- error: 42601

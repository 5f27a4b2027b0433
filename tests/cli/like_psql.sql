-- psql and the shell must print the same for this, with any flags.
select 1 as a, 'x' as bb, null as c, 1.50 as longer_name;
select 'a
bb
c' as "two
lines", 12 as n, 'x' || chr(9) || 'y' || chr(13)|| chr(27) as t, 'p
qq' as last;
select '张三😀' as 名, 'e' || chr(769) as x, 'a,"b"' as q, '' as e, '\.' as d;
select n, 'a
b' as m, n as k from generate_series(1,2) g(n);
select 1 as a where false;
select;
create table t1 (k int primary key, v text);
insert into t1 values (1,'a'),(2,null);
insert into t1 values (3,'b') returning k;
update t1 set v='z' where k=1;
\echo :ROW_COUNT :SQLSTATE 'a\tb' "x y" :nope
copy t1 from stdin;
7	seven
\.
copy (select * from t1 order by k) to stdout with (format csv, header);
\set x 5
\set s 'it''s'
select :x + 1 as y, :'s' as :"s", '1'::int;
select 7 as seven \gset
select :seven as a \gx
select 1 as a; select ';' as ";" /* ; */, $$;

$$ as d; -- ;
select 2 as b \g
\g
select 'select 3 as c' \gexec
\echo one \\ select 4 as d; \echo two \echo `echo three`
select nope from t1;
select 1,
   2, aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb, ccccccccccccccccccccccccccccccccccccccccccc from t1;
select 1111111111111111111111111111111111111, '张三张三张三张三张三', 1111111111111111111111111111111111111, nope, 2222222222222222222222222222222222222 from t1;
insert into t1 values (1,'a');
\echo :SQLSTATE :ERROR
\pset null NIL
\pset title hello
select null as a;
\pset title
\a
\a
\t
\t
\x
\x
drop table t1;
select 1 +

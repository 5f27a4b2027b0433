// INSERT, UPSERT, UPDATE and DELETE.

%type write {struct syntax_write *}
write(A) ::= write_body(A) returning(R). { A->returning = R; }
write(A) ::= with(W) write_body(B) returning(R). { B->with = W; B->returning = R; A = B; }

%type write_body {struct syntax_write *}
write_body(A) ::= insert_source(A) conflict(C). { A->conflict = C; }
write_body(A) ::= update_head(A) assignments(S) from(F) where(W). {
    A->assignments = S;
    A->from = F;
    A->where = W;
}
write_body(A) ::= DELETE hints(H) FROM write_target(T) delete_alias(N) using(U) where(W). {
    A = T;
    A->kind = SYNTAX_DELETE;
    A->hints = H;
    A->alias = N;
    A->from = U;
    A->where = W;
}

%type returning {syntax_target_list}
returning(A) ::= . { CLEAR(A); }
returning(A) ::= RETURNING targets(T). { A = T; }

%type insert_target {struct syntax_write *}
insert_target(A) ::= INSERT|UPSERT(V) hints(H) INTO name(N) insert_alias(L). {
    NEW(A);
    A->kind = V.kind == TK_INSERT ? SYNTAX_INSERT : SYNTAX_UPSERT;
    A->hints = H;
    A->table = N;
    A->alias = L;
}

%type insert_alias {struct syntax_name}
insert_alias(A) ::= . { CLEAR(A); }
insert_alias(A) ::= AS word(N). { A = N; }

%type insert_source {struct syntax_write *}
insert_source(A) ::= insert_target(A) DEFAULT VALUES.
insert_source(A) ::= insert_target(A) query(Q). { A->source = Q; }
insert_source(A) ::= insert_target(A) overriding(O) query(Q). { A->overriding = O; A->source = Q; }
insert_source(A) ::= insert_columns(A) query(Q). { A->source = Q; }
insert_source(A) ::= insert_columns(A) overriding(O) query(Q). { A->overriding = O; A->source = Q; }

%type insert_columns {struct syntax_write *}
insert_columns(A) ::= insert_target(A) LP columns(C) RP. { A->columns = C; }

%type overriding {int}
overriding(A) ::= OVERRIDING SYSTEM VALUE. { A = SYNTAX_OVERRIDE_SYSTEM; }
overriding(A) ::= OVERRIDING USER VALUE. { A = SYNTAX_OVERRIDE_USER; }

%type conflict {struct syntax_conflict *}
conflict(A) ::= . { A = NULL; }
conflict(A) ::= conflict_target(A) DO NOTHING. { A->action = SYNTAX_CONFLICT_IGNORE; }
conflict(A) ::= conflict_target(A) DO UPDATE SET assignments(S) where(W). {
    A->action = SYNTAX_CONFLICT_UPDATE;
    A->assignments = S;
    A->where = W;
}
conflict(A) ::= duplicate_key(A) IGNORE. { A->action = SYNTAX_CONFLICT_IGNORE; }
conflict(A) ::= duplicate_key(A) UPDATE|UPDATE_ONLY(V) assignments(S). {
    A->action = V.kind == TK_UPDATE ? SYNTAX_CONFLICT_UPDATE : SYNTAX_CONFLICT_UPDATE_ONLY;
    A->assignments = S;
}

%type duplicate_key {struct syntax_conflict *}
duplicate_key(A) ::= ON(T) DUPLICATE KEY. {
    NEW(A);
    A->position = T.position;
    A->duplicate_key = true;
}

%type on_conflict {struct syntax_conflict *}
on_conflict(A) ::= ON(T) CONFLICT. { NEW(A); A->position = T.position; }

%type conflict_target {struct syntax_conflict *}
conflict_target(A) ::= on_conflict(A).
conflict_target(A) ::= on_conflict(A) ON CONSTRAINT word(N). { A->constraint = N; }
conflict_target(A) ::= on_conflict(A) LP exprs(K) RP where(W). {
    A->keys = K;
    A->key_predicate = W;
}

%type write_target {struct syntax_write *}
write_target(A) ::= table_name(N). { NEW(A); A->table = N; }
write_target(A) ::= table_name(N) LP typed_columns(C) RP. { NEW(A); A->table = N; A->columns = C; }

%type update_target {struct syntax_write *}
update_target(A) ::= UPDATE write_target(T). { A = T; A->kind = SYNTAX_UPDATE; }
update_target(A) ::= UPDATE HINT(H) write_target(T). {
    A = T;
    A->kind = SYNTAX_UPDATE;
    DO(token_hints(&p->reader, H, &A->hints, p->err));
}

%type update_head {struct syntax_write *}
update_head(A) ::= update_target(A) SET.
update_head(A) ::= update_target(A) word(N) SET. { A->alias = N; }
update_head(A) ::= update_target(A) AS word(N) SET. { A->alias = N; }

%type assignments {syntax_assignment_list}
assignments(A) ::= assignment(S). { START(A, *S); }
assignments(A) ::= assignments(A) COMMA assignment(S). { PUSH(A, *S); }

%type assignment {struct syntax_assignment *}
assignment(A) ::= name(N) EQ expr(E). { NEW(A); PUSH(A->columns, N); A->value = E; }
assignment(A) ::= name_group(N) EQ expr(E). { NEW(A); *A = (struct syntax_assignment){N, true, E}; }
assignment ::= name LB(T). { REFUSE(T, "assignment to a part of a value"); }

%type delete_alias {struct syntax_name}
delete_alias(A) ::= insert_alias(A).
delete_alias(A) ::= word(A).

%type using {syntax_source_list}
using(A) ::= . { CLEAR(A); }
using(A) ::= USING sources(L). { A = L; }


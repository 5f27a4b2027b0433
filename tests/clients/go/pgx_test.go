// Package clients runs pgx against the server that the PG* variables name.
package clients

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

type reading struct {
	ID    int64
	Place *string
	Value float64
	Tags  []int32
	At    time.Time
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBatchesAreAtomicAndValuesComeBack(t *testing.T) {
	const insert = "INSERT INTO readings VALUES ($1, $2, $3, $4, $5)"
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, "")
	check(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "CREATE TABLE readings (id BIGINT PRIMARY KEY, place TEXT, value NUMERIC(6,2), tags INT[], at TIMESTAMP)")
	check(t, err)

	place, noon := "é", time.Date(2026, 3, 1, 12, 0, 0, 1000, time.UTC)
	want := []reading{{1, &place, -2.25, []int32{1, 2}, noon}, {2, nil, 0, []int32{}, noon}}
	good, bad := &pgx.Batch{}, &pgx.Batch{}
	for _, r := range want {
		good.Queue(insert, r.ID, r.Place, r.Value, r.Tags, r.At)
		bad.Queue(insert, 3, r.Place, r.Value, r.Tags, r.At)
	}
	check(t, conn.SendBatch(ctx, good).Close())
	var failure *pgconn.PgError
	if err = conn.SendBatch(ctx, bad).Close(); !errors.As(err, &failure) || failure.Code != "23505" {
		t.Fatal("wanted a repeated key, got", err)
	}

	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		rows, _ := conn.Query(ctx, "SELECT * FROM readings WHERE id > $1 ORDER BY id", mode, 0)
		got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[reading])
		check(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Fatal(mode, got)
		}
	}
}

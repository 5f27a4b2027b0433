// node-postgres, against the server that the PG* variables name.
import assert from "node:assert/strict";
import pg from "pg";

const pool = new pg.Pool({ max: 8 });
await pool.query("CREATE TABLE t (k INT PRIMARY KEY, tags TEXT[], doc JSONB, bytes BYTEA, at TIMESTAMPTZ, n INT)");

const row = { k: 1, tags: ["a", 'b"'], doc: { x: [1] }, bytes: Buffer.from([0, 255]), at: new Date(1e12), n: 0 };
const inserted = await pool.query("INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6) RETURNING *", Object.values(row));
assert.deepEqual(inserted.rows, [row]);
await assert.rejects(pool.query("INSERT INTO t (k) VALUES ($1)", [1]), { code: "23505" });

const increment = { name: "increment", text: "UPDATE t SET n = n + $1 WHERE k = $2", values: [1, 1] };
const results = await Promise.all(Array.from({ length: 200 }, () => pool.query(increment)));
assert.ok(results.every((result) => result.rowCount === 1));
assert.deepEqual((await pool.query("SELECT n FROM t")).rows, [{ n: 200 }]);
await pool.end();

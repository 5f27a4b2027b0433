import java.math.BigDecimal;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.StringJoiner;

/** The JDBC driver, against the server that the PG* variables name. */
public final class JdbcTest {
    private static final Timestamp NOON = Timestamp.valueOf("2026-03-01 12:00:00.5");

    private JdbcTest() {}

    private static void expect(String expected, ResultSet rows, String... columns)
            throws SQLException {
        StringJoiner all = new StringJoiner(" ; ");
        while (rows.next()) {
            StringJoiner row = new StringJoiner("|");
            for (String column : columns) {
                row.add(rows.getString(column));
            }
            all.add(row.toString());
        }
        rows.close();
        assert all.toString().equals(expected) : all;
    }

    private static void insert(Connection conn, int first, int count) throws SQLException {
        try (PreparedStatement insert =
                conn.prepareStatement("INSERT INTO orders VALUES (?, 1, ?, ?)")) {
            for (int i = first; i < first + count; i++) {
                insert.setLong(1, i);
                insert.setBigDecimal(2, BigDecimal.valueOf(i, 2));
                insert.setTimestamp(3, NOON);
                insert.addBatch();
            }
            assert insert.executeBatch().length == count;
        }
    }

    private static void batches(Connection conn, Statement sql) throws SQLException {
        sql.executeUpdate("INSERT INTO users (name) VALUES ('ann')",
                Statement.RETURN_GENERATED_KEYS);
        expect("1", sql.getGeneratedKeys(), "id");
        conn.setAutoCommit(false);
        insert(conn, 0, 2000);
        conn.commit();
        try {
            insert(conn, -5, 10);
            assert false : "a repeated key was accepted";
        } catch (BatchUpdateException e) {
            assert e.getSQLState().equals("23505") : e;
            conn.rollback();
        }
        // From its sixth run a statement is prepared on the server, and its values are binary.
        try (PreparedStatement read =
                conn.prepareStatement("SELECT * FROM orders WHERE id >= ? ORDER BY id")) {
            read.setFetchSize(300);
            for (int run = 0; run < 8; run++) {
                int next = run;
                read.setInt(1, run);
                try (ResultSet rows = read.executeQuery()) {
                    for (; rows.next(); next++) {
                        assert rows.getBigDecimal("amount").equals(BigDecimal.valueOf(next, 2));
                        assert rows.getTimestamp("at").equals(NOON);
                    }
                    assert next == 2000 && rows.getMetaData().getScale(3) == 2;
                    assert rows.getMetaData().getColumnTypeName(4).equals("timestamp");
                }
            }
        }
        conn.setAutoCommit(true);
    }

    private static void metadata(DatabaseMetaData meta) throws SQLException {
        expect("orders ; users", meta.getTables(null, "public", "%", new String[] {"TABLE"}),
                "TABLE_NAME");
        expect("id|serial|10|NO|YES ; name|varchar|40|YES|NO",
                meta.getColumns(null, "public", "users", "%"),
                "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE", "IS_AUTOINCREMENT");
        expect("id|1", meta.getPrimaryKeys(null, "public", "orders"), "COLUMN_NAME", "KEY_SEQ");
        expect("users|id|user_id", meta.getImportedKeys(null, "public", "orders"),
                "PKTABLE_NAME", "PKCOLUMN_NAME", "FKCOLUMN_NAME");
        expect("orders_pkey|id|A ; by_user|user_id|A ; by_user|at|D",
                meta.getIndexInfo(null, "public", "orders", false, true),
                "INDEX_NAME", "COLUMN_NAME", "ASC_OR_DESC");
        expect("public", meta.getSchemas(null, "pub%"), "TABLE_SCHEM");
        expect("bennu", meta.getCatalogs(), "TABLE_CAT");
        assert meta.getTypeInfo().next() && meta.getDatabaseMajorVersion() == 18;
    }

    public static void main(String[] args) throws SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT") + "/bennu";
        try (Connection conn =
                DriverManager.getConnection(url, System.getenv("PGUSER"),
                        System.getenv("PGPASSWORD"));
                Statement sql = conn.createStatement()) {
            sql.execute("CREATE TABLE users (id SERIAL PRIMARY KEY, name VARCHAR(40));"
                    + "CREATE TABLE orders (id BIGINT PRIMARY KEY, user_id INT REFERENCES users,"
                    + " amount DECIMAL(8,2), at TIMESTAMP);"
                    + "CREATE INDEX by_user ON orders (user_id, at DESC)");
            batches(conn, sql);
            metadata(conn.getMetaData());
        }
    }
}

import java.io.IOException;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.TimeZone;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Writes tables with HBase's Java client and with Phoenix, and prints their cells, so that
 * mapping_test.c can use them on a cluster without Phoenix. On a cluster with Phoenix:
 *
 * <pre>java @CONF/java-options -cp "$(cat CONF/classpath)" Recorder.java &gt; tables.txt</pre>
 *
 * <p>It prints these lines, in which bytes are hexadecimal:
 *
 * <pre>
 * table NAME FAMILY...
 * row KEY [FAMILY:QUALIFIER=VALUE]...
 * view the SQL that maps the table
 * twin the SQL that makes an ordinary table of that name, with the values that were written
 * </pre>
 */
public final class Recorder {
    private static final int ROWS = 30;
    private static final HexFormat HEX = HexFormat.of();
    private static final String[] LONGS = {"-9223372036854775808", "-256", "-1", "0", "1", "255",
        "256", "9223372036854775807"};
    private static final String[] INTS = {"-2147483648", "-7", "-1", "0", "7", "65536"};
    private static final String[] SMALL = {"-128", "-1", "0", "1", "127"};
    private static final String[] NATURAL = {"0", "1", "100", "127"};
    private static final String[] REALS =
        {"-Infinity", "-2.5", "-0.25", "0", "0.25", "1e10", "NaN"};
    private static final String[] DECIMALS = {"-1234.5", "-100", "-0.001", "0", "0.07", "1",
        "99.99",
        "100", "12345678901234567890123456789012345678",
        "-1234567890123456789012345678901234567.8"};
    private static final String[] TEXTS = {"a", "a b", "a!", "ab", "abc", "b", "it's", "é"};
    private static final String[] CODES = {"a", "a b", "ab", "abc", "z"};
    private static final String[] BINARIES = {"00", "0000", "00ff", "01", "61", "ff", "ff00"};
    private static final String[] DAYS = {"1969-12-31", "1970-01-01", "2000-01-01", "2024-02-29"};
    private static final String[] MILLIS = {"1960-06-01 12:00:00", "1969-12-31 23:59:59.999",
        "1970-01-01 00:00:00", "2024-03-10 02:30:00.25", "2024-03-10 02:30:00.251"};
    private static final String[] MICROS = {"1969-12-31 23:59:59.000001", "1970-01-01 00:00:00",
        "2024-03-10 02:30:00.25", "2024-03-10 02:30:00.250001"};
    private static final String[] TRUTHS = {"false", "true"};

    /** A column: its type to Bennu and to its writer, and what the writer makes of a value. */
    private record Kind(String sql, String written, Function<String, Object> make,
        String[] values) {
        Kind descending() {
            return new Kind(sql + " DESC", written + " DESC", make, values);
        }
    }

    private final Random random = new Random(1);
    private final PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    private final Connection hbase;

    private Recorder(Connection hbase) {
        this.hbase = hbase;
    }

    private static Timestamp time(String text) {
        return Timestamp.valueOf(text.contains(" ") ? text : text + " 00:00:00");
    }

    private static Kind bytes(String sql, Function<String, Object> make, String... values) {
        return new Kind(sql, "", make, values);
    }

    private static Kind phoenix(String type, Function<String, Object> make, String... values) {
        return new Kind(type, type, make, values);
    }

    /** Rows with different keys. A value outside the key may be null. */
    private List<List<String>> rows(List<Kind> key, List<Kind> others) {
        List<List<String>> rows = List.of(List.of());
        for (Kind kind : key) {
            List<List<String>> longer = new ArrayList<>();
            for (List<String> row : rows) {
                for (String value : kind.values()) {
                    longer.add(new ArrayList<>(row));
                    longer.get(longer.size() - 1).add(value);
                }
            }
            rows = longer;
        }
        Collections.shuffle(rows, random);
        rows = rows.subList(0, Math.min(ROWS, rows.size()));
        for (int i = 0; i < rows.size(); i++) {
            for (Kind kind : others) {
                boolean absent = rows.get(i).size() > key.size() && random.nextInt(8) == 0;
                rows.get(i).add(absent ? null : kind.values()[i % kind.values().length]);
            }
        }
        return rows;
    }

    private static String columns(List<Kind> key, List<Kind> others, Function<Kind, String> type) {
        List<String> columns = new ArrayList<>();
        List<String> parts = new ArrayList<>();
        for (Kind kind : key) {
            String name = "k" + (parts.size() + 1);
            columns.add(name + " " + type.apply(kind).replace(" DESC", "") + " NOT NULL");
            parts.add(name + (type.apply(kind).endsWith(" DESC") ? " DESC" : ""));
        }
        for (int i = 0; i < others.size(); i++) {
            columns.add((i % 2 == 0 ? "a.c" : "b.c") + (i + 1) + " " + type.apply(others.get(i)));
        }
        return "(" + String.join(", ", columns) + " CONSTRAINT pk PRIMARY KEY ("
            + String.join(", ", parts) + "))";
    }

    private void printCells(String name, Scan scan, Function<Cell, Boolean> wanted)
        throws IOException {
        try (Table table = hbase.getTable(TableName.valueOf(name));
            ResultScanner rows = table.getScanner(scan)) {
            out.println("table " + name + table.getDescriptor().getColumnFamilyNames().stream()
                .map(family -> " " + Bytes.toString(family)).collect(Collectors.joining()));
            for (Result row : rows) {
                out.println("row " + HEX.formatHex(row.getRow()) + row.listCells().stream()
                    .filter(wanted::apply)
                    .map(cell -> " " + Bytes.toString(CellUtil.cloneFamily(cell)) + ":"
                        + HEX.formatHex(CellUtil.cloneQualifier(cell)) + "="
                        + HEX.formatHex(CellUtil.cloneValue(cell)))
                    .collect(Collectors.joining()));
            }
        }
    }

    private void print(String name, String options, List<Kind> key, List<Kind> others,
        List<List<String>> rows) throws IOException {
        printCells(name, new Scan(), cell -> true);
        String columns = columns(key, others, Kind::sql);
        List<Kind> kinds = new ArrayList<>(key);
        kinds.addAll(others);
        List<String> tuples = new ArrayList<>();
        for (List<String> row : rows) {
            List<String> values = new ArrayList<>();
            for (String value : row) {
                String start = kinds.get(values.size()).sql().contains("BINARY") ? "'\\x" : "'";
                values.add(value == null ? "NULL" : start + value.replace("'", "''") + "'");
            }
            tuples.add("(" + String.join(",", values) + ")");
        }
        out.println("view CREATE VIEW " + name + " " + columns + " " + options);
        out.println("twin CREATE TABLE " + name + " " + columns + "; INSERT INTO " + name
            + " VALUES " + String.join(",", tuples));
    }

    private void writeBytes(String name, String options, String separator, List<Kind> key,
        List<Kind> others) throws IOException {
        TableName tableName = TableName.valueOf(name);
        if (hbase.getAdmin().tableExists(tableName)) {
            hbase.getAdmin().disableTable(tableName);
            hbase.getAdmin().deleteTable(tableName);
        }
        hbase.getAdmin().createTable(TableDescriptorBuilder.newBuilder(tableName)
            .setColumnFamily(ColumnFamilyDescriptorBuilder.of("a"))
            .setColumnFamily(ColumnFamilyDescriptorBuilder.of("b")).build());
        List<List<String>> rows = rows(key, others);
        try (Table table = hbase.getTable(tableName)) {
            for (List<String> row : rows) {
                byte[] rowkey = {};
                for (int i = 0; i < key.size(); i++) {
                    rowkey = Bytes.add(rowkey, Bytes.toBytes(i > 0 ? separator : ""),
                        (byte[]) key.get(i).make().apply(row.get(i)));
                }
                Put put = new Put(rowkey);
                for (int i = 0; i < others.size(); i++) {
                    String value = row.get(key.size() + i);
                    if (value != null) {
                        put.addColumn(Bytes.toBytes(i % 2 == 0 ? "a" : "b"),
                            Bytes.toBytes("c" + (i + 1)),
                            (byte[]) others.get(i).make().apply(value));
                    }
                }
                table.put(put);
            }
        }
        print(name, options, key, others, rows);
    }

    private void writeWithJavaClient() throws IOException {
        Kind big = bytes("BIGINT", v -> Bytes.toBytes(Long.parseLong(v)), LONGS);
        Kind integer = bytes("INTEGER", v -> Bytes.toBytes(Integer.parseInt(v)), INTS);
        Kind small = bytes("SMALLINT", v -> Bytes.toBytes(Short.parseShort(v)), SMALL);
        Kind tiny = bytes("TINYINT", v -> new byte[] {Byte.parseByte(v)}, SMALL);
        Kind real = bytes("REAL", v -> Bytes.toBytes(Float.parseFloat(v)), REALS);
        Kind wide = bytes("DOUBLE", v -> Bytes.toBytes(Double.parseDouble(v)), REALS);
        Kind decimal = bytes("DECIMAL", v -> Bytes.toBytes(new BigDecimal(v)), DECIMALS);
        Kind truth = bytes("BOOLEAN", v -> Bytes.toBytes(Boolean.parseBoolean(v)), TRUTHS);
        Kind text = bytes("VARCHAR", Bytes::toBytes, TEXTS);
        Kind code = bytes("CHAR(3)", v -> Bytes.toBytes(String.format("%-3s", v)), CODES);
        Kind binary = bytes("VARBINARY", HEX::parseHex, BINARIES);
        Kind day = bytes("DATE", v -> Bytes.toBytes(time(v).getTime()), DAYS);
        Kind instant = bytes("TIMESTAMP", v -> Bytes.toBytes(time(v).getTime()), MILLIS);
        Kind newest =
            bytes("TIMESTAMP DESC", v -> Bytes.toBytes(Long.MAX_VALUE - time(v).getTime()), MILLIS);
        Kind digits = bytes("INTEGER", Bytes::toBytes, INTS);
        List<Kind> one = List.of(integer);
        String bytes = "ENCODING='BYTES'";
        writeBytes("mapped_long", bytes, "", List.of(big), List.of(integer, small, tiny, real, wide,
            decimal, truth, text, code, binary, day, instant));
        writeBytes("mapped_ints", bytes, "", List.of(integer, small, tiny), one);
        writeBytes("mapped_reals", bytes, "", List.of(wide, real), one);
        writeBytes("mapped_newest", bytes, "", List.of(code, newest), one);
        writeBytes("mapped_times", bytes, "", List.of(truth, day, instant), one);
        writeBytes("mapped_binary", bytes, "", List.of(tiny, binary), one);
        writeBytes("mapped_text", "ENCODING='TEXT', SEPARATOR='#'", "#", List.of(text, digits,
            text),
            List.of(digits, bytes("DECIMAL", Bytes::toBytes, DECIMALS),
                bytes("TIMESTAMP", Bytes::toBytes, MICROS)));
    }

    private void writePhoenix(java.sql.Connection phoenix, String name, String options,
        List<Kind> key, List<Kind> others) throws IOException, SQLException {
        phoenix.createStatement().execute("DROP TABLE IF EXISTS " + name);
        phoenix.createStatement()
            .execute("CREATE TABLE " + name + columns(key, others, Kind::written) + options);
        List<List<String>> rows = rows(key, others);
        PreparedStatement upsert = phoenix.prepareStatement("UPSERT INTO " + name + " VALUES (?"
            + ",?".repeat(key.size() + others.size() - 1) + ")");
        for (List<String> row : rows) {
            for (int i = 0; i < row.size(); i++) {
                Kind kind = i < key.size() ? key.get(i) : others.get(i - key.size());
                upsert.setObject(i + 1, row.get(i) == null ? null : kind.make().apply(row.get(i)));
            }
            upsert.execute();
        }
        phoenix.commit();
        print(name, "", key, others, rows);
    }

    private void writeWithPhoenix(java.sql.Connection jdbc) throws IOException, SQLException {
        Kind big = phoenix("BIGINT", Long::valueOf, LONGS);
        Kind integer = phoenix("INTEGER", Integer::valueOf, INTS);
        Kind tiny = phoenix("TINYINT", Byte::valueOf, SMALL);
        Kind natural = phoenix("UNSIGNED_INT", Integer::valueOf, NATURAL);
        Kind real = new Kind("REAL", "FLOAT", Float::valueOf, new String[] {"-2.5", "0", "1e10"});
        Kind wide = phoenix("DOUBLE", Double::valueOf, "-1e100", "-0.25", "0", "0.25", "1e10");
        Kind decimal = phoenix("DECIMAL", BigDecimal::new, DECIMALS);
        Kind truth = phoenix("BOOLEAN", Boolean::valueOf, TRUTHS);
        Kind text = phoenix("VARCHAR", v -> v, TEXTS);
        Kind code = phoenix("CHAR(3)", v -> v, CODES);
        Kind binary = phoenix("VARBINARY", HEX::parseHex, BINARIES);
        Kind date =
            new Kind("TIMESTAMP", "DATE", v -> new java.sql.Date(time(v).getTime()), MILLIS);
        Kind instant = phoenix("TIMESTAMP", Recorder::time, MICROS);
        List<Kind> one = List.of(integer);
        writePhoenix(jdbc, "MAPPED_P_LONG", "", List.of(big), List.of(integer, tiny, natural, real,
            wide, decimal, truth, text, code, binary, date, instant,
            phoenix("SMALLINT", Short::valueOf, SMALL),
            phoenix("UNSIGNED_TINYINT", Byte::valueOf, NATURAL),
            phoenix("UNSIGNED_SMALLINT", Short::valueOf, NATURAL),
            phoenix("UNSIGNED_LONG", Long::valueOf, NATURAL),
            phoenix("UNSIGNED_FLOAT", Float::valueOf, NATURAL),
            phoenix("UNSIGNED_DOUBLE", Double::valueOf, NATURAL),
            phoenix("UNSIGNED_TIMESTAMP", Recorder::time, MICROS[1], MICROS[3])));
        writePhoenix(jdbc, "MAPPED_P_ORDERS", " SALT_BUCKETS=4",
            List.of(integer, instant.descending(), text), one);
        writePhoenix(jdbc, "MAPPED_P_TEXTS", " COLUMN_ENCODED_BYTES=0",
            List.of(text, text.descending()), List.of(integer, text));
        writePhoenix(jdbc, "MAPPED_P_DECIMALS", " COLUMN_ENCODED_BYTES=1",
            List.of(decimal, decimal.descending()), one);
        writePhoenix(jdbc, "MAPPED_P_DESCENDING", "",
            List.of(text.descending(), code.descending(), natural.descending()), one);
        writePhoenix(jdbc, "MAPPED_P_OTHERS", "",
            List.of(truth.descending(), date, wide.descending(), binary), one);
        jdbc.createStatement().execute("DROP TABLE IF EXISTS MAPPED_P_PACKED");
        jdbc.createStatement().execute("CREATE IMMUTABLE TABLE MAPPED_P_PACKED (k INTEGER PRIMARY "
            + "KEY, v INTEGER) IMMUTABLE_STORAGE_SCHEME=SINGLE_CELL_ARRAY_WITH_OFFSETS");
        printCells("MAPPED_P_PACKED", new Scan(), cell -> true);
        List<String> read = List.of("TABLE_TYPE", "SALT_BUCKETS", "IMMUTABLE_STORAGE_SCHEME",
            "ENCODING_SCHEME", "COLUMN_QUALIFIER", "DATA_TYPE", "COLUMN_SIZE", "KEY_SEQ",
            "SORT_ORDER", "COLUMN_DEF");
        printCells("SYSTEM.CATALOG",
            new Scan().setStartStopRowForPrefixScan(Bytes.toBytes("\0\0MAP")),
            cell -> read.contains(Bytes.toString(CellUtil.cloneQualifier(cell))));
    }

    public static void main(String[] arguments) throws IOException, SQLException {
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        Configuration configuration = HBaseConfiguration.create();
        String url = "jdbc:phoenix+zk:127.0.0.1:"
            + configuration.get("hbase.zookeeper.property.clientPort");
        try (Connection hbase = ConnectionFactory.createConnection(configuration);
            java.sql.Connection phoenix = DriverManager.getConnection(url)) {
            Recorder recorder = new Recorder(hbase);
            recorder.writeWithJavaClient();
            recorder.writeWithPhoenix(phoenix);
        }
        System.exit(0); // Phoenix leaves threads running.
    }
}

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.Arrays;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ConnectionFactory;

/** Apache Phoenix's side of workloads/cluster.c, whose rows, steps and sizes it repeats. */
public final class PhoenixWorker {
    private static final int BATCH = 1000;
    private static final int PER_USER = 20;
    private static final int PER_ITEM = 5;
    private static final int QUERY_RUNS = 3;
    private static final int WARMING_SECONDS = 60;
    private static final long STRIDE = 2654435761L;
    private static final String[] STATUSES = {"paid", "shipped", "delivered", "returned"};
    /** Spares a catalog call for each statement, and a walk through a block for each read. */
    private static final String OPTIONS = "UPDATE_CACHE_FREQUENCY='NEVER', BLOOMFILTER='ROW', "
        + "DATA_BLOCK_ENCODING='ROW_INDEX_V1'";
    private static final String[][] QUERIES = {
        {"count and sum", "SELECT count(*), sum(cents) FROM orders"},
        {"filtered GROUP BY", "SELECT status, count(*), sum(cents), max(item) FROM orders "
            + "WHERE cents >= 20000 GROUP BY status"},
        {"top 10", "SELECT user_id, at, cents FROM orders ORDER BY cents DESC, user_id, at "
            + "LIMIT 10"},
    };

    private final Connection connection;
    private final double scale;
    /** Nothing is reported until then. */
    private boolean warm;

    private PhoenixWorker(Connection connection, double scale) {
        this.connection = connection;
        this.scale = scale;
    }

    private static long hash(long number) {
        long value = number + 1;
        value = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
        value = (value ^ (value >>> 27)) * 0x94d049bb133111ebL;
        return (value ^ (value >>> 31)) >>> 1;
    }

    private static long timeOf(long number) {
        return 1767225600L + number % PER_USER * 604800 + hash(number) % 604800;
    }

    private long scaled(long count) {
        return Math.max((long) (count * scale / BATCH), 1) * BATCH;
    }

    private void print(String name, String unit, double value, Long digest) {
        String answer = digest == null ? "" : "\t" + Long.toHexString(digest) + " 0 0";
        if (warm) {
            System.out.println(name + "\t" + unit + "\t" + value + answer);
        }
    }

    private static double secondsSince(long start) {
        return (System.nanoTime() - start) / 1e9;
    }

    private static long loopbackBytes() throws IOException {
        Path counter = Path.of("/sys/class/net/lo/statistics/tx_bytes");
        return Long.parseLong(Files.readString(counter).trim());
    }

    private void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private void create(String table, long count, boolean indexed) throws SQLException {
        long users = count / PER_USER;
        String sql = "CREATE TABLE " + table + " (user_id BIGINT NOT NULL, at BIGINT NOT NULL, "
            + "item BIGINT, cents BIGINT, status VARCHAR, note VARCHAR "
            + "CONSTRAINT pk PRIMARY KEY (user_id, at DESC)) " + OPTIONS + " SPLIT ON (?, ?, ?)";
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 1; i <= 3; i++) {
                long key = (users * i / 4 * 2 - 1) ^ Long.MIN_VALUE;
                statement.setBytes(i, ByteBuffer.allocate(8).putLong(key).array());
            }
            statement.execute();
        }
        if (indexed) {
            execute("CREATE INDEX " + table + "_item ON " + table + " (item) INCLUDE (cents)");
        }
    }

    private double write(String table, long count) throws SQLException {
        long start = System.nanoTime();
        String sql = "UPSERT INTO " + table + " VALUES (?, ?, ?, ?, ?, ?)";
        try (PreparedStatement upsert = connection.prepareStatement(sql)) {
            for (long i = 0; i < count; i++) {
                long number = i * STRIDE % count;
                long hash = hash(number);
                upsert.setLong(1, number / PER_USER * 2);
                upsert.setLong(2, timeOf(number));
                upsert.setLong(3, (hash >> 20) % (count / PER_ITEM) * 2);
                upsert.setLong(4, (hash >> 8) % 100000);
                upsert.setString(5, STATUSES[(int) (hash >> 61)]);
                upsert.setString(6, "leave it at the door, " + hash);
                upsert.executeUpdate();
                if (i % BATCH == BATCH - 1) {
                    connection.commit();
                }
            }
        }
        return count / secondsSince(start);
    }

    /** Whatever the order of the rows. A text counts by its length. */
    private static long digest(PreparedStatement query, boolean[] isText) throws SQLException {
        long sum = 0;
        try (ResultSet rows = query.executeQuery()) {
            while (rows.next()) {
                long row = 0;
                for (int i = 0; i < isText.length; i++) {
                    long value = isText[i] ? rows.getString(i + 1).length() : rows.getLong(i + 1);
                    row = row * 31 + value;
                }
                sum += hash(row);
            }
        }
        return sum;
    }

    private static boolean[] textColumns(PreparedStatement query) throws SQLException {
        boolean[] isText = new boolean[query.getMetaData().getColumnCount()];
        for (int i = 0; i < isText.length; i++) {
            isText[i] = query.getMetaData().getColumnType(i + 1) == Types.VARCHAR;
        }
        return isText;
    }

    /** With two parameters, a key is an order's number. */
    private void read(String name, String sql, long reads, long keys) throws SQLException {
        try (PreparedStatement query = connection.prepareStatement(sql)) {
            boolean[] isText = textColumns(query);
            boolean whole = query.getParameterMetaData().getParameterCount() == 2;
            long start = 0;
            long sum = 0;
            for (long i = 0; i < reads + reads / 5; i++) {
                start = i == reads / 5 ? System.nanoTime() : start;
                long key = hash(~i) % keys;
                query.setLong(1, whole ? key / PER_USER * 2 : key * 2);
                if (whole) {
                    query.setLong(2, timeOf(key));
                }
                sum += digest(query, isText);
            }
            print(name, "/s", reads / secondsSince(start), sum);
        }
    }

    private void aggregate(String name, String sql) throws SQLException, IOException {
        try (PreparedStatement query = connection.prepareStatement(sql)) {
            boolean[] isText = textColumns(query);
            double[] times = new double[QUERY_RUNS];
            long sum = digest(query, isText);
            long bytes = Long.MAX_VALUE;
            for (int i = 0; i < times.length; i++) {
                long before = loopbackBytes();
                long start = System.nanoTime();
                sum += digest(query, isText);
                times[i] = secondsSince(start);
                bytes = Math.min(bytes, loopbackBytes() - before);
            }
            Arrays.sort(times);
            print(name, "ms", times[QUERY_RUNS / 2] * 1000, sum);
            print(name + ": network", "kB", bytes / 1e3, null);
        }
    }

    private void drop(String... tables) throws SQLException {
        for (String table : tables) {
            execute("DROP TABLE IF EXISTS " + table);
        }
    }

    private void run(Admin admin) throws SQLException, IOException {
        long indexed = scaled(100000);
        long count = scaled(500000);
        drop("indexed", "orders");
        create("indexed", indexed, true);
        create("orders", count, false);
        print("upserts with a covering index", "/s", write("indexed", indexed), null);
        print("upserts, 1,000 to a batch", "/s", write("orders", count), null);
        for (String table : new String[] {"ORDERS", "INDEXED", "INDEXED_ITEM"}) {
            admin.flush(TableName.valueOf(table));
        }
        for (String[] query : QUERIES) {
            aggregate(query[0], query[1]);
        }
        read("point reads", "SELECT item, cents, status, note FROM orders "
            + "WHERE user_id = ? AND at = ?", scaled(12000), count);
        read("latest 10 of a user", "SELECT at, item, cents, status FROM orders "
            + "WHERE user_id = ? ORDER BY at DESC LIMIT 10", scaled(8000), count / PER_USER);
        read("5 rows by a covering index", "SELECT user_id, cents FROM indexed WHERE item = ?",
            scaled(4000), indexed / PER_ITEM);
        drop("indexed", "orders");
    }

    /** Takes the scale. */
    public static void main(String[] arguments) throws SQLException, IOException {
        Configuration configuration = HBaseConfiguration.create();
        Properties settings = new Properties();
        settings.setProperty("phoenix.query.global.metrics.enabled", "false");
        settings.setProperty("phoenix.schema.dropMetaData", "true");
        String url = "jdbc:phoenix+zk:127.0.0.1:"
            + configuration.get("hbase.zookeeper.property.clientPort");
        try (Connection connection = DriverManager.getConnection(url, settings);
             var cluster = ConnectionFactory.createConnection(configuration);
             Admin admin = cluster.getAdmin()) {
            connection.setAutoCommit(false);
            var worker = new PhoenixWorker(connection, Double.parseDouble(arguments[0]));
            int runs = Integer.parseInt(System.getenv().getOrDefault("BENCH_RUNS", "1"));
            for (long start = System.nanoTime(); !worker.warm;) {
                worker.run(admin);
                worker.warm = secondsSince(start) >= WARMING_SECONDS * Math.min(worker.scale, 1);
            }
            for (int run = 0; run < runs; run++) {
                worker.run(admin);
            }
        }
        System.exit(0);
    }
}

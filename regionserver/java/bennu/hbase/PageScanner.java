package bennu.hbase;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.regionserver.Region;
import org.apache.hadoop.hbase.regionserver.RegionScanner;
import org.apache.hadoop.hbase.regionserver.ScannerContext;
import org.apache.hadoop.hbase.regionserver.Shipper;

/** Stands in for a scan's scanner, and gives one cell: the reply to the scan's request. */
final class PageScanner implements RegionScanner {
    /** A block ends with the row that takes it past this, so that it stays in the CPU's cache. */
    private static final int BLOCK_SIZE = 128 << 10;

    private final Region region;
    private final Scan scan;
    private final RegionScanner given;
    private final List<Cell> row = new ArrayList<>();
    private final Block block = new Block();
    private byte[] request;
    private RegionScanner current;
    private boolean more = true;

    PageScanner(Region region, Scan scan, RegionScanner given, byte[] request) {
        this.region = region;
        this.scan = scan;
        this.given = given;
        this.request = request;
        current = given;
    }

    /** For the library: goes on to the rows from {@code low} on and before {@code high}. */
    void seek(byte[] low, byte[] high) throws IOException {
        // A copy keeps the filters that access control has put on the scan.
        Scan next = scan.isReversed()
            ? new Scan(scan).withStartRow(high, high.length == 0).withStopRow(low, true)
            : new Scan(scan).withStartRow(low, true).withStopRow(high, false);
        closeCurrent();
        current = region.getScanner(next);
        more = true;
    }

    /** For the library: reads up to so many rows into {@link #cells}. A size of 0 is the end. */
    int read(int rows) throws IOException {
        block.clear();
        int count = 0;
        while (more && count < rows && block.size() < BLOCK_SIZE) {
            more = current.nextRaw(row);
            count += row.isEmpty() ? 0 : 1;
            block.add(row);
            row.clear();
        }
        // The cells are copied, so the cache need not keep their blocks until the reply has gone.
        if (more && current instanceof Shipper) {
            ((Shipper) current).shipped();
        }
        return block.size();
    }

    /** For the library. */
    byte[] cells() {
        return block.array();
    }

    private void closeCurrent() throws IOException {
        RegionScanner closing = current;
        current = given;
        if (closing != given) {
            closing.close();
        }
    }

    @Override
    public boolean nextRaw(List<Cell> result) throws IOException {
        byte[] pending = request;
        request = null;
        try {
            if (pending != null) {
                result.add(BennuObserver.answer(Native.runPage(pending, this)));
            }
        } catch (RuntimeException | Error e) {
            throw BennuObserver.contain(e);
        } finally {
            closeCurrent();
        }
        return false;
    }

    @Override
    public boolean nextRaw(List<Cell> result, ScannerContext context) throws IOException {
        return nextRaw(result);
    }

    @Override
    public boolean next(List<Cell> result, ScannerContext context) throws IOException {
        return nextRaw(result);
    }

    @Override
    public void close() throws IOException {
        given.close();
    }

    @Override
    public RegionInfo getRegionInfo() {
        return given.getRegionInfo();
    }

    @Override
    public boolean isFilterDone() {
        return false;
    }

    @Override
    public boolean reseek(byte[] target) throws IOException {
        throw new IOException("a page of a fragment cannot be sought in");
    }

    @Override
    public long getMaxResultSize() {
        return given.getMaxResultSize();
    }

    @Override
    public long getMvccReadPoint() {
        return given.getMvccReadPoint();
    }

    @Override
    public int getBatch() {
        return given.getBatch();
    }
}

package bennu.hbase;

import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CoprocessorEnvironment;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessor;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;
import org.apache.hadoop.hbase.regionserver.RegionScanner;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.wal.WALEdit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Bennu's coprocessor, one for each region. It moves bytes between HBase and libbennu_region;
 * kv/hbase/push/observer.h states what clients expect of it.
 *
 * <p>Without the library it does nothing, so clients find the server as they find one without the
 * coprocessor. Only an IOException leaves a hook, because HBase may abort on anything else.
 */
public final class BennuObserver implements RegionCoprocessor, RegionObserver {
    /** The family of requests and answers. */
    static final byte[] FAMILY = Bytes.toBytes(".bennu");

    private static final Logger LOG = LoggerFactory.getLogger(BennuObserver.class);
    private static final byte[] SPACE_VALUE = Bytes.toBytes("bennu.space");
    private static final String PAGE_ATTRIBUTE = "bennu.page";
    private static final byte[] ANSWER_ROW = {0};

    private final RowLocks locks = new RowLocks();
    private final ConcurrentMap<Object, Requests> writing = new ConcurrentHashMap<>();
    /** The library's handle, or 0 if writes are not observed. */
    private volatile long table;

    static Cell answer(byte[] value) {
        return new KeyValue(ANSWER_ROW, FAMILY, HConstants.EMPTY_BYTE_ARRAY, 0, value);
    }

    static IOException contain(Throwable cause) {
        return new DoNotRetryIOException("Bennu's coprocessor failed: " + cause, cause);
    }

    @Override
    public Optional<RegionObserver> getRegionObserver() {
        return Optional.of(this);
    }

    @Override
    @SuppressWarnings("rawtypes")
    public void start(CoprocessorEnvironment environment) {
        try {
            byte[] space = ((RegionCoprocessorEnvironment) environment).getRegion()
                .getTableDescriptor().getValue(SPACE_VALUE);
            if (Native.PROBLEM != null) {
                LOG.warn("Bennu's clients will do this region's work: {}", Native.PROBLEM);
            } else if (space != null) {
                table = Native.openTable(space);
            }
        } catch (IOException | RuntimeException | Error e) {
            LOG.warn("Bennu's clients will check this region's writes", e);
        }
    }

    @Override
    @SuppressWarnings("rawtypes")
    public synchronized void stop(CoprocessorEnvironment environment) {
        long closing = table;
        table = 0;
        // HBase also stops a coprocessor that it gives up on, perhaps while a write is in it.
        if (closing != 0 && writing.isEmpty()) {
            Native.closeTable(closing);
        }
    }

    @Override
    public RegionScanner postScannerOpen(ObserverContext<RegionCoprocessorEnvironment> context,
        Scan scan, RegionScanner scanner) throws IOException {
        try {
            byte[] request = scan.getAttribute(PAGE_ATTRIBUTE);
            if (request == null || Native.PROBLEM != null || scanner instanceof PageScanner) {
                return scanner;
            }
            return new PageScanner(context.getEnvironment().getRegion(), scan, scanner, request);
        } catch (RuntimeException | Error e) {
            throw contain(e);
        }
    }

    @Override
    public void prePut(ObserverContext<RegionCoprocessorEnvironment> context, Put put, WALEdit edit)
        throws IOException {
        try {
            if (table != 0) {
                Requests.setAside(put);
            }
        } catch (RuntimeException | Error e) {
            throw contain(e);
        }
    }

    @Override
    public void preBatchMutate(ObserverContext<RegionCoprocessorEnvironment> context,
        MiniBatchOperationInProgress<Mutation> batch) throws IOException {
        if (table == 0) {
            return;
        }
        try {
            Requests requests = new Requests(context.getEnvironment().getRegion(), batch);
            writing.put(batch, requests);
            long handle = table;
            if (handle == 0) {
                throw new IOException("Bennu's coprocessor has been stopped");
            }
            byte[][] rows = new byte[batch.size()][];
            for (int i = 0; i < rows.length; i++) {
                rows[i] = batch.getOperation(i).getRow();
            }
            locks.acquire(batch, rows);
            requests.judge(handle);
        } catch (RuntimeException | Error e) {
            throw contain(e);
        }
    }

    @Override
    public void postBatchMutateIndispensably(ObserverContext<RegionCoprocessorEnvironment> context,
        MiniBatchOperationInProgress<Mutation> batch, boolean success) throws IOException {
        try {
            locks.release(batch);
            Requests requests = writing.remove(batch);
            if (requests != null && success) {
                requests.answer();
            }
        } catch (RuntimeException | Error e) {
            throw contain(e);
        }
    }
}

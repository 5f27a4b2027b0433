package bennu.hbase;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.hbase.RegionTooBusyException;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Exclusive locks on a region's rows. HBase's own are shared between ordinary batches.
 * A batch takes its rows in key order, so no two wait for each other.
 */
final class RowLocks {
    private static final long WAIT_SECONDS = 30;

    private final ConcurrentMap<ByteBuffer, Holder> byRow = new ConcurrentHashMap<>();
    private final ConcurrentMap<Object, Holder> byBatch = new ConcurrentHashMap<>();

    /** Sorts {@code rows}, which may repeat. Call {@link #release} whether or not this fails. */
    void acquire(Object batch, byte[][] rows) throws IOException {
        Holder holder = new Holder();
        byBatch.put(batch, holder);
        Arrays.sort(rows, Bytes.BYTES_COMPARATOR);
        for (byte[] row : rows) {
            ByteBuffer key = ByteBuffer.wrap(row);
            holder.rows.add(key);
            Holder other = byRow.putIfAbsent(key, holder);
            while (other != null && other != holder) {
                other.await();
                other = byRow.putIfAbsent(key, holder);
            }
        }
    }

    void release(Object batch) {
        Holder holder = byBatch.remove(batch);
        if (holder != null) {
            for (ByteBuffer key : holder.rows) {
                byRow.remove(key, holder);
            }
            holder.released.countDown();
        }
    }

    private static final class Holder {
        private final List<ByteBuffer> rows = new ArrayList<>();
        private final CountDownLatch released = new CountDownLatch(1);

        void await() throws IOException {
            try {
                if (!released.await(WAIT_SECONDS, TimeUnit.SECONDS)) {
                    throw new RegionTooBusyException("timed out waiting for a row's lock");
                }
            } catch (InterruptedException e) {
                // A closing region interrupts its handlers, and the client then retries.
                throw (IOException) new InterruptedIOException().initCause(e);
            }
        }
    }
}

package bennu.hbase;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HConstants.OperationStatusCode;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;
import org.apache.hadoop.hbase.regionserver.OperationStatus;
import org.apache.hadoop.hbase.regionserver.Region;
import org.apache.hadoop.hbase.util.Bytes;

/** The requests of one batch of writes, which the library turns into cells and answers. */
final class Requests {
    /** The attributes in which a request waits between two hooks. */
    private static final String READS = "bennu.reads";
    private static final String BLIND = "bennu.blind";
    /** The library gets the requests in rounds of about so many bytes. */
    private static final int ROUND_SIZE = 1 << 20;

    private final Region region;
    private final MiniBatchOperationInProgress<Mutation> batch;
    private final byte[][] answers;

    Requests(Region region, MiniBatchOperationInProgress<Mutation> batch) {
        this.region = region;
        this.batch = batch;
        answers = new byte[batch.size()][];
    }

    /** Takes the request out of a put's cells, before HBase finds that its family is unknown. */
    static void setAside(Put put) {
        List<Cell> cells = put.getFamilyCellMap().get(BennuObserver.FAMILY);
        if (cells != null && cells.size() == 1 && put.getFamilyCellMap().size() == 1) {
            Cell cell = cells.get(0);
            put.setAttribute(cell.getQualifierLength() > 0 ? READS : BLIND,
                CellUtil.cloneValue(cell));
            put.getFamilyCellMap().clear();
        }
    }

    /** Puts cells in the place of each request. The rows must be locked. */
    void judge(long table) throws IOException {
        Block input = new Block();
        List<Integer> round = new ArrayList<>();
        TreeSet<byte[]> rows = new TreeSet<>(Bytes.BYTES_COMPARATOR);
        for (int i = 0; i < batch.size(); i++) {
            Mutation put = batch.getOperation(i);
            byte[] reading = put.getAttribute(READS);
            byte[] request = reading != null ? reading : put.getAttribute(BLIND);
            if (request == null || !has(i, OperationStatusCode.NOT_RUN)) {
                continue;
            }
            if (!rows.add(put.getRow())) {
                refuse(i, "bennu:08P01:a batch has two requests for one row");
                continue;
            }
            input.addSized(put.getRow());
            input.addSized(request);
            input.addSized(reading != null
                ? region.get(new Get(put.getRow()), false) : Collections.<Cell>emptyList());
            round.add(i);
            if (input.size() >= ROUND_SIZE) {
                judgeRound(table, input, round);
            }
        }
        judgeRound(table, input, round);
    }

    /** Gives the requests that were written their answers. */
    void answer() {
        for (int i = 0; i < answers.length; i++) {
            if (answers[i] != null && has(i, OperationStatusCode.SUCCESS)) {
                succeed(i);
            }
        }
    }

    private boolean has(int index, OperationStatusCode code) {
        return batch.getOperationStatus(index).getOperationStatusCode() == code;
    }

    private void refuse(int index, String message) {
        batch.setOperationStatus(index,
            new OperationStatus(OperationStatusCode.SANITY_CHECK_FAILURE, message));
    }

    private void succeed(int index) {
        batch.setOperationStatus(index, answers[index] == null ? OperationStatus.SUCCESS
            : new OperationStatus(OperationStatusCode.SUCCESS,
                Result.create(new Cell[] {BennuObserver.answer(answers[index])})));
    }

    private void judgeRound(long table, Block input, List<Integer> round) throws IOException {
        if (round.isEmpty()) {
            return;
        }
        ByteBuffer verdicts = ByteBuffer.wrap(Native.observe(table, input.array(), input.size()));
        for (int index : round) {
            Map<byte[], List<Cell>> families = batch.getOperation(index).getFamilyCellMap();
            takeCells(verdicts, families);
            answers[index] = takeBytes(verdicts);
            byte[] error = takeBytes(verdicts);
            if (error != null) {
                refuse(index, Bytes.toString(error));
            } else if (families.isEmpty()) {
                succeed(index);
            } else if (!hasAll(families)) {
                // HBase has checked the families already, and would fail after logging the write.
                refuse(index, "bennu:42703:the table lacks a family that the write names");
            }
        }
        input.clear();
        round.clear();
    }

    private boolean hasAll(Map<byte[], List<Cell>> families) {
        for (byte[] family : families.keySet()) {
            if (region.getStore(family) == null) {
                return false;
            }
        }
        return true;
    }

    private static void takeCells(ByteBuffer verdicts, Map<byte[], List<Cell>> families) {
        int end = verdicts.getInt() + verdicts.position();
        while (verdicts.position() < end) {
            Cell cell = new KeyValue(takeBytes(verdicts));
            families.computeIfAbsent(CellUtil.cloneFamily(cell), name -> new ArrayList<>(1))
                .add(cell);
        }
    }

    /** Null for none. */
    private static byte[] takeBytes(ByteBuffer verdicts) {
        int size = verdicts.getInt();
        int start = verdicts.position();
        verdicts.position(start + size);
        return size == 0 ? null : Arrays.copyOfRange(verdicts.array(), start, start + size);
    }
}

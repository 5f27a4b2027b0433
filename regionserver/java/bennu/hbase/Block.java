package bennu.hbase;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hbase.ByteBufferKeyValue;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.KeyValueUtil;

/** Bytes on their way to the library. Cells take the form that KeyValueCodec gives them. */
final class Block {
    private static final int FIRST_CAPACITY = 4096;

    private ByteBuffer buffer = ByteBuffer.allocate(FIRST_CAPACITY);
    private int size;

    byte[] array() {
        return buffer.array();
    }

    int size() {
        return size;
    }

    void clear() {
        size = 0;
    }

    /** Adds a length, and room for so many bytes after it. Returns where they go. */
    private int addRoom(int length) {
        int start = size + Integer.BYTES;
        int end = Math.addExact(start, length);
        if (end > buffer.capacity()) {
            buffer = ByteBuffer.wrap(Arrays.copyOf(array(), Math.max(end, 2 * buffer.capacity())));
        }
        buffer.putInt(size, length);
        size = end;
        return start;
    }

    void addSized(byte[] bytes) {
        int start = addRoom(bytes.length);
        System.arraycopy(bytes, 0, array(), start, bytes.length);
    }

    void addSized(List<Cell> cells) {
        int start = addRoom(0);
        add(cells);
        buffer.putInt(start - Integer.BYTES, size - start);
    }

    void add(List<Cell> cells) {
        for (int i = 0; i < cells.size(); i++) {
            add(cells.get(i));
        }
    }

    /** Cells from memstores and from files without an encoding have this form already. */
    private void add(Cell cell) {
        if (cell instanceof KeyValue) {
            KeyValue whole = (KeyValue) cell;
            int start = addRoom(whole.getLength());
            System.arraycopy(whole.getBuffer(), whole.getOffset(), array(), start, size - start);
        } else if (cell instanceof ByteBufferKeyValue) {
            int start = addRoom(cell.getSerializedSize());
            ((ByteBufferKeyValue) cell).write(buffer, start);
        } else {
            int start = addRoom(KeyValueUtil.getSerializedSize(cell, false));
            KeyValueUtil.appendToByteArray(cell, array(), start, false);
        }
    }
}

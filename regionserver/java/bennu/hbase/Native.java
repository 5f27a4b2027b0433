package bennu.hbase;

import java.io.IOException;

/** The entry points of libbennu_region, where all of the coprocessor's logic is. */
final class Native {
    /** Changes with these methods and their buffers. regionserver/entry.c has the same number. */
    private static final int INTERFACE_VERSION = 1;

    /** Why the library cannot be used, or null if it can. */
    static final String PROBLEM = load();

    private Native() {
    }

    private static String load() {
        try {
            System.loadLibrary("bennu_region");
            return interfaceVersion() == INTERFACE_VERSION
                ? null : "libbennu_region and the jar are of different versions";
        } catch (LinkageError | SecurityException e) {
            return e.toString();
        }
    }

    private static native int interfaceVersion();

    /** Returns a handle for {@link #observe}, which any number of threads may use at once. */
    static native long openTable(byte[] space) throws IOException;

    static native void closeTable(long table);

    /**
     * Judges a batch of writes. For each, the input has its row, its request and the stored cells,
     * and the result has the cells to write, the answer and the error. Each of these follows its
     * size, in four bytes.
     */
    static native byte[] observe(long table, byte[] writes, int size) throws IOException;

    /** Runs one page of a fragment over the cells of {@code source}, and returns the reply. */
    static native byte[] runPage(byte[] request, PageScanner source) throws IOException;
}

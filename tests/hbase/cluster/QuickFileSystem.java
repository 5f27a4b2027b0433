import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Hadoop's local file system, leaving permissions to the umask. Without its native library Hadoop
 * runs chmod for every file and folder that it makes, which takes most of the time of DDL.
 */
public final class QuickFileSystem extends LocalFileSystem {
    /** Called by Hadoop. */
    public QuickFileSystem() {
        super(new RawLocalFileSystem() {
            @Override
            public void setPermission(Path path, FsPermission permission) {
                // The umask has done enough.
            }
        });
    }
}

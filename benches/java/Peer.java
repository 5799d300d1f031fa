import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;

/**
 * What one would write with Flink's own classes.
 *
 * <pre>
 * Peer walk ROOT    stats every file and loads every _metadata; prints how many files there are
 * Peer parse FILE   prints the median nanoseconds that loading it from memory takes, once warm
 * </pre>
 */
public class Peer {
    static volatile CheckpointMetadata loaded;
    static long files;

    static void load(byte[] bytes, Path file) throws IOException {
        loaded = Checkpoints.loadCheckpointMetadata(
                new DataInputStream(new ByteArrayInputStream(bytes)),
                Peer.class.getClassLoader(),
                "file:" + file.getParent());
    }

    static long walk(Path root) throws IOException {
        Files.walkFileTree(root, new SimpleFileVisitor<Path>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) throws IOException {
                files++;
                if (file.endsWith("_metadata")) {
                    load(Files.readAllBytes(file), file);
                }
                return FileVisitResult.CONTINUE;
            }
        });
        return files;
    }

    static long parse(Path file) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        List<Long> times = new ArrayList<>();
        for (long end = System.nanoTime() + 6_000_000_000L; System.nanoTime() < end || times.size() < 6; ) {
            long began = System.nanoTime();
            load(bytes, file);
            times.add(System.nanoTime() - began);
        }
        List<Long> warm = times.subList(times.size() / 2, times.size());
        Collections.sort(warm);
        return warm.get(warm.size() / 2);
    }

    public static void main(String[] args) throws IOException {
        Path path = Path.of(args[1]);
        System.out.println(args[0].equals("walk") ? walk(path) : parse(path));
    }
}

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.server.namenode.EditLogFileOutputStream;

/** What the clusters share. Each has its own JVM, because Hadoop keeps security settings in static fields. */
final class Clusters {
    /** One DataNode, with Hadoop's defaults except for these settings. */
    static MiniDFSCluster.Builder builder(Path home, Map<String, String> settings) {
        // Hadoop's threads would keep a cluster that failed to start alive, and the script waiting.
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        EditLogFileOutputStream.setShouldSkipFsyncForTesting(true);
        Configuration conf = new HdfsConfiguration();
        conf.set("hadoop.tmp.dir", home.resolve("tmp").toString());
        settings.forEach(conf::set);
        return new MiniDFSCluster.Builder(conf, home.resolve("data").toFile());
    }

    /** Writes the client's settings, then the file "address", which tells the script that all is ready. */
    static void publish(Path home, Map<String, String> client, String address) throws IOException {
        StringBuilder core = new StringBuilder(), hdfs = new StringBuilder();
        Map<String, String> settings = new TreeMap<>(client);
        settings.put("dfs.replication", "1");
        settings.forEach((key, value) -> (key.startsWith("dfs.") ? hdfs : core)
                .append("  <property><name>%s</name><value>%s</value></property>\n".formatted(key, value)));
        Path conf = Files.createDirectories(home.resolve("conf"));
        Files.writeString(conf.resolve("core-site.xml"), "<configuration>\n" + core + "</configuration>\n");
        Files.writeString(conf.resolve("hdfs-site.xml"), "<configuration>\n" + hdfs + "</configuration>\n");
        Files.move(Files.writeString(home.resolve("address.tmp"), address), home.resolve("address"));
    }
}

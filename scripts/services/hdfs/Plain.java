import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** One NameNode and one DataNode, with simple authentication. */
public class Plain {
    public static void main(String[] args) throws Exception {
        Path home = Path.of(args[0]);
        MiniDFSCluster cluster = Clusters.builder(home, Map.of()).build();
        String address = "127.0.0.1:" + cluster.getNameNodePort();
        Clusters.publish(home, Map.of("fs.defaultFS", "hdfs://" + address), address);
        Thread.currentThread().join();
    }
}

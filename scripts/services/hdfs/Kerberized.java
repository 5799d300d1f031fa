import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** One NameNode and one DataNode that demand Kerberos. kerberos.sh makes the realm and the keytab. */
public class Kerberized {
    static final String SERVER = "hdfs/localhost@CHKSCAN.TEST";

    public static void main(String[] args) throws Exception {
        Path home = Path.of(args[0]);
        String keytab = System.getProperty("keytab");
        Map<String, String> client = new HashMap<>(Map.of(
                "hadoop.security.authentication", "kerberos",
                "dfs.namenode.kerberos.principal", SERVER,
                "dfs.datanode.kerberos.principal", SERVER,
                "dfs.data.transfer.protection", "privacy"));
        Map<String, String> server = new HashMap<>(client);
        server.putAll(Map.of(
                "dfs.namenode.keytab.file", keytab,
                "dfs.datanode.keytab.file", keytab,
                "dfs.web.authentication.kerberos.principal", "HTTP/localhost@CHKSCAN.TEST",
                "dfs.web.authentication.kerberos.keytab", keytab,
                "dfs.block.access.token.enable", "true",
                // Spares the web pages a certificate. Data transfer still demands SASL.
                "ignore.secure.ports.for.testing", "true"));
        MiniDFSCluster cluster = Clusters.builder(home, server).build();
        cluster.getFileSystem().setOwner(new org.apache.hadoop.fs.Path("/"), "chkscan-test", null);

        String address = "127.0.0.1:" + cluster.getNameNodePort();
        client.put("fs.defaultFS", "hdfs://" + address);
        Clusters.publish(home, client, address);
        Thread.currentThread().join();
    }
}

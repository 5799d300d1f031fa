import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.AuditLogger;

/**
 * The nameservice "ha": the observer nn0, and nn1 and nn2, of which one is active. The observer never tails
 * edits, so it shows an empty root, and never answers a client that has seen a newer state.
 *
 * <p>The control socket takes one line per connection and answers with one:
 *
 * <pre>
 * active            the id of the active NameNode; waits for a failover that is under way
 * listings          how many getListing calls the observer has served
 * failover-after N  "ok"; the active steps down after N more getListing calls, and the other is active a second later
 * </pre>
 */
public class HighAvailability {
    static final AtomicLong OBSERVED = new AtomicLong(), UNTIL_FAILOVER = new AtomicLong();
    static MiniDFSCluster cluster;
    static int active = 1;
    static boolean failingOver;

    /** Runs before the reply is sent and outside the namespace lock, so a failover lands between two exact pages. */
    public static class Listings implements AuditLogger {
        private boolean observer;

        @Override
        public void initialize(Configuration conf) {
            observer = conf.get("dfs.ha.namenode.id").equals("nn0");
        }

        @Override
        public void logAuditEvent(
                boolean allowed, String user, InetAddress from, String call, String src, String dst, FileStatus stat) {
            if (!call.equals("listStatus")) {
                return;
            } else if (observer) {
                OBSERVED.incrementAndGet();
            } else if (UNTIL_FAILOVER.decrementAndGet() == 0) {
                failOver();
            }
        }
    }

    interface Step {
        void run() throws Exception;
    }

    /** A failover that half worked would only show as a client that hangs. */
    static void orHalt(Step step) {
        try {
            step.run();
        } catch (Exception e) {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    static synchronized int settledActive() {
        while (failingOver) {
            orHalt(HighAvailability.class::wait);
        }
        return active;
    }

    static synchronized void failOver() {
        orHalt(() -> cluster.transitionToStandby(settledActive()));
        failingOver = true;
        new Thread(() -> orHalt(() -> {
            Thread.sleep(1000);
            synchronized (HighAvailability.class) {
                active = 3 - active;
                cluster.transitionToActive(active);
                cluster.triggerHeartbeats(); // the DataNode learns who is active
                failingOver = false;
                HighAvailability.class.notifyAll();
            }
        })).start();
    }

    static String answer(String line) {
        if (line.equals("active")) {
            return "nn" + settledActive();
        } else if (line.equals("listings")) {
            return OBSERVED.toString();
        } else if (!line.matches("failover-after [0-9]{1,9}")) {
            return "error: expected active, listings or failover-after N";
        }
        long calls = Long.parseLong(line.split(" ")[1]);
        UNTIL_FAILOVER.set(calls);
        if (calls == 0) {
            failOver();
        }
        return "ok";
    }

    public static void main(String[] args) throws Exception {
        Path home = Path.of(args[0]);
        MiniDFSNNTopology.NSConf nameservice = new MiniDFSNNTopology.NSConf("ha");
        for (int i = 0; i < 3; i++) {
            nameservice.addNN(new MiniDFSNNTopology.NNConf("nn" + i));
        }
        // The edits are shared through a folder. A standby reads them when it becomes active.
        cluster = Clusters.builder(home, Map.of(
                        "dfs.namenode.state.context.enabled", "true",
                        "dfs.ha.tail-edits.period", "365d",
                        "dfs.ha.log-roll.period", "-1",
                        "dfs.ha.standby.checkpoints", "false",
                        // A year. At each multiple of it on the clock, .Trash/Current is renamed.
                        "fs.trash.interval", "525600",
                        "dfs.namenode.audit.loggers", Listings.class.getName()))
                .nnTopology(new MiniDFSNNTopology().addNameservice(nameservice)).build();
        cluster.transitionToObserver(0);
        cluster.transitionToActive(active);
        cluster.triggerHeartbeats();

        Map<String, String> client = new HashMap<>(Map.of(
                "fs.defaultFS", "hdfs://ha",
                "dfs.nameservices", "ha",
                "dfs.ha.namenodes.ha", "nn0,nn1,nn2",
                "dfs.client.failover.proxy.provider.ha",
                "org.apache.hadoop.hdfs.server.namenode.ha.ObserverReadProxyProvider"));
        for (int i = 0; i < 3; i++) {
            client.put("dfs.namenode.rpc-address.ha.nn" + i, "127.0.0.1:" + cluster.getNameNodePort(i));
        }
        ServerSocket control = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
        Clusters.publish(home, client, "127.0.0.1:" + control.getLocalPort());
        while (true) {
            try (Socket peer = control.accept()) {
                peer.setSoTimeout(10_000);
                String line = new BufferedReader(new InputStreamReader(peer.getInputStream())).readLine();
                peer.getOutputStream().write((answer(line == null ? "" : line.strip()) + "\n").getBytes());
            } catch (IOException e) {
                e.printStackTrace();
            }
        }
    }
}

# shellcheck shell=bash disable=SC2154 # $cache and $scratch are from common.sh
# One ZooKeeper server, the one that Flink ships. Needs JDK 17, and Python with pip. Exports:
#   CHKSCAN_TEST_ZOOKEEPER  127.0.0.1:PORT

zookeeper_jars=${CHKSCAN_FLINK_CACHE:-$cache/flink}/jars/1.20.5
scripts/fixtures/fetch-flink 1.20.5 "$zookeeper_jars"
zookeeper_port=$(free_port)
export CHKSCAN_TEST_ZOOKEEPER=127.0.0.1:$zookeeper_port

# Sessions expire on a tick, so a short one lets a killed JobManager be replaced soon.
cat >"$scratch/zoo.cfg" <<END
dataDir=$scratch/zookeeper
clientPortAddress=127.0.0.1
clientPort=$zookeeper_port
tickTime=500
admin.enableServer=false
END
start zookeeper java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \
    -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir="$scratch/tmp" -cp "$zookeeper_jars/*" \
    org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ZooKeeperServerMain "$scratch/zoo.cfg"
wait_for zookeeper listening "$zookeeper_port"

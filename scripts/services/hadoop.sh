# shellcheck shell=bash disable=SC2154 # $cache and $scratch are from common.sh
# Fetches Hadoop and compiles the clusters in hdfs/. Needs JDK 17 and Maven.

fetch_hadoop() {
    mvn --quiet --batch-mode --file scripts/services/hdfs/pom.xml dependency:copy-dependencies -DoutputDirectory="$1"
}
hadoop=hadoop-$(cksum <scripts/services/hdfs/pom.xml | cut -d' ' -f1)
cached "$hadoop" fetch_hadoop

mkdir "$scratch/classes"
cp scripts/services/hdfs/log4j.properties "$scratch/classes"
CHKSCAN_TEST_HADOOP_CLASSPATH=$scratch/classes$(printf ':%s' "$cache/$hadoop"/*.jar)
export CHKSCAN_TEST_HADOOP_CLASSPATH
javac -J-XX:TieredStopAtLevel=1 -proc:none -cp "$CHKSCAN_TEST_HADOOP_CLASSPATH" -d "$scratch/classes" \
    scripts/services/hdfs/*.java

# start_cluster CLASS [JVM-OPTION...]: the cluster lives in $scratch/CLASS, and its client settings in conf/ there.
start_cluster() {
    mkdir -p "$scratch/$1"
    start "$1" env HADOOP_USER_NAME=chkscan-test java "${@:2}" -XX:-UsePerfData -Djava.net.preferIPv4Stack=true \
        -Djava.io.tmpdir="$scratch/$1" -Dtest.build.data="$scratch/$1" \
        -cp "$CHKSCAN_TEST_HADOOP_CLASSPATH" "$1" "$scratch/$1"
}

wait_for_cluster() {
    wait_for "$1" test -f "$scratch/$1/address"
}

# shellcheck shell=bash disable=SC2154 # $scratch is from common.sh
# One NameNode and one DataNode, whose superuser is chkscan-test. Exports:
#   CHKSCAN_TEST_HDFS              hdfs://127.0.0.1:PORT
#   CHKSCAN_TEST_HDFS_CONF         a folder with the client's core-site.xml and hdfs-site.xml
#   CHKSCAN_TEST_HADOOP_CLASSPATH  with that folder, what org.apache.hadoop.fs.FsShell needs
# Puts `hdfs dfs` on PATH. It uses this cluster unless HADOOP_CONF_DIR names another.

# shellcheck source=scripts/services/hadoop.sh
. scripts/services/hadoop.sh

# The heap is for the benchmark's millions of files.
start_cluster Plain -Xmx4g
wait_for_cluster Plain
CHKSCAN_TEST_HDFS=hdfs://$(<"$scratch/Plain/address")
export CHKSCAN_TEST_HDFS CHKSCAN_TEST_HDFS_CONF=$scratch/Plain/conf
wrap hdfs "$PWD/scripts/services/hdfs/command" "$CHKSCAN_TEST_HADOOP_CLASSPATH" "$CHKSCAN_TEST_HDFS_CONF"

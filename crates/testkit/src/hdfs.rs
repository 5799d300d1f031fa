//! A folder on a real HDFS, as `scripts/test-services hdfs` starts it.

use futures_util::{StreamExt, stream};
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, WriteOptions};

use crate::bucket::new_name;
use crate::{Object, Tree, block_on, service};

const SUPERUSER: &str = "chkscan-test";
const REPLICAS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cluster {
    Plain,
    HighlyAvailable,
    Kerberized,
}

/// It has a new name each time. Its files ask for three replicas.
pub struct HdfsFolder {
    /// With no final `/`.
    pub uri: String,
    /// The same, without scheme and authority.
    pub path: String,
    pub environment: Vec<(&'static str, String)>,
    client: Client,
}

impl HdfsFolder {
    pub fn create(cluster: Cluster, tree: &Tree) -> Self {
        let conf = service(match cluster {
            Cluster::Plain => "CHKSCAN_TEST_HDFS_CONF",
            Cluster::HighlyAvailable => "CHKSCAN_TEST_HDFS_HA_CONF",
            Cluster::Kerberized => "CHKSCAN_TEST_HDFS_KERBEROS_CONF",
        });
        let core_site = std::fs::read_to_string(format!("{conf}/core-site.xml")).unwrap();
        let default_fs = &core_site[core_site.find("hdfs://").expect("an fs.defaultFS")..];
        let default_fs = default_fs.split('<').next().unwrap_or_default();

        let mut builder = ClientBuilder::new().with_config_dir(&conf).with_config([
            // The observer never catches up.
            (
                "dfs.client.failover.proxy.provider.ha",
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
            ),
        ]);
        let mut environment = vec![("HADOOP_CONF_DIR", conf)];
        if cluster == Cluster::Kerberized {
            environment.extend(["KRB5_CONFIG", "KRB5CCNAME"].map(|name| (name, service(name))));
        } else {
            builder = builder.with_user(SUPERUSER);
            environment.push(("HADOOP_USER_NAME", SUPERUSER.into()));
        }
        let client = block_on(builder.build_async()).unwrap();
        let path = format!("/{}", new_name());
        let folder = Self { uri: format!("{default_fs}{path}"), path, environment, client };
        folder.add(tree);
        folder
    }

    /// Writes and syncs a file, which stays open until the result is dropped.
    pub fn start_file(&self, path: &str, bytes: Vec<u8>) -> impl Sized + use<> {
        block_on(async {
            let mut writer = self.writer(&self.absolute(path)).await;
            writer.write_bytes(bytes.into()).await.unwrap();
            writer.hsync().await.unwrap();
            writer
        })
    }

    pub fn set_permission(&self, path: &str, mode: u32) {
        block_on(self.client.set_permission(&self.absolute(path), mode)).unwrap();
    }

    pub fn set_time(&self, path: &str, age: std::time::Duration) {
        let time = (jiff::Timestamp::now() - age).as_millisecond().unsigned_abs();
        block_on(self.client.set_times(&self.absolute(path), time, time)).unwrap();
    }

    pub fn add(&self, tree: &Tree) {
        block_on(
            stream::iter(&tree.objects)
                .for_each_concurrent(256, |(path, object)| self.put(path, object)),
        );
    }

    pub fn remove(&self, path: &str) {
        assert!(block_on(self.client.delete(&self.absolute(path), true)).unwrap());
    }

    fn absolute(&self, path: &str) -> String {
        format!("{}/{path}", self.path).trim_end_matches('/').into()
    }

    async fn writer(&self, path: &str) -> FileWriter {
        self.client.create(path, WriteOptions::default().replication(REPLICAS)).await.unwrap()
    }

    async fn put(&self, path: &str, object: &Object) {
        let absolute = self.absolute(path);
        if path.ends_with('/') {
            return self.client.mkdirs(&absolute, 0o755, true).await.unwrap();
        }
        let mut writer = self.writer(&absolute).await;
        if object.size > 0 {
            writer.write_bytes(object.bytes()).await.unwrap();
        }
        writer.close().await.unwrap();
        let time = object.timestamp().as_millisecond().unsigned_abs();
        self.client.set_times(&absolute, time, time).await.unwrap();
    }
}

//! The many names of a place in Hadoop. Each becomes one `hdfs://` path, so that overlapping
//! roots count a file once and a list names the file where it really is.

use super::config::HadoopConfig;
use crate::error::Error;
use crate::options::Environment;

const DEFAULT_PORT: u16 = 8020;

/// The URIs that an `hdfs:` or `viewfs:` location stands for. A view can span several mounts.
/// `path` is empty or starts with `/`, and does not end with one.
pub(crate) fn resolve(
    scheme: &str,
    authority: &str,
    path: &str,
    environment: &Environment,
) -> Result<Vec<String>, Error> {
    let config = HadoopConfig::load(environment)?;
    // Hadoop can also put a view behind `hdfs://`, with the host for the table's name.
    let host = Some(authority).filter(|it| !it.is_empty()).or(default_authority(&config, "hdfs"));
    let host = host.and_then(|it| it.split(':').next()).unwrap_or_default();
    let is_overloaded = config.get("fs.hdfs.impl").is_some_and(|class| class.contains(".View"))
        && config.under(&format!("fs.viewfs.mounttable.{host}.link")).next().is_some();
    let targets = match scheme {
        "viewfs" => mounts(&config, authority, path)?,
        _ if is_overloaded => mounts(&config, host, path)?,
        _ => vec![format!("hdfs://{authority}{path}")],
    };
    targets.into_iter().map(|target| one_spelling(&config, target)).collect()
}

fn split_authority(after_slashes: &str) -> (&str, &str) {
    after_slashes.split_at(after_slashes.find('/').unwrap_or(after_slashes.len()))
}

fn default_authority<'a>(config: &'a HadoopConfig, scheme: &str) -> Option<&'a str> {
    let uri = config.get("fs.defaultFS").or(config.get("fs.default.name"))?;
    Some(split_authority(uri.strip_prefix(scheme)?.strip_prefix("://")?).0)
        .filter(|it| !it.is_empty())
}

fn one_spelling(config: &HadoopConfig, uri: String) -> Result<String, Error> {
    let Some((authority, path)) = uri.strip_prefix("hdfs://").map(split_authority) else {
        return Ok(uri);
    };
    let authority = match authority {
        "" => default_authority(config, "hdfs").ok_or_else(|| {
            Error::usage("hdfs:/// needs an hdfs:// fs.defaultFS in HADOOP_CONF_DIR; set that, or write hdfs://HOST:PORT/")
        })?,
        given => given,
    };
    let nameservices = || config.under("dfs.ha.namenodes.").map(|(name, _)| name);
    let host = authority.strip_suffix(&format!(":{DEFAULT_PORT}")).unwrap_or(authority);
    let address = match config.get(&format!("dfs.namenode.rpc-address.{authority}")) {
        Some(of_plain_nameservice) => of_plain_nameservice.to_lowercase(),
        None if authority.contains(':') && !authority.ends_with(']') => authority.to_lowercase(),
        None => format!("{}:{DEFAULT_PORT}", authority.to_lowercase()),
    };
    // One NameNode of a pair stands for the pair: it may be the standby, now or later.
    let has_address =
        |name: &&str| config.namenodes(name).iter().any(|it| it.eq_ignore_ascii_case(&address));
    let nameservice = nameservices()
        .find(|name| name.eq_ignore_ascii_case(host))
        .or_else(|| nameservices().find(has_address));
    Ok(format!("hdfs://{}{path}", nameservice.unwrap_or(&address)))
}

/// The mount that holds `path`, and all mounts below it.
fn mounts(config: &HadoopConfig, authority: &str, path: &str) -> Result<Vec<String>, Error> {
    let table = Some(authority)
        .filter(|it| !it.is_empty())
        .or(default_authority(config, "viewfs"))
        .unwrap_or("default");
    let prefix = format!("fs.viewfs.mounttable.{table}.");
    let mut links = Vec::new();
    for (kind, target) in config.under(&prefix).filter(|(kind, _)| kind.starts_with("link")) {
        let mount_point = match kind.strip_prefix("link.") {
            Some(mount_point) => mount_point.trim_end_matches('/'),
            None if matches!(kind, "linkFallback" | "linkMergeSlash") => "",
            // It could hold checkpoints that would go unread.
            None => {
                return Err(Error::other(format!(
                    "{prefix}{kind} is not supported; give hdfs:// roots"
                )));
            }
        };
        links.push((mount_point, target.trim_end_matches('/')));
    }
    let below = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|it| it.is_empty() || it.starts_with('/'))
    };
    let holder =
        links.iter().filter(|(point, _)| below(point, path)).max_by_key(|(point, _)| point.len());
    let holder = holder.map(|(point, target)| format!("{target}{}", &path[point.len()..]));
    let inner = links.iter().filter(|(point, _)| *point != path && below(path, point));
    let targets: Vec<_> =
        holder.into_iter().chain(inner.map(|(_, target)| target.to_string())).collect();
    if targets.is_empty() {
        return Err(Error::other(format!(
            "no mount of viewfs://{table} holds {path}/; check the path and HADOOP_CONF_DIR"
        )));
    }
    Ok(targets)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CORE: &str = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
        <property><name>fs.defaultFS</name><value> hdfs://${main}/ </value></property>
        <property><name>main</name><value>${env.CLUSTER:-prod}</value></property>
        <property><name>loop</name><value>${loop}${loop}</value></property>
        <property name="fs.hdfs.impl" value="org.apache.hadoop.hdfs.ViewDistributedFileSystem"/>
        <xi:include href="mounts.xml"/>
        <xi:include href="absent.xml"><xi:fallback/></xi:include>
    </configuration>"#;
    const MOUNTS: &str = r#"<configuration>
        <property name="fs.viewfs.mounttable.view.link./flink/a" value="hdfs://prod/a/"/>
        <property name="fs.viewfs.mounttable.view.link./flink/b" value="s3a://bucket/b"/>
        <property name="fs.viewfs.mounttable.all.link./a" value="hdfs://other/x"/>
        <property name="fs.viewfs.mounttable.all.linkFallback" value="hdfs://prod/"/>
    </configuration>"#;
    const HDFS: &str = "\u{FEFF}<configuration>\r
        <property><name>dfs.ha.namenodes.prod</name><value>one, two</value></property>
        <property><name>dfs.namenode.rpc-address.prod.one</name><value>nn1:8020</value></property>
        <property><name>dfs.namenode.rpc-address.prod.two</name><value>nn2:9000</value></property>
        <property><name>dfs.namenode.rpc-address.other</name><value>nn3:9000</value></property>
    </configuration>";

    fn resolved(scheme: &str, authority: &str, path: &str) -> Result<String, Error> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in
            [("core-site.xml", CORE), ("mounts.xml", MOUNTS), ("hdfs-site.xml", HDFS)]
        {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let environment =
            [("HADOOP_CONF_DIR", folder.path().to_str().unwrap())].into_iter().collect();
        Ok(resolve(scheme, authority, path, &environment)?.join(" "))
    }

    #[test]
    fn every_name_of_a_nameservice_is_that_nameservice() {
        for authority in ["", "prod", "PROD", "prod:8020", "nn1", "NN2:9000"] {
            assert_eq!(resolved("hdfs", authority, "/x").unwrap(), "hdfs://prod/x", "{authority}");
        }
        assert_eq!(resolved("hdfs", "other", "").unwrap(), "hdfs://nn3:9000");
        assert_eq!(resolved("hdfs", "host", "").unwrap(), "hdfs://host:8020");
    }

    #[test]
    fn a_view_stands_for_the_mounts_around_and_below_it() {
        assert_eq!(resolved("viewfs", "view", "/flink/a/cp").unwrap(), "hdfs://prod/a/cp");
        assert_eq!(resolved("viewfs", "view", "/flink").unwrap(), "hdfs://prod/a s3a://bucket/b");
        assert_eq!(resolved("viewfs", "all", "").unwrap(), "hdfs://prod hdfs://nn3:9000/x");
        assert_eq!(resolved("viewfs", "all", "/ab").unwrap(), "hdfs://prod/ab");
        assert_eq!(resolved("hdfs", "all", "/a/b").unwrap(), "hdfs://nn3:9000/x/b");
        assert!(resolved("viewfs", "view", "/flink/ab").is_err());
    }
}

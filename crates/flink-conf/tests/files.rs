use std::time::Duration;

use chkscan_flink_conf::{Error, FlinkConf};

fn load(name: &str, text: &str) -> Result<FlinkConf, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    Ok(FlinkConf::load(folder.path())?.remove(0))
}

fn folders(text: &str) -> Result<Vec<String>, Error> {
    Ok(load("config.yaml", text)?.state_folders()?.all)
}

const LEGACY: &str = "\
# state.checkpoints.dir: s3://b/commented
state.checkpoints.dir: s3://b/first
  state.checkpoints.dir: s3://b/cp # the last one wins
state.savepoints.dir: \"s3://b/sp\"
dstl.dfs.base-path: s3://b/log
high-availability.zookeeper.storageDir: s3://b/ha
execution.checkpointing.timeout: 30 min
not a setting: [
presto.s3.endpoint: store:9000
s3.path-style-access: TRUE
s3.access.key: 007
s3.secret.key: no
";

const YAML: &str = "\
state.checkpoints.dir: s3://b/older-name
execution:
  checkpointing.dir: s3://b/cp
  checkpointing:
    savepoint-dir: 's3://b/sp'
    timeout: 1800000
state.changelog:
  dstl.dfs.base-path: s3://b/log
high-availability:
  storageDir: s3://b/ha
pipeline.jars: [a, b]
s3:
  endpoint: store:9000
  path.style.access: true
  access-key: 007
  secret-key: no
";

#[test]
fn both_formats_give_the_same_settings_however_they_are_saved() {
    for (name, text) in [("flink-conf.yaml", LEGACY), ("config.yaml", YAML)] {
        for text in [
            text.into(),
            text.replace('\n', "\r"),
            format!("\u{FEFF}{}", text.replace('\n', "\r\n")),
        ] {
            let conf = load(name, &text).unwrap();
            assert_eq!(
                conf.state_folders().unwrap().all,
                ["s3://b/cp", "s3://b/sp", "s3://b/log", "s3://b/ha"]
            );
            assert_eq!(conf.checkpoint_timeout().unwrap(), Some(Duration::from_secs(1800)));
            let s3 = conf.s3("b").unwrap();
            assert_eq!(
                (s3.endpoint.unwrap().as_str(), s3.path_style),
                ("https://store:9000", true)
            );
            assert_eq!(s3.keys, Some(("007".into(), "no".into())));
        }
    }
}

#[test]
fn an_entropy_key_widens_the_folder_to_the_one_above_it() {
    for (set, scanned) in [
        ("s3://b/_e_/cp", "s3://b"),
        ("s3p://b/a/x_e_y/_e_/cp", "s3p://b/a"),
        ("s3://_e_/cp", "s3://_e_/cp"),
        ("hdfs://n/_e_/cp", "hdfs://n/_e_/cp"),
    ] {
        assert_eq!(
            folders(&format!("s3.entropy.key: _e_\nstate.checkpoints.dir: {set}")).unwrap(),
            [scanned]
        );
    }
}

#[test]
fn a_bare_path_is_on_the_default_file_system() {
    for (default, folder) in
        [("hdfs://n:1/", "hdfs://n:1/cp"), ("file:///", "file:/cp"), ("", "/cp")]
    {
        assert_eq!(
            folders(&format!("fs.default-scheme: {default}\nstate.checkpoints.dir: /cp")).unwrap(),
            [folder]
        );
    }
}

#[test]
fn hadoop_settings_in_flinks_file_say_which_hdfs_is_meant() {
    let text = "flink.hadoop.fs.defaultFS: hdfs://n:1/\nstate.checkpoints.dir: hdfs:///cp";
    assert_eq!(folders(text).unwrap(), ["hdfs://n:1/cp"]);
}

#[test]
fn errors_name_the_place_and_never_the_value() {
    for (text, words) in [
        ("a: 1\ns3.secret-key: \"hunter2\nb: {", "not valid YAML at line"),
        ("state.checkpoints.dir: s3://${hunter2}/cp", "state.checkpoints.dir holds a placeholder"),
        ("state.checkpoints.dir: hunter2", "neither a URI nor an absolute path"),
        ("apiVersion: v1\nkind: ConfigMap\ndata: {a: hunter2}", "no setting of Flink's"),
        (&"[".repeat(100_000), "not valid YAML"),
        (&"#".repeat(65 << 20), "larger than the limit"),
    ] {
        let error = folders(text).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("hunter2"), "{error}");
    }
    assert!(load("other.yaml", "").err().unwrap().to_string().contains("holds neither"));
}

#[test]
fn a_buckets_own_settings_come_first() {
    let conf = load("config.yaml", "s3.endpoint: all\nfs.s3a.bucket.b.endpoint: own").unwrap();
    assert_eq!(
        ["b", "c"].map(|bucket| conf.s3(bucket).unwrap().endpoint.unwrap()),
        ["https://own", "https://all"]
    );
}

#[test]
fn a_name_that_only_resembles_the_older_one_is_yaml_and_a_hidden_key_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("flink-config.yaml");
    std::fs::write(&file, YAML).unwrap();
    let folders = FlinkConf::load(&file).unwrap()[0].state_folders().unwrap();
    assert_eq!(folders.all.len(), 4);
    assert_eq!(folders.possible, ["s3://b/older-name"]);
}

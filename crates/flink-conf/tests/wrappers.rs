//! Flink's settings inside the files of other tools.

use chkscan_flink_conf::{Error, FlinkConf};

const SETTINGS: &str = "state.checkpoints.dir: s3://b/cp\nexecution.checkpointing.interval: 60s";

fn load(name: &str, text: &str) -> Result<Vec<FlinkConf>, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    FlinkConf::load(&folder.path().join(name))
}

/// `@` stands for the settings, each line indented as far as the `@`.
fn with_settings(template: &str) -> String {
    let line = |line: &str| match line.strip_suffix('@') {
        Some(indent) => SETTINGS.lines().map(|it| format!("{indent}{it}\n")).collect(),
        None => format!("{line}\n"),
    };
    template.lines().map(line).collect()
}

fn folders(name: &str, text: &str) -> Vec<Vec<String>> {
    load(name, text).unwrap().iter().map(|it| it.state_folders().unwrap().all).collect()
}

const DEPLOYMENT: &str = "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\nmetadata: {name: a, namespace: n}\nspec:\n  flinkConfiguration:\n    @";

#[test]
fn each_wrapper_gives_the_same_settings_however_it_is_saved() {
    let account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}";
    for template in [
        DEPLOYMENT,
        &format!("---\n# Source: chart\n{account}\n---\n---\n{DEPLOYMENT}"),
        "apiVersion: v1\nkind: List\nitems:\n- kind: FlinkSessionJob\n  spec:\n    flinkConfiguration:\n      @",
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  log4j.properties: 'a: b'\n  flink-conf.yaml: |\n    @",
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  config.yaml: |\n    state: {checkpoints: {dir: 's3://b/cp'}}\n    execution:\n      checkpointing.interval: 1 min",
        "apiVersion: apps/v1\nkind: Deployment\nspec:\n  containers:\n  - env:\n    - name: FLINK_PROPERTIES\n      value: |\n        @",
        "services:\n  tm:\n    environment:\n      FLINK_PROPERTIES: 'state.backend: rocksdb'\n  jm:\n    environment:\n      FLINK_PROPERTIES: |\n        @",
        "services:\n  jm:\n    environment:\n    - TZ=UTC\n    - |\n      FLINK_PROPERTIES=\n      @",
        "image: flink\njobmanager: {replicas: 1}\nflink:\n  state:\n    params: |\n      @",
        "flink:\n  params: 'execution.checkpointing.interval: 60s'\n  state:\n    params: 'state.checkpoints.dir: s3://b/cp'",
        "app:\n  flinkConfiguration:\n    @",
        "s3: {bucket: b}\napp:\n  flinkConfiguration:\n    @",
    ] {
        let text = with_settings(template);
        for text in [format!("\u{FEFF}{}", text.replace('\n', "\r\n")), text] {
            let [conf] = &load("any.yaml", &text).unwrap()[..] else { panic!("not one in {text}") };
            assert_eq!(conf.state_folders().unwrap().all, ["s3://b/cp"], "{text}");
            assert_eq!(conf.checkpointing().unwrap().interval.value.as_secs(), 60, "{text}");
        }
    }
    assert_eq!(folders("flink-conf-deployment.yaml", &with_settings(DEPLOYMENT)), [["s3://b/cp"]]);
}

#[test]
fn each_cluster_keeps_its_own_settings() {
    let service = |name| {
        format!(
            "  {name}:\n    environment:\n      FLINK_PROPERTIES: 'state.checkpoints.dir: s3://b/{name}'\n"
        )
    };
    assert_eq!(
        folders("compose.yml", &format!("services:\n{}{}", service("x"), service("y"))),
        [["s3://b/x"], ["s3://b/y"]]
    );

    let job = "apiVersion: x\nkind: FlinkSessionJob\nmetadata: {name: j, namespace: n}\nspec:\n  deploymentName: a
  flinkConfiguration: {state.savepoints.dir: 's3://b/sp'}\n  job: {initialSavepointPath: 's3://b/first/_metadata'}
status:\n  jobStatus:\n    upgradeSavepointPath: s3://b/upgrade\n    savepointInfo: {lastSavepoint: {location: 's3://b/last'}}";
    let all = load("all.yaml", &with_settings(&format!("{DEPLOYMENT}\n---\n{job}"))).unwrap();
    let of_job = all[1].state_folders().unwrap();
    assert!(all[1].origin().ends_with("all.yaml (FlinkSessionJob n/j)"));
    assert_eq!(of_job.all, ["s3://b/cp", "s3://b/sp"]);
    assert_eq!(of_job.possible, ["s3://b/first/", "s3://b/upgrade", "s3://b/last"]);
}

#[test]
fn a_file_with_no_setting_of_flinks_is_refused() {
    for text in [
        "",
        "just words",
        "services:\n  db: {image: postgres}",
        "image: flink\njobmanager: {replicas: 1}\ncheckpointDir: s3://b/cp\ns3: {endpoint: x}",
        &with_settings("apiVersion: v1\nkind: Secret\ndata:\n  flink-conf.yaml: |\n    @"),
    ] {
        let error = load("any.yaml", text).err().unwrap_or_else(|| panic!("{text}")).to_string();
        assert!(error.contains("no setting of Flink's"), "{error}");
    }
    assert_eq!(folders("config.yaml", "jobmanager:\n  rpc: {address: localhost}"), [[""; 0]]);
}

#[test]
fn forsts_own_folder_is_a_root() {
    for (value, expected) in
        [("s3://b/db", &["s3://b/db"][..]), ("checkpoint-dir", &[]), ("LOCAL-DIR", &[])]
    {
        assert_eq!(
            folders("config.yaml", &format!("state.backend.forst.primary-dir: {value}")),
            [expected]
        );
    }
}

#[test]
fn a_thousand_deployments_are_read() {
    let one = with_settings(DEPLOYMENT)
        + &(0..200).map(|nth| format!("    key-{nth}: value\n")).collect::<String>();
    assert_eq!(load("all.yaml", &vec![one; 1100].join("---\n")).unwrap().len(), 1100);
}

#[test]
fn no_folder_is_lost_between_the_blocks_of_a_file() {
    let pod = "  podTemplate:\n    env:\n    - {name: FLINK_PROPERTIES, value: 'state.savepoints.dir: s3://b/other'}";
    let service =
        |name, key, folder| format!("  {name}: {{FLINK_PROPERTIES: '{key}: s3://b/{folder}'}}\n");
    let services = |one, other| {
        format!("services:\n{}{}", service("a", one, "cp"), service("b", other, "other"))
    };
    for text in [
        with_settings(&format!("{DEPLOYMENT}\n{pod}")),
        services("state.checkpoints.dir", "execution.checkpointing.dir"),
        services("high-availability.storageDir", "high-availability.storagedir"),
    ] {
        assert_eq!(folders("any.yaml", &text).concat(), ["s3://b/cp", "s3://b/other"], "{text}");
    }
    let damaged = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  config.yaml: |\n    opts: a: b\n    state:\n      checkpoints: {dir: 's3://b/other'}";
    let error =
        load("any.yaml", &with_settings(&format!("{DEPLOYMENT}\n---\n{damaged}"))).err().unwrap();
    assert!(error.to_string().contains("in ConfigMap m, the text of config.yaml"), "{error}");
}

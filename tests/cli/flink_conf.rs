//! `--flink-conf`

use chkscan_testkit::{DAY, Settings, Simulator};

use crate::fleet::Fleet;
use crate::place::Place;

#[test]
fn flinks_configuration_is_all_that_it_takes() {
    let mut fleet = Fleet::new();
    let (id, old) = (fleet.ids.job(), fleet.ids.job());
    let running = fleet.running_in(&format!("cp/{id}"));
    let [in_savepoint, in_ha, garbage] =
        [(); 3].map(|()| fleet.file(&format!("cp/{old}"), "shared", 60 * DAY));
    fleet.checkpoint("sp/copied", 1, &[&in_savepoint], 50 * DAY);
    fleet.tree.add_bytes("ha/default/completedCheckpoint1", in_ha, DAY);
    fleet.running_in(&format!("not-flinks/{old}"));

    let admits = Some((|headers| headers.contains("Credential=flinks/")) as fn(&str) -> bool);
    let (mut place, simulator) =
        Place::simulated(&fleet.tree, Settings { admits, ..Settings::default() });
    // Flink's settings win over the environment's.
    let elsewhere = Simulator::start(Default::default(), Settings::default());
    place.environment = elsewhere.environment();
    let text = format!(
        "state.checkpoints.dir: s3p://bucket/cp/\nstate.savepoints.dir: s3://bucket/sp\n\
         dstl.dfs.base-path: s3://bucket/never-written\nhigh-availability.storageDir: s3a://bucket/ha\n\
         s3.endpoint: {}\ns3.access-key: flinks\ns3.secret-key: hunter2\n",
        simulator.endpoint()
    );
    for name in ["old/flink-conf.yaml", "new/config.yaml"] {
        let file = place.write(name, &text);
        place.run(&["orphans", place.rest(), "--flink-conf", &file]).lists(0, &[&running.orphan]);
        let run = place.run(&["orphans", "--complete", "--flink-conf", &name[..4]]);
        assert!(!run.lists(0, &[&running.orphan, &garbage]).stderr.contains("hunter2"));
        let checkpoint = place.path(&format!("{}/chk-99", running.job));
        place
            .run(&["inspect", "--files", &checkpoint, "--flink-conf", &file])
            .lists(0, &[&running.live]);
    }
    place
        .run(&["orphans", "--flink-conf", "new", "--endpoint", elsewhere.endpoint()])
        .fails(3, "no Flink data");
}

#[test]
fn several_configurations_add_up_and_a_long_timeout_raises_the_grace() {
    let mut fleet = Fleet::new();
    let [a, b] = ["a", "b"].map(|cluster| {
        let id = fleet.ids.job();
        fleet.running_in(&format!("{cluster}/{id}"))
    });
    let place = fleet.on_disk();
    let conf = |cluster: &str, timeout| {
        let text = format!(
            "execution.checkpointing:\n  dir: file://{}\n  timeout: {timeout}",
            place.path(cluster)
        );
        place.write(&format!("{cluster}/config.yaml"), &text)
    };
    let run = |timeout| {
        place.run(&[
            "orphans",
            place.rest(),
            "--flink-conf",
            &conf("a", "10 min"),
            "--flink-conf",
            &conf("b", timeout),
        ])
    };
    assert!(!run("8 h").lists(0, &[&a.orphan, &b.orphan]).stderr.contains("raised"));
    run("4 d").lists(0, &[]).says("--grace is raised to 12d");
    run("soon").fails(2, "execution.checkpointing.timeout is not a duration");
}

#[test]
fn with_an_entropy_key_the_random_prefixes_are_scanned_too() {
    let mut fleet = Fleet::new();
    let job = fleet.ids.job();
    let [live, garbage] = ["Ab3x", "zz90"]
        .map(|random| fleet.file(&format!("flink/{random}/cp/{job}"), "shared", 9 * DAY));
    fleet.checkpoint(&format!("flink/cp/{job}"), 1, &[&live], DAY);
    let (place, _simulator) = fleet.on_s3();
    place.write(
        "config.yaml",
        "s3.entropy.key: _entropy_\nstate.checkpoints.dir: s3://bucket/flink/_entropy_/cp",
    );
    place.run(&["orphans", "--complete", "--flink-conf", "."]).lists(0, &[&garbage]);
}

#[test]
fn a_local_folder_that_this_machine_lacks_stops_complete() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = fleet.on_disk();
    place.write(
        "config.yaml",
        &format!("state.checkpoints.dir: {}\nstate.savepoints.dir: /not/mounted", place.root),
    );
    let orphans = |flags: &[&str]| place.run(&[&["orphans", "--flink-conf", "."], flags].concat());
    orphans(&[place.rest()]).lists(0, &[&running.orphan]).says("no Flink data in /not/mounted");
    orphans(&["--complete"]).fails(3, "--accept-unreadable /not/mounted");
    orphans(&["--complete", "--accept-unreadable", "/not/mounted"]).lists(0, &[&running.orphan]);

    place.write("config.yaml", "parallelism.default: 1");
    orphans(&[]).fails(2, "sets no execution.checkpointing.dir");
}

#[test]
fn an_absent_checkpoint_folder_stops_complete_and_an_implied_root_can_be_excluded() {
    let mut fleet = Fleet::new();
    let id = fleet.ids.job();
    let running = fleet.running_in(&format!("a/{id}"));
    let (place, _simulator) = fleet.on_s3();
    place.write(
        "a/config.yaml",
        "state.checkpoints.dir: s3://bucket/a\nstate.savepoints.dir: s3://denied/x",
    );
    place.write("b/config.yaml", "state.checkpoints.dir: s3://bucket/b");
    let both = ["orphans", "--flink-conf=a", "--flink-conf=b", "--exclude=s3://denied"];
    let orphans = |flags: &[&str]| place.run(&[&both, flags].concat());
    orphans(&[place.rest()]).lists(0, &[&running.orphan]);
    orphans(&["--complete"]).fails(3, "s3://bucket/b: it does not exist");
    orphans(&["--complete", "--accept-unreadable=s3://bucket/b"]).lists(0, &[&running.orphan]);

    for cluster in ["a", "b"] {
        place.write(&format!("{cluster}/config.yaml"), &format!("env.hadoop.conf.dir: /{cluster}"));
    }
    orphans(&[]).fails(2, "two Hadoop configurations");
}

#[test]
fn complete_also_reads_the_checkpoint_to_restore_from_and_a_hidden_older_folder() {
    let mut fleet = Fleet::new();
    let old = fleet.ids.job();
    let [restored, hidden, garbage] =
        [(); 3].map(|()| fleet.file(&format!("cp/{old}"), "shared", 60 * DAY));
    fleet.checkpoint("kept", 1, &[&restored], 50 * DAY);
    fleet.checkpoint("older/job", 1, &[&hidden], 50 * DAY);
    let (place, _simulator) = fleet.on_s3();
    place.write(
        "config.yaml",
        "execution.checkpointing.dir: s3://bucket/cp\nstate.checkpoints.dir: s3://bucket/older\n\
         execution.savepoint.path: s3://bucket/kept/chk-1/_metadata",
    );
    // Only a part of the restored checkpoint's job is scanned, which makes that job unsure.
    place.run(&["orphans", "--complete", "--flink-conf", "."]).lists(1, &[&garbage]);
}

#[test]
fn flinks_hadoop_configuration_is_not_silently_replaced_by_the_variable() {
    let mut place = Fleet::new().on_disk();
    place.write(
        "config.yaml",
        &format!("env.hadoop.conf.dir: {}\nstate.checkpoints.dir: /cp", place.root),
    );
    place.environment.push(("HADOOP_CONF_DIR", ".".into()));
    place.run(&["scan", "--flink-conf", "."]).fails(2, "two Hadoop configurations");
}

#[test]
fn settings_come_from_standard_input_and_from_the_environment() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = fleet.on_disk();
    let setting = format!("state.checkpoints.dir: {}", place.root);
    place.write(
        "chart.yaml",
        &format!("apiVersion: v1\nkind: ConfigMap\ndata:\n  config.yaml: '{setting}'"),
    );
    place
        .shell("chkscan orphans --complete --flink-conf - < chart.yaml")
        .lists(0, &[&running.orphan]);
    let from_variable = "chkscan orphans --complete --flink-conf FLINK_PROPERTIES";
    place
        .shell(&format!("FLINK_PROPERTIES='{setting}' {from_variable}"))
        .lists(0, &[&running.orphan]);
    place.shell(from_variable).fails(2, "that variable is not set");
}

#[test]
fn hadoops_settings_for_s3_count_where_flink_has_none() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let is_signed =
        |headers: &str| headers.contains("Credential=hadoops/") && headers.contains("a-token");
    let (mut place, simulator) =
        Place::simulated(&fleet.tree, Settings { admits: Some(is_signed), ..Settings::default() });
    let elsewhere = Simulator::start(Default::default(), Settings::default());
    place.environment = elsewhere.environment();
    let properties = [
        ("endpoint", simulator.endpoint()),
        ("access.key", "hadoops"),
        ("secret.key", "hunter2"),
        ("path.style.access", "true"),
        ("session.token", "old"),
    ];
    let properties = properties.map(|(name, value)| {
        format!("<property><name>fs.s3a.{name}</name><value>{value}</value></property>")
    });
    let site = format!("<configuration>{}</configuration>", properties.concat());
    let flink = "state.checkpoints.dir: s3a://bucket\nflink.hadoop.fs.s3a.session.token: a-token";
    for (name, text) in
        [("a/core-site.xml", &*site), ("a/flink-conf.yaml", flink), ("b/config.yaml", flink)]
    {
        place.write(name, text);
    }
    place.run(&["orphans", "--complete", "--flink-conf", "a"]).lists(0, &[&running.orphan]);
    place.environment.push(("HADOOP_CONF_DIR", "a".into()));
    place.run(&["orphans", "--complete", "--flink-conf", "b"]).lists(0, &[&running.orphan]);
}

#[test]
fn flinks_hadoop_keys_configure_the_client_and_must_agree() {
    let mut fleet = Fleet::new();
    let running = fleet.running();
    let place = fleet.on_disk();
    let view = format!(
        "state.checkpoints.dir: viewfs://Main/cp\nflink.hadoop.fs.viewfs.mounttable.Main.link./cp: file://{}\n",
        place.root
    );
    place.write("a/config.yaml", &(view + "flink.hadoop.dfs.nameservices: x"));
    place.run(&["orphans", "--complete", "--flink-conf", "a"]).lists(0, &[&running.orphan]);
    place.write("b/config.yaml", "flink.hadoop.dfs.namenode.rpc-address.x.a: 127.0.0.1:1");
    place.write("c/config.yaml", "flink.hadoop.dfs.namenode.rpc-address.x.a: 127.0.0.1:2");
    place
        .run(&["orphans", "--flink-conf", "b", "--flink-conf", "c"])
        .fails(2, "has another value in c/config.yaml");
}

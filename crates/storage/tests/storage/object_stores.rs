//! Object stores with odd keys, under load, and with faults.

use std::time::{Duration, Instant};

use chkscan_storage::{Options, Part, Storage, Store};
use chkscan_testkit::{Action, DAY, Ids, Settings, Simulator, Tree};

use crate::{list, options, under};

const BASE: &str = "s3://bucket/";

/// 400 pages of 20 keys.
fn start(settings: Settings) -> (Simulator, Vec<String>) {
    let (mut tree, mut ids) = (Tree::default(), Ids::new(1));
    for _ in 0..8000 {
        tree.add(ids.uuid(), 100, DAY);
    }
    let keys = tree.objects.keys().cloned().collect();
    (Simulator::start(tree, Settings { page_size: 20, ..settings }), keys)
}

fn list_keys(options: Options) -> Result<Vec<String>, String> {
    let listed = list(&Storage::new(options), &under(BASE));
    listed.map(|listed| listed.paths(BASE)).map_err(|error| error.to_string())
}

fn slow() -> Settings {
    Settings { list_delay: Duration::from_millis(10), ..Settings::default() }
}

#[test]
fn keys_that_no_file_system_holds_are_listed_byte_for_byte() {
    let mut tree = Tree::default();
    for key in [
        "/a",
        "a",
        "a/",
        "a//",
        "a//b",
        "a/./b",
        "a/../b",
        "a/.",
        "a/b",
        "a/b/c",
        "a\0",
        "a\r\n",
        "\u{10FFFF}",
    ] {
        tree.add_bytes(key, key, DAY);
    }
    let keys: Vec<_> = tree.objects.keys().cloned().collect();
    let simulator = Simulator::start(tree, Settings { page_size: 2, ..Settings::default() });
    assert_eq!(list_keys(options(simulator.environment())), Ok(keys.clone()));

    // A read gives that very object or an error, and never its neighbour.
    let storage = Storage::new(options(simulator.environment()));
    for key in keys {
        match storage.read_now(format!("{BASE}{key}").as_bytes(), Part::head(99)) {
            Ok(bytes) => assert_eq!(bytes, key.as_bytes()),
            Err(error) => assert!(key.contains("/."), "{key}: {error}"),
        }
    }
}

#[test]
fn requests_run_in_parallel_up_to_the_cap() {
    let (simulator, keys) = start(slow());
    let capped = Options { concurrency: Some(5), ..options(simulator.environment()) };
    assert_eq!(list_keys(capped), Ok(keys));
    assert!((2..=5).contains(&simulator.take_counts().most_at_once));
}

#[test]
fn a_store_that_takes_few_requests_at_once_soon_gets_few() {
    let (simulator, keys) = start(Settings { capacity: 8, ..slow() });
    assert_eq!(list_keys(options(simulator.environment())), Ok(keys));
    let counts = simulator.take_counts();
    assert!(counts.over_capacity > 0 && counts.over_capacity < counts.lists / 2, "{counts:?}");
}

#[test]
fn retries_outlast_a_throttling_spell() {
    let (simulator, keys) = start(Settings::default());
    let (mut calls, mut began) = (0, None);
    simulator.on_call(move |_, _| {
        calls += 1;
        let in_spell = calls > 50 && began.get_or_insert_with(Instant::now).elapsed().as_secs() < 4;
        if in_spell { Action::Fail(503, "SlowDown") } else { Action::Serve }
    });
    assert_eq!(list_keys(options(simulator.environment())), Ok(keys));
}

#[test]
fn passing_faults_are_retried() {
    let (simulator, keys) = start(Settings::default());
    let mut calls = 0;
    simulator.on_call(move |_, _| {
        calls += 1;
        match calls {
            2 | 400 => Action::Fail(500, "InternalError"),
            20 => Action::CutBody,
            40 => Action::Fail(200, "InternalError"),
            60 => Action::Reply(200, "<html/>".into()),
            80 => Action::Reply(502, "Bad Gateway".into()),
            _ => Action::Serve,
        }
    });
    assert_eq!(list_keys(options(simulator.environment())), Ok(keys));
}

#[test]
fn a_cut_object_is_fetched_again() {
    let (simulator, keys) = start(Settings::default());
    let mut actions = [Action::CutBody].into_iter();
    simulator.on_call(move |_, _| actions.next().unwrap_or(Action::Serve));
    let path = format!("{BASE}{}", keys[0]);
    let bytes = Storage::new(options(simulator.environment()))
        .read_now(path.as_bytes(), Part::Whole { at_most: 100 });
    assert_eq!((bytes.unwrap().len(), simulator.take_counts().gets), (100, 2));
}

#[test]
fn lasting_faults_end_in_an_error_that_names_them() {
    const EMPTY_PAGE: &str = "<ListBucketResult><IsTruncated>true</IsTruncated>\
        <NextContinuationToken>again</NextContinuationToken></ListBucketResult>";
    let faults = [
        (Action::Fail(503, "SlowDown"), "throttling"),
        (Action::Fail(500, "InternalError"), "kept failing"),
        (Action::Fail(400, "ExpiredToken"), "expired"),
        (Action::CutBody, "connection"),
        (Action::IgnoreStart, "ignores start-after"),
        (Action::Reply(200, "<html><body/></html>".into()), "not a whole listing"),
        (Action::Reply(200, EMPTY_PAGE.into()), "empty pages"),
        (Action::Rewrite(|xml| xml.replace("NextContinuationToken", "Other")), "no token"),
        (Action::Rewrite(|xml| xml.replacen("<Key>", "<Key>z", 1)), "not in order"),
    ];
    let (simulator, _) = start(Settings::default());
    for (fault, words) in faults {
        let mut calls = 0;
        simulator.on_call(move |_, _| {
            calls += 1;
            if calls > 10 { fault.clone() } else { Action::Serve }
        });
        let impatient =
            Options { retry_for: Duration::from_millis(200), ..options(simulator.environment()) };
        let error = list_keys(impatient).unwrap_err();
        assert!(error.contains(words), "{words}: {error}");
    }
}

#[test]
fn gcs_and_azure_are_split_by_range_and_held_to_the_same_checks() {
    let (simulator, keys) = start(slow());
    for uri in [Simulator::GCS_URI, Simulator::AZURE_URI] {
        let base = format!("{uri}/");
        let list_keys = || list(&Storage::new(options(simulator.environment())), &under(&base));
        simulator.on_call(|_, _| Action::Serve);
        simulator.take_counts();
        assert_eq!(list_keys().unwrap().paths(&base), keys);
        assert!(simulator.take_counts().most_at_once > 1);

        for fault in [
            Action::Fail(200, "Unheard"),
            Action::IgnoreStart,
            Action::Rewrite(|xml| xml.replace("Next", "Other")),
            Action::Rewrite(|xml| {
                xml.replacen("<Key>", "<Key>z", 1).replacen("<Name>", "<Name>z", 1)
            }),
        ] {
            let mut calls = 0;
            simulator.on_call(move |_, _| {
                calls += 1;
                if calls > 10 { fault.clone() } else { Action::Serve }
            });
            assert!(list_keys().is_err(), "{uri}");
        }
    }
}

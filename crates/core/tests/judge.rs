//! What the command line cannot show. The rules themselves are tested through it.

use std::time::Duration;

use chkscan_core::{
    Checkpoint, Coverage, Facts, File, Name, NameTable, Policy, Refusal, Time, TreeBuilder, judge,
};

const NAMES: [&[u8]; 3] = [
    b"00000000-0000-4000-a000-000000000000",
    b"11111111-1111-4111-a111-111111111111",
    b"22222222-2222-4222-a222-222222222222",
];

/// Two jobs under two roots. The first two names are listed, and the first also as a copy.
fn facts() -> Facts {
    let file = |name| File { name: Name::new(name), size: 1, modified: Time(0), replicas: 1 };
    let (tree, table) = (TreeBuilder::default(), NameTable::default());
    tree.add(b"s3://b/shared/", [file(NAMES[0])]);
    tree.add(b"/a/shared/", [file(NAMES[1]), file(NAMES[0]), file(NAMES[1])]);
    let named = [
        ("/a/chk-1/", table.intern([0, 0, 1].map(|nth| Name::new(NAMES[nth])))),
        ("s3://b/chk-1/", table.intern([2, 0].map(|nth| Name::new(NAMES[nth])))),
    ];
    let tree = tree.finish().unwrap();
    let linker = table.link(&tree);
    let checkpoints = named.map(|(folder, names)| {
        let (files, unlisted) = linker.files(&names);
        let (folder, modified) = (folder.into(), Time(0));
        Checkpoint {
            folder,
            id: 1,
            size: 1,
            modified,
            has_changelog: false,
            subsumed: false,
            files,
            unlisted,
            missing: None,
        }
    });
    Facts {
        started: Time(0),
        coverage: Coverage::new(vec!["/a/".into(), "s3://b/".into()], Vec::new()),
        second_look: false,
        tree,
        checkpoints: checkpoints.into(),
        mentioned: Default::default(),
        problems: Vec::new(),
    }
}

fn policy(complete: bool) -> Policy {
    Policy { complete, grace: Duration::ZERO, idle: Duration::ZERO, accept_unreadable: Vec::new() }
}

#[test]
fn each_checkpoint_counts_once_for_every_file_of_a_name() {
    let (facts, policy) = (facts(), policy(false));
    let judgement = judge(&facts, &policy).unwrap();
    assert_eq!(facts.tree.file_count(), 3);
    assert_eq!([0, 1, 2].map(|file| judgement.reference_count(file)), [2, 1, 2]);
    assert!(facts.checkpoints.iter().map(|checkpoint| checkpoint.unlisted).eq([0, 1]));
}

#[test]
fn facts_with_no_second_look_cannot_serve_complete() {
    assert_eq!(judge(&facts(), &policy(true)).unwrap_err(), Refusal::NoSecondLook);
}

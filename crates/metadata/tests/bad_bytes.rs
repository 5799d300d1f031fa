//! Files that Flink would not write.

use chkscan_metadata::{Error, Handle, parse};
use chkscan_testkit::{Snapshot, corpus};

fn error(bytes: &[u8]) -> Option<Error> {
    parse::<Vec<(usize, Handle<'_>)>>(bytes).err()
}

/// The layouts, and one file with a real properties trailer.
fn samples() -> Vec<Vec<u8>> {
    let tree = corpus::scenario("savepoint-native-2.3").tree;
    let real = tree.objects.iter().filter(|(path, _)| path.ends_with("/_metadata"));
    let real = real.map(|(_, object)| object.bytes().to_vec()).next_back();
    corpus::layouts().map(|layout| layout.bytes).chain(real).collect()
}

#[test]
fn no_part_of_a_file_passes_for_a_whole_one() {
    for bytes in samples() {
        // The older layouts of version 3 can only be told by their exact end.
        let has_one_layout = bytes[7] != 3;
        for len in 0..bytes.len() {
            let error = error(&bytes[..len]).expect("a part was accepted");
            assert!(error == Error::CutShort || !has_one_layout, "{len}: {error}");
        }
    }
}

#[test]
fn bytes_after_the_end_are_refused() {
    for bytes in samples() {
        assert!(error(&[&bytes[..], &[0]].concat()).is_some());
    }
}

#[test]
fn what_is_unknown_is_named() {
    let good = Snapshot::default().encode();
    let changed = |place: usize, byte| {
        let mut bytes = good.clone();
        bytes[place] = byte;
        error(&bytes)
    };
    assert_eq!(changed(0, b'P'), Some(Error::UnknownMagic));
    assert_eq!(changed(7, 7), Some(Error::UnknownVersion(7)));
    assert_eq!(changed(7, 0), Some(Error::UnknownVersion(0)));
    let offset = good.iter().position(|&tag| tag == 11).unwrap();
    assert_eq!(
        changed(offset, 99),
        Some(Error::UnknownTag { what: "keyed handle", tag: 99, offset })
    );
}

#[test]
fn endless_nesting_is_refused() {
    let good = Snapshot::default().encode();
    let keyed_handle = good.iter().position(|&tag| tag == 11).unwrap();
    let changelog_around_one_handle = [&[14][..], &[0; 16], &1i32.to_be_bytes()].concat();
    let handles = [&good[..keyed_handle], &changelog_around_one_handle.repeat(100_000)].concat();
    let trailer = [&good[..good.len() - 1], &[0x73; 100_000]].concat();
    for bytes in [handles, trailer] {
        assert!(matches!(error(&bytes), Some(Error::Damaged { what: "it nests too deeply", .. })));
    }
}

#[test]
fn damage_gives_an_error_or_a_result_but_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for bytes in samples() {
        for _ in 0..2000 {
            let mut bytes = bytes.clone();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..bytes.len());
                bytes[place] = [0, 0x7F, 0xFF, random.u8(..20), random.u8(..)][random.usize(..5)];
            }
            refused += usize::from(error(&bytes).is_some());
        }
    }
    assert!(refused > 1000, "the damage hardly reached the parser");
}

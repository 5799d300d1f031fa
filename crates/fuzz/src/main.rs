//! `scripts/fuzz` builds and runs this. The variable `PARSER` says which one to feed.

#![no_main]

use std::sync::LazyLock;

use chkscan_fuzz::{PARSERS, Parser};

static CHOSEN: LazyLock<&Parser> = LazyLock::new(|| {
    let name = std::env::var("PARSER").expect("the variable PARSER");
    PARSERS.iter().find(|parser| parser.name == name).expect("a known PARSER")
});

libfuzzer_sys::fuzz_target!(
    init: {
        let corpus = std::env::args().nth(1).expect("a folder for the corpus");
        for (nth, seed) in (CHOSEN.seeds)().into_iter().enumerate() {
            std::fs::write(format!("{corpus}/seed-{nth}"), seed).expect("a writable corpus");
        }
    },
    |bytes: &[u8]| {
        (CHOSEN.feed)(bytes);
    }
);

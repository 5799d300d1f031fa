//! Checksums would stop all damage at the door. So the input is the plain frames, each as a byte
//! for its kind, two for its length and then its bytes, and this packs them as `docs/index.md` says.

use std::time::Duration;

use chkscan_analysis::audit::Audit;
use chkscan_analysis::costs::ladder::{Offer, Offers, Step};
use chkscan_analysis::costs::{Report, Settings};
use chkscan_core::{AppBy, Policy, Rules, Tier, UnreadJob};
use chkscan_engine::plan::{Choice, Executor, RetentionRules};
use chkscan_engine::{Engine, Request, Scope, Source};
use chkscan_index::{HEAD_LEN, Index};
use chkscan_render::report::{self, Format};
use chkscan_testkit::corpus;

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let file = corpus::fixture("formats/index-1");
    let field = |at: usize| u32::from_le_bytes(file[at..at + 4].try_into().unwrap()) as usize;
    let (mut start, mut input) = (HEAD_LEN + 16 * field(12), Vec::new());
    for entry in (HEAD_LEN..start).step_by(16) {
        let plain = zstd::decode_all(&file[start..start + field(entry + 8)]).unwrap();
        input.extend(
            [&[field(entry) as u8][..], &u16::try_from(plain.len()).unwrap().to_le_bytes(), &plain]
                .concat(),
        );
        start += field(entry + 8);
    }
    // The first byte is the format's version.
    vec![[&file[8..9], &input].concat()]
}

fn pack(mut input: &[u8]) -> Vec<u8> {
    let version = input.split_off_first().map_or(0, |&it| it.into());
    let (mut table, mut frames) = (Vec::new(), Vec::new());
    while let [kind, low, high, rest @ ..] = input {
        let plain;
        (plain, input) = rest.split_at(rest.len().min(u16::from_le_bytes([*low, *high]).into()));
        let stored = zstd::bulk::compress(plain, -50).unwrap();
        let entry =
            [u32::from(*kind), crc32fast::hash(&stored), stored.len() as u32, plain.len() as u32];
        table.extend(entry.into_iter().flat_map(u32::to_le_bytes));
        frames.extend(stored);
    }
    let head = [version, table.len() as u32 / 16, crc32fast::hash(&table)].map(u32::to_le_bytes);
    [&b"\x89chkscan"[..], head.as_flattened(), &table, &frames].concat()
}

pub(crate) fn feed(input: &[u8]) -> bool {
    let _ = Index::decode(input);
    let Ok(index) = Index::decode(&pack(input)) else { return false };
    let mut policy = Policy { grace: Duration::ZERO, idle: Duration::ZERO, ..Policy::default() };
    let unread = index.facts.problems.iter().map(|it| UnreadJob([&it.path[..], b"/"].concat()));
    policy.waivers.unread_jobs.extend(unread);
    let (engine, source) = (Engine::default(), Source::Index(index));
    let survey = |complete| {
        let (source, policy) = (source.clone(), Policy { complete, ..policy.clone() });
        engine.survey(&Request { source, policy, ..Request::new(Scope::default()) })
    };
    let Ok(survey) = survey(true).or_else(|_| survey(false)) else { return false };
    let (selection, history) = (&survey.selection, &survey.history);

    let rules = Rules { keep_last: Some(1), ..Rules::default() };
    let general = Tier { checkpoints: rules, savepoints: rules, ..Tier::default() };
    let rules = RetentionRules { general, drops_leftovers: true, ..RetentionRules::default() };
    let (step, command, command_for_a_group) = (Step::SupersededRuns, String::new(), String::new());
    let offer = Offer { step, complete: true, rules: rules.clone(), command, command_for_a_group };
    let policy = Policy { app_by: AppBy::new("cluster").ok(), ..policy.clone() };
    let settings = Settings {
        offers: Offers { policy, steps: vec![offer], apply_command: String::new(), obstacle: None },
        prices: Vec::new(),
        quota: Some(1 << 40),
        old_savepoint: Duration::ZERO,
        folder_limit: 1,
        limits: Default::default(),
    };
    if let Ok(report) = Report::new(selection, history, &settings) {
        [Format::Html, Format::Csv]
            .into_iter()
            .for_each(|format| report::write(&report, format, &mut std::io::sink()).unwrap());
    }
    let _ = Audit::new(selection, history, &[], &[1]);
    let _ = Choice::new(&engine, &survey, &rules, Executor::Apply);
    true
}

//! Facts from a few lines of text. A line is `PATH HOURS WORD... = OUTCOME`.
//!
//! - In a path, `J`, `K` and `L` are job ids, `Z` is the all-zero one, `D` is one that Flink derives
//!   from the HA cluster id, and a number is a UUID.
//! - `HOURS` is the file's age, and a `+` makes it a millisecond older.
//! - The words of a `_metadata` or HA record are the paths that it names, and any of `changelog`,
//!   `broken`, `subsumed`, `program`, `hides`, `fleeting`, `cut`, `unreadable`, `denied` and `foreign`. `@N` is
//!   a name in its inline state.
//! - The outcome is the file's reason, `proven` for one that the cluster's word covers, the rule
//!   that drops it, `freed`, `protected` or the kind of its leftover. With a capital letter it is the
//!   obstacle that keeps a checkpoint.

use std::sync::Arc;
use std::time::Duration;

use chkscan_core::*;

pub(crate) const NOW: Time = Time(1 << 40);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

pub(crate) struct Scene {
    pub(crate) facts: Arc<Facts>,
    pub(crate) policy: Policy,
    pub(crate) retention: Retention,
    pub(crate) heeds_starting: bool,
    expected: Vec<(Vec<u8>, String)>,
}

/// Below the root `/r/`, unless it starts with `/`.
pub(crate) fn path(short: &str) -> Vec<u8> {
    let names = short.split('/').map(|name| match name {
        "J" | "K" | "L" | "Z" => ["a", "b", "c", "0"]["JKLZ".find(name).unwrap()].repeat(32),
        "D" => format!("000000006e6b1332{:016}", 0),
        _ if name.parse::<u32>().is_ok() => format!("{name:0>8}-0000-4000-a000-000000000000"),
        _ => name.into(),
    });
    format!(
        "{}{}",
        if short.starts_with('/') { "" } else { "/r/" },
        Vec::from_iter(names).join("/")
    )
    .into()
}

/// `--grace` is 24 hours and `--idle` 168.
pub(crate) fn scene(text: &str) -> Scene {
    let (tree, table) = (TreeBuilder::default(), NameTable::default());
    let (mut expected, mut read, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (words, outcome) = line.split_once(" = ").unwrap_or((line, ""));
        let words = Vec::from_iter(words.split_whitespace());
        let (file, has) = (path(words[0]), |word| words.contains(&word));
        let (folder, name) = path::split(&file);
        let hours: u32 = words[1].trim_end_matches('+').parse().unwrap();
        let modified =
            NOW.minus(hours * HOUR + Duration::from_millis(words[1].ends_with('+').into()));
        let listed =
            File { name: Name::new(name), size: 1, modified, replicas: 1, class: Class::STANDARD };
        tree.add(folder, (!name.is_empty()).then_some(listed));
        expected.extend((!outcome.is_empty()).then(|| (file.clone(), outcome.to_owned())));

        let troubles = [
            ("cut", Trouble::CutShort { modified }),
            ("unreadable", Trouble::Unreadable("x".into())),
            ("denied", Trouble::Unreachable("x".into())),
        ];
        let trouble = troubles.into_iter().find(|(word, _)| has(word)).map(|(_, trouble)| trouble);
        let named = Vec::from_iter(
            words[2..].iter().filter(|word| word.contains('/')).map(|word| path(word)),
        );
        let named = named
            .iter()
            .map(|it| path::split(it))
            .map(|(folder, name)| (table.source(folder), Name::new(name), 1));
        if layout::holds_references(name) && trouble.is_none() && !has("foreign") {
            read.push((file.clone(), modified, table.intern(named), words.clone()));
        }
        problems.extend(trouble.map(|trouble| Problem { path: file.clone(), trouble }));
    }

    let (tree, coverage) = (tree.finish().unwrap(), Coverage::new(vec![path("")], Vec::new()));
    let (linker, mut checkpoints, mut records) =
        (Linker::new(table, &tree, &coverage), Vec::new(), Vec::new());
    for (file, modified, names, words) in read {
        let ((folder, name), version) =
            (path::split(&file), Version { modified, size: 1, tag: None });
        if name != layout::METADATA {
            records.push(Record {
                path: file,
                version,
                kind: RecordKind::HighAvailability,
                mentions: linker.mentions(&names),
            });
            continue;
        }
        let id =
            path::display(folder).rsplit('-').next().and_then(|id| id.parse().ok()).unwrap_or(0);
        let [has_changelog, program, subsumed, broken] =
            ["changelog", "program", "subsumed", "broken"].map(|it| words.contains(&it));
        let in_state =
            words.iter().filter_map(|word| Uuid::parse(&path(word.strip_prefix('@')?)[3..]));
        let (names_in_state, hides_names) = (in_state.collect(), words.contains(&"hides"));
        let program = program.into();
        let outline = Outline {
            id,
            has_changelog,
            program,
            names_in_state,
            hides_names,
            retained_on_cancellation: words.contains(&"fleeting").then_some(false),
            ..Outline::default()
        };
        checkpoints.push(Checkpoint {
            folder: folder.into(),
            version,
            outline,
            references: linker.references(&names, folder),
            subsumed,
            broken,
        });
    }
    checkpoints.sort_by_key(|it| it.folder.clone());
    problems.sort();
    let surroundings = Surroundings::default();
    Scene {
        facts: Arc::new(Facts {
            started: NOW,
            coverage,
            second_look: true,
            tree,
            checkpoints,
            records,
            problems,
            surroundings,
            horizon: Time::MAX,
            emptied_roots: Vec::new(),
            trash: Default::default(),
            unscanned: Vec::new(),
        }),
        policy: Policy::default(),
        retention: Retention::default(),
        heeds_starting: false,
        expected,
    }
}

impl Scene {
    pub(crate) fn facts(&mut self) -> &mut Facts {
        Arc::get_mut(&mut self.facts).unwrap()
    }

    /// As `--accept-unreadable` would.
    pub(crate) fn accepting(mut self, word: Vec<u8>) -> Self {
        self.policy.waivers.accept(word, &self.facts.coverage);
        self
    }

    pub(crate) fn complete(mut self) -> Self {
        self.policy.complete = true;
        self
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub(crate) fn app_by(self, text: &str) -> Self {
        self.with(|it| it.policy.app_by = Some(AppBy::new(text).unwrap()))
    }

    /// The rules for checkpoints, with `--complete`.
    pub(crate) fn rules(self, rules: Rules) -> Self {
        self.complete().with(|it| it.retention.general.checkpoints = rules)
    }

    /// A cluster's job, with the folders of its latest and restored checkpoints, or `""`.
    pub(crate) fn reported(mut self, id: &str, state: &str, latest: &str, restored: &str) -> Self {
        let [latest, restored] = [latest, restored].map(|it| (!it.is_empty()).then(|| path(it)));
        let id = path::display(&path(id)[3..]).into();
        self.facts().surroundings.cluster_jobs.push(ClusterJob {
            id,
            name: state.to_lowercase(),
            state: state.into(),
            latest,
            restored,
            ..ClusterJob::default()
        });
        self
    }

    /// A job that has been `RUNNING` for `since` hours, and triggered `latest` so many hours ago.
    pub(crate) fn running(self, id: &str, since: u32, latest: &str, triggered: u32) -> Self {
        let run = Run {
            started: NOW.minus(since * HOUR),
            latest_triggered: NOW.minus(triggered * HOUR),
            earlier_retained: Some(Vec::new()),
            has_discarded: true,
        };
        self.reported(id, "RUNNING", latest, "").with(|it| it.last_reported().run = Some(run))
    }

    pub(crate) fn last_reported(&mut self) -> &mut ClusterJob {
        self.facts().surroundings.cluster_jobs.last_mut().unwrap()
    }

    pub(crate) fn judge(&self) -> Result<Judgement, Refusal> {
        judge(self.facts.clone(), &self.policy)
    }

    #[track_caller]
    pub(crate) fn check(self) -> Self {
        let judgement = self.judge().unwrap();
        let every_file = (0..self.facts.tree.file_count() as FileId).collect();
        let starting = if self.heeds_starting {
            judgement.starting_jobs(|_| None, None)
        } else {
            Default::default()
        };
        let Drops { checkpoints: dropped, files: deletable, held, leftovers, .. } =
            judgement.drops(&self.retention, &every_file, &starting);
        assert!(!self.expected.is_empty());
        for (file, expected) in &self.expected {
            let id = self.facts.tree.find(file).unwrap();
            let rule = dropped
                .iter()
                .find(|it| it.checkpoint.metadata_path() == *file)
                .map(|it| it.rule.name());
            let obstacle = held
                .iter()
                .find(|it| it.1.metadata_path() == *file)
                .map(|it| format!("{:?}", it.0));
            let leftover =
                leftovers.iter().find(|it| it.files.contains(id)).map(|it| it.kind.name());
            let outcome = match (deletable.contains(id), judgement.verdict(id) == Verdict::Orphan) {
                (true, false) => leftover.unwrap_or("freed"),
                _ if expected.starts_with(char::is_uppercase) => {
                    obstacle.as_deref().unwrap_or("no obstacle")
                }
                (false, true) => panic!("an orphan is not deletable"),
                _ if judgement.reason(id) == Reason::LeftByOwnRun => "proven",
                _ => rule.unwrap_or(judgement.reason(id).name()),
            };
            assert_eq!(outcome, expected, "{}", path::display(file));
        }
        drop(judgement);
        self
    }
}

//! The `plan` commands of the savings ladder. Each is parsed as if the user had typed it, together
//! with the configuration file, so that its forecast is what it will plan.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

use chkscan_analysis::costs::ladder::{Offer, Offers, Step};
use chkscan_core::{Pattern, Policy, Rules};
use chkscan_engine::Source;
use chkscan_engine::text::shell_word;
use clap::CommandFactory;
use clap::parser::ValueSource;

use super::Options;
use crate::args::cleanup::PlanArgs;
use crate::args::{Cli, Command, TargetArgs};
use crate::config::{Tables, parse_suggestion};
use crate::exit::Failure;

const ABANDONED_AFTER: &str = "90d";
/// Another command has these with another meaning, or must not repeat them.
const OWN_OPTIONS: [&str; 4] = ["output", "format", "all", "replace-index"];

/// An option's long name, or `None` for a root, and its value.
type Word = (Option<String>, Option<OsString>);

fn option(name: &str, value: Option<&str>) -> Word {
    (Some(name.into()), value.map(Into::into))
}

/// The roots and options on this command line that `command` takes too.
fn typed_words(command: &str) -> Vec<Word> {
    let all = Cli::command();
    let matches = all.clone().get_matches();
    let (Some((name, typed)), Some(other)) = (matches.subcommand(), all.find_subcommand(command))
    else {
        return Vec::new();
    };
    let mut words = Vec::new();
    for argument in all.find_subcommand(name).into_iter().flat_map(|it| it.get_arguments()) {
        let (id, long) = (argument.get_id(), argument.get_long());
        if other.get_arguments().any(|it| it.get_id() == id)
            && !long.is_some_and(|it| OWN_OPTIONS.contains(&it))
            && typed.value_source(id.as_str()) == Some(ValueSource::CommandLine)
        {
            let values = typed.get_raw(id.as_str()).into_iter().flatten();
            words.extend(values.map(|it| {
                (long.map(Into::into), argument.get_action().takes_values().then(|| it.into()))
            }));
        }
    }
    words
}

fn arguments(words: &[Word]) -> Vec<OsString> {
    let spell = |(name, value): &Word| match (name, value) {
        (Some(name), Some(value)) if value.as_bytes().starts_with(b"-") => {
            vec![OsString::from_vec([b"--", name.as_bytes(), b"=", value.as_bytes()].concat())]
        }
        (None, Some(root)) if root.as_bytes().starts_with(b"-") => {
            vec![OsString::from_vec([b"./", root.as_bytes()].concat())]
        }
        _ => name.iter().map(|name| format!("--{name}").into()).chain(value.clone()).collect(),
    };
    words.iter().flat_map(spell).collect()
}

fn for_shell(words: &[Word]) -> String {
    Vec::from_iter(arguments(words).iter().map(|it| shell_word(it.as_bytes()))).join(" ")
}

/// This command's roots and options as shell words, to repeat in another that it suggests.
pub(crate) fn typed_target() -> String {
    for_shell(&typed_words("orphans"))
}

/// The options that say where storage is, which a plan does not hold.
pub(crate) fn storage_flags(target: &TargetArgs) -> String {
    let args = &target.storage;
    // They can drop roots that Flink's configuration implies.
    let excludes = target.excludes.iter().filter(|_| !args.flink_conf.is_empty());
    let texts =
        [("endpoint", &args.endpoint), ("region", &args.region), ("profile", &args.profile)];
    let texts =
        texts.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?.as_bytes())));
    let files = args
        .config
        .iter()
        .map(|it| ("config", it))
        .chain(args.flink_conf.iter().map(|it| ("flink-conf", it)));
    let all = texts.chain(files.map(|(name, file)| (name, file.as_os_str().as_bytes())));
    let all = all
        .chain(excludes.map(|it| ("exclude", it.as_bytes())))
        .chain(args.mounts.iter().map(|it| ("mount", it.as_bytes())));
    let switch = if args.requester_pays { " --requester-pays" } else { "" };
    all.filter(|(name, value)| *name != "endpoint" || !value.contains(&b'@'))
        .map(|(name, value)| format!(" --{name} {}", shell_word(value)))
        .chain([switch.into()])
        .collect()
}

fn parse_plan(words: &[Word]) -> Result<(PlanArgs, Tables), Failure> {
    let line = ["chkscan".into(), "plan".into()].into_iter().chain(arguments(words));
    match parse_suggestion(line.collect())? {
        (Cli { command: Command::Plan(args) }, tables) => Ok((args, tables)),
        _ => Err(Failure::stopped("a suggested command is no plan; please report this")),
    }
}

impl Options {
    /// A savepoint is old after `old_savepoint`.
    pub(crate) fn offers(&self, old_savepoint: Duration) -> Offers {
        let policy = Policy { uses_trash: true, ..self.request.policy.clone() };
        let mut offers =
            Offers { policy, steps: Vec::new(), apply_command: String::new(), obstacle: None };
        if let Err(Failure::Usage(cause) | Failure::Stopped(cause, _)) =
            self.add_steps(old_savepoint, &mut offers)
        {
            offers.obstacle = Some(cause);
        }
        offers
    }

    fn add_steps(&self, old_savepoint: Duration, offers: &mut Offers) -> Result<(), Failure> {
        let mut words = typed_words("plan");
        let (given, tables) = parse_plan(&words)?;
        let (target, tier) = (&given.target, given.tier.tier());
        let has_roots = !target.roots.is_empty()
            || !tables.roots.is_empty()
            || !target.storage.flink_conf.is_empty();
        self.scan_again_if_needed(has_roots, &mut words);
        offers.apply_command = format!("chkscan apply plan.json{}", storage_flags(target));

        // This command's own table in the configuration file can differ from that of `plan`.
        let (policy, group_by) = (&mut offers.policy, &self.request.filter.grouping.by);
        (policy.grace, policy.idle) = (target.grace.max(self.places.least_grace()?.0), target.idle);
        policy.app_by = target.filter.app_by.clone().or(policy.app_by.take());
        if target.filter.app_by.is_none() {
            words.extend(policy.app_by.iter().map(|it| option("app-by", Some(it.text()))));
        }
        if target.filter.group_by.as_ref().map(Pattern::text)
            != group_by.as_ref().map(Pattern::text)
        {
            words.extend(group_by.iter().map(|it| option("group-by", Some(it.text()))));
        }

        // No step replaces a rule of the configuration file.
        let lacks_keep_rule =
            |rules: Rules| rules.keep_last.is_none() && rules.keep_within.is_none();
        let within = match old_savepoint.as_secs() {
            seconds if seconds % 86_400 == 0 => format!("{}d", seconds / 86_400),
            seconds => format!("{seconds}s"),
        };
        let steps = [
            (Step::ProvenOrphans, vec![]),
            (Step::Complete, vec![(!target.complete, option("complete", None))]),
            (Step::Leftovers, vec![(!given.drop_leftovers, option("drop-leftovers", None))]),
            (
                Step::SupersededRuns,
                vec![(lacks_keep_rule(tier.checkpoints), option("keep-last", Some("1")))],
            ),
            (
                Step::OldSavepoints,
                vec![(
                    lacks_keep_rule(tier.savepoints),
                    option("keep-savepoints-within", Some(&within)),
                )],
            ),
            (
                Step::Abandoned,
                vec![
                    (
                        tier.checkpoints.drop_after.is_none(),
                        option("drop-idle", Some(ABANDONED_AFTER)),
                    ),
                    (
                        policy.app_by.is_some() && tier.drop_application_after.is_none(),
                        option("drop-idle-apps", Some(ABANDONED_AFTER)),
                    ),
                ],
            ),
        ];
        for (step, more) in steps {
            words.extend(more.into_iter().filter(|it| it.0).map(|it| it.1));
            let (args, tables) = parse_plan(&words)?;
            let rules = self.rules_of_plan(&args, &tables);
            if step == Step::ProvenOrphans && (target.complete || rules.is_err()) {
                continue;
            }
            let command =
                |words: &[Word]| format!("chkscan plan {} -o plan.json", for_shell(words));
            let for_any_group =
                Vec::from_iter(words.iter().filter(|it| it.0.as_deref() != Some("group")).cloned());
            offers.steps.push(Offer {
                step,
                complete: args.target.complete,
                rules: rules?,
                command: command(&words),
                command_for_a_group: command(&for_any_group),
            });
        }
        Ok(())
    }

    /// An index serves `--complete` only if its scan ran with that option, so the commands scan.
    fn scan_again_if_needed(&self, has_roots: bool, words: &mut Vec<Word>) {
        let Source::Index(index) = &self.request.source else { return };
        let facts = &index.facts;
        if facts.second_look {
            return;
        }
        words.retain(|it| it.0.as_deref() != Some("offline"));
        if !has_roots {
            let value = |path: &Vec<u8>| Some(OsString::from_vec(path.clone()));
            words.retain(|it| it.0.as_deref() != Some("flink-rest"));
            words.splice(..0, index.subject.iter().map(|root| (None, value(root))));
            words.extend(
                facts.coverage.excludes().iter().map(|it| (Some("exclude".into()), value(it))),
            );
            words.extend(
                facts.surroundings.clusters.iter().map(|it| option("flink-rest", Some(it))),
            );
        }
    }
}

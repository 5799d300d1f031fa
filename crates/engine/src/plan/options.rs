//! The options of a plan as its file spells them.

use std::collections::BTreeMap;
use std::time::Duration;

use chkscan_core::{
    AppBy, EmptyRoot, JobState, OutsideJob, Policy, Retention, Rules, Scheme, StartingJob, Tier,
    UnreadJob, Waivers, path,
};
use serde::{Deserialize, Serialize};

use super::choice::Choice;
use super::error::PlanError as Error;
use crate::request::{Meant, Purpose, Request, Scope};
use crate::selection::Filter;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanOptions {
    excludes: Vec<String>,
    /// The roots that were empty, or that the plan empties.
    pub(super) may_be_empty: Vec<String>,
    flink_rest: Vec<String>,
    complete: bool,
    grace_seconds: f64,
    idle_seconds: f64,
    /// Version 1 has this key in place of the next three, and no `states`.
    #[serde(default, skip_serializing)]
    accept_unreadable: Vec<String>,
    #[serde(default)]
    accept_unread: Vec<String>,
    #[serde(default)]
    accept_outside: Vec<String>,
    #[serde(default)]
    accept_starting: Vec<String>,
    #[serde(default)]
    states: Vec<String>,
    #[serde(default)]
    app_by: Option<String>,
    /// By job id, for `--app-by cluster`. `apply` may have no index that remembers these.
    #[serde(default)]
    job_names: BTreeMap<String, String>,
    rules: TierText,
    /// By job, for those whose group has rules of its own.
    tiers: BTreeMap<String, TierText>,
    keep_from: Vec<String>,
    drop_jobs: Vec<String>,
    #[serde(default)]
    drop_apps: Vec<String>,
    #[serde(default)]
    drop_leftovers: bool,
    protect: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TierText {
    checkpoints: RulesText,
    savepoints: RulesText,
    #[serde(default)]
    drop_idle_apps_seconds: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RulesText {
    keep_last: Option<usize>,
    keep_within_seconds: Option<f64>,
    drop_after_seconds: Option<f64>,
}

impl PlanOptions {
    pub(super) fn of(choice: &Choice<'_>) -> Result<Self, Error> {
        let (judgement, retention, all) =
            (choice.judgement(), &choice.retention, choice.drops.all());
        let (facts, policy) = (&judgement.facts, &judgement.policy);
        let is_emptied = |root: &&Vec<u8>| {
            let mut files = facts.tree.folders_under(root).iter().flat_map(|folder| folder.files());
            files.all(|(id, file)| all.contains(id) || file.is_folder_marker())
        };
        let tiers = retention.tiers.iter().map(|(job, tier)| Ok((text(job)?, tier.into())));
        Ok(Self {
            excludes: texts(facts.coverage.excludes())?,
            may_be_empty: texts(facts.coverage.roots().iter().filter(is_emptied))?,
            flink_rest: facts.surroundings.clusters.clone(),
            complete: policy.complete,
            grace_seconds: policy.grace.as_secs_f64(),
            idle_seconds: policy.idle.as_secs_f64(),
            accept_unreadable: Vec::new(),
            accept_unread: texts(policy.waivers.unread_jobs.iter().map(|it| &it.0))?,
            accept_outside: texts(policy.waivers.outside_jobs.iter().map(|it| &it.0))?,
            accept_starting: texts(policy.waivers.starting_jobs.iter().map(|it| &it.0))?,
            states: choice
                .survey
                .selection
                .filter
                .states
                .iter()
                .map(|it| it.name().into())
                .collect(),
            app_by: policy.app_by.as_ref().map(|it| it.text().into()),
            job_names: match &policy.app_by {
                Some(AppBy::Cluster(known)) => known
                    .iter()
                    .chain(facts.job_names())
                    .map(|(id, name)| (id.clone(), name.clone()))
                    .collect(),
                _ => BTreeMap::new(),
            },
            rules: (&retention.general).into(),
            tiers: tiers.collect::<Result<_, _>>()?,
            keep_from: texts(&retention.keep_from)?,
            drop_jobs: texts(&retention.drop_jobs)?,
            drop_apps: retention.drop_applications.clone(),
            drop_leftovers: retention.drops_leftovers,
            protect: texts(&policy.protected)?,
        })
    }

    pub(super) fn retention(&self) -> Result<Retention, Error> {
        let tiers =
            self.tiers.iter().map(|(job, tier)| Ok((job.clone().into_bytes(), tier.read()?)));
        Ok(Retention {
            general: self.rules.read()?,
            tiers: tiers.collect::<Result<_, _>>()?,
            keep_from: folders(&self.keep_from)?,
            drop_jobs: folders(&self.drop_jobs)?,
            drop_applications: self.drop_apps.clone(),
            drops_leftovers: self.drop_leftovers,
        })
    }

    pub(super) fn scope(&self, roots: &[String]) -> Result<Scope, Error> {
        let excludes = vec![Meant { typed: String::new(), folders: folders(&self.excludes)? }];
        Ok(Scope { excludes, clusters: self.flink_rest.clone(), ..Scope::of(folders(roots)?) })
    }

    pub(super) fn request(&self, scope: Scope) -> Result<Request, Error> {
        let mut waivers = Waivers {
            unread_jobs: bytes(&self.accept_unread).map(UnreadJob).collect(),
            empty_roots: folders(&self.may_be_empty)?.into_iter().map(EmptyRoot).collect(),
            outside_jobs: bytes(&self.accept_outside).map(OutsideJob).collect(),
            starting_jobs: bytes(&self.accept_starting).map(StartingJob).collect(),
            gone_clusters: Vec::new(),
        };
        let coverage = scope.coverage(self.complete);
        bytes(&self.accept_unreadable).for_each(|word| waivers.accept(word, &coverage));
        let app_by =
            match self.app_by.as_deref().map(AppBy::new).transpose().map_err(Error::Damaged)? {
                Some(AppBy::Cluster(_)) => Some(AppBy::Cluster(self.job_names.clone())),
                by_path => by_path,
            };
        let policy = Policy {
            complete: self.complete,
            grace: span(self.grace_seconds)?,
            idle: span(self.idle_seconds)?,
            protected: folders(&self.protect)?,
            waivers,
            mounts: Vec::new(),
            app_by,
            uses_trash: false,
        };
        let states = Option::from_iter(self.states.iter().map(|it| JobState::named(it)));
        let states = states.ok_or(Error::Damaged("a state is not one".into()))?;
        let filter = Filter { states, ..Filter::default() };
        Ok(Request { policy, filter, purpose: Purpose::Apply, ..Request::new(scope) })
    }
}

fn bytes(texts: &[String]) -> impl Iterator<Item = Vec<u8>> {
    texts.iter().map(|text| text.clone().into_bytes())
}

fn folders(texts: &[String]) -> Result<Vec<Vec<u8>>, Error> {
    let is_folder = |it: Vec<u8>| {
        it.ends_with(b"/") && Scheme::of(&it).is_some() && !path::top(&it).ends_with(b"//")
    };
    let is_spelled = bytes(texts).all(is_folder);
    is_spelled
        .then(|| bytes(texts).collect())
        .ok_or(Error::Damaged("a folder is not spelled in full".into()))
}

fn text(path: &[u8]) -> Result<String, Error> {
    String::from_utf8(path.into()).map_err(|_| Error::NotText(path.into()))
}

pub(super) fn texts<C: FromIterator<String>>(
    paths: impl IntoIterator<Item: AsRef<[u8]>>,
) -> Result<C, Error> {
    paths.into_iter().map(|path| text(path.as_ref())).collect()
}

fn span(seconds: f64) -> Result<Duration, Error> {
    Duration::try_from_secs_f64(seconds).map_err(|_| Error::Damaged("a duration is not one".into()))
}

impl From<&Tier> for TierText {
    fn from(tier: &Tier) -> Self {
        let rules = |rules: Rules| RulesText {
            keep_last: rules.keep_last,
            keep_within_seconds: rules.keep_within.map(|it| it.as_secs_f64()),
            drop_after_seconds: rules.drop_after.map(|it| it.as_secs_f64()),
        };
        Self {
            checkpoints: rules(tier.checkpoints),
            savepoints: rules(tier.savepoints),
            drop_idle_apps_seconds: tier.drop_application_after.map(|it| it.as_secs_f64()),
        }
    }
}

impl TierText {
    fn read(&self) -> Result<Tier, Error> {
        let rules = |it: &RulesText| {
            let [within, after] =
                [it.keep_within_seconds, it.drop_after_seconds].map(|it| it.map(span).transpose());
            Ok(Rules { keep_last: it.keep_last, keep_within: within?, drop_after: after? })
        };
        Ok(Tier {
            checkpoints: rules(&self.checkpoints)?,
            savepoints: rules(&self.savepoints)?,
            drop_application_after: self.drop_idle_apps_seconds.map(span).transpose()?,
        })
    }
}

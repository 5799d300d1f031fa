//! From flags as typed to a request for the engine, before anything is listed.

mod offers;
mod places;
mod prices;
mod roots;
mod stricter;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{GoneCluster, Policy, Scheme, layout, path};
use chkscan_engine::groups::Grouping;
use chkscan_engine::plan::RetentionRules;
use chkscan_engine::text::age;
use chkscan_engine::{
    Engine, Filter, IndexFile, Login, Meant, Purpose, Request, RestClusters, Scope, Secret, Source,
};

use crate::args::cleanup::{PlanArgs, TierArgs};
use crate::args::{FilterArgs, TargetArgs};
use crate::config::Tables;
use crate::exit::{Failure, say};
use crate::writable::{check_name, check_writable};

pub(crate) use offers::{storage_flags, typed_target};
pub(crate) use places::Places;
pub(crate) use prices::prices;
use roots::Roots;

const TOKEN_VARIABLE: &str = "FLINK_REST_TOKEN";

pub(crate) struct Options {
    pub(crate) places: Places,
    pub(crate) engine: Engine,
    pub(crate) request: Request,
    /// The path of `--index`.
    pub(crate) index: Option<Vec<u8>>,
}

impl Options {
    pub(crate) fn new(
        args: &TargetArgs,
        tables: &Tables,
        purpose: Purpose,
    ) -> Result<Self, Failure> {
        Self::with(args, tables, purpose, true)
    }

    /// Flink's configuration is what is audited, so it gives roots only if nothing else is the
    /// target, or if an index of them all is to be updated.
    pub(crate) fn for_audit(args: &TargetArgs, tables: &Tables) -> Result<Self, Failure> {
        let has_roots = !args.roots.is_empty() || !tables.roots.is_empty();
        Self::with(args, tables, Purpose::Report, has_roots == args.index.is_some())
    }

    fn with(
        args: &TargetArgs,
        tables: &Tables,
        purpose: Purpose,
        roots_from_flink: bool,
    ) -> Result<Self, Failure> {
        let places = Places::new(&args.storage, &tables.roots)?;
        let engine = Engine::new(places.storage());
        let flink = if roots_from_flink { &places.flink[..] } else { &[] };
        let index = args.index.as_deref().map(|given| index_path(given, &places)).transpose()?;
        let has_roots = !args.roots.is_empty() || !tables.roots.is_empty() || !flink.is_empty();
        let clusters = addresses(args.flink_rest.iter().chain(tables.logins.keys()))?;
        let scope = || {
            let roots = Roots::new(
                &args.roots,
                (args.complete, args.offline),
                &tables.roots,
                &places,
                flink,
            )?;
            Ok::<_, Failure>(Scope { clusters: clusters.clone(), ..scope(roots, args, &places)? })
        };
        let usage = |problem: &str| Err(Failure::Usage(problem.into()));
        let source = match &index {
            None if args.offline || args.replace_index => {
                return usage("--offline and --replace-index need an --index");
            }
            None => Source::Storage(scope()?),
            Some(_)
                if !has_roots
                    && (args.replace_index || !args.excludes.is_empty() && roots_from_flink) =>
            {
                return usage("--exclude and --replace-index are for a scan; give the roots too");
            }
            Some(path) if !has_roots || args.offline => {
                let scope = has_roots.then(scope).transpose()?;
                Source::Index(engine.read_index(path, &clusters, scope.as_ref())?)
            }
            Some(path) => {
                let index = Some(IndexFile { path: path.clone(), may_replace: args.replace_index });
                let scope = Scope { index, ..scope()? };
                if Scheme::Local.holds(path) {
                    check_writable(Path::new(OsStr::from_bytes(path)))?;
                }
                Source::Storage(scope)
            }
        };

        let request = Request {
            source,
            policy: Policy {
                complete: args.complete,
                grace: args.grace,
                idle: args.idle,
                app_by: args.filter.app_by.clone(),
                ..Policy::default()
            },
            filter: filter(&args.filter, tables),
            purpose,
            ..Request::new(Scope::default())
        };
        let options = Self { places, engine, request, index }
            .logging_in(tables)
            .keeping(&args.protect, &args.accept_unreadable)?;
        if options.request.policy.grace.min(args.idle) < Duration::from_secs(3600) {
            say(
                "warning: with --grace or --idle under an hour, files that a running job needs can be listed",
            );
        }
        Ok(options)
    }

    /// A cluster with no table of its own gets the token of the environment, if there is one.
    fn logging_in(mut self, tables: &Tables) -> Self {
        let has_token = std::env::var_os(TOKEN_VARIABLE).is_some_and(|it| !it.is_empty());
        let general =
            Login { token: Some(Secret::Variable(TOKEN_VARIABLE.into())), ..Login::default() };
        let others = self
            .clusters()
            .iter()
            .filter(|_| has_token)
            .map(|address| (address.clone(), general.clone()));
        let logins = others.chain(tables.logins.clone()).collect();
        self.engine.clusters = Arc::new(RestClusters { logins });
        self
    }

    fn clusters(&self) -> &[String] {
        match &self.request.source {
            Source::Storage(scope) => &scope.clusters,
            Source::Index(index) => &index.facts.surroundings.clusters,
        }
    }

    /// Adds the protected paths, the waivers, and what Flink's configuration says must stay.
    fn keeping(mut self, protect: &[OsString], accepted: &[OsString]) -> Result<Self, Failure> {
        self.request.protect = self.meant(protect)?;
        let (coverage, roots, clusters) = (self.coverage(), self.roots(), self.clusters().to_vec());
        let (places, Request { policy, restore_points, purpose, .. }) =
            (&self.places, &mut self.request);
        for given in accepted {
            let text = given.to_string_lossy();
            let address =
                chkscan_flink_rest::address(&text).ok().filter(|it| clusters.contains(it));
            if let Some(address) = address.filter(|_| *purpose == Purpose::Apply) {
                policy.waivers.gone_clusters.push(GoneCluster(address));
                continue;
            }
            if text
                .split_once("://")
                .is_some_and(|it| ["http", "https"].contains(&&*it.0.to_lowercase()))
            {
                return Err(Failure::Usage(
                    "--accept-unreadable takes a URL only in apply, for one of the plan's clusters; elsewhere, stop naming a cluster that no longer exists".into(),
                ));
            }
            let words = match path::display(given.as_bytes()).to_lowercase() {
                id if layout::is_job_id(id.as_bytes()) => vec![id.into()],
                _ => roots.folders_meant(given, places)?,
            };
            words.into_iter().for_each(|word| policy.waivers.accept(word, &coverage));
        }
        for conf in places.flink.iter() {
            // With `--complete` each is a root too, and one that cannot be used has been refused.
            let possible = conf.state_folders()?.possible;
            restore_points
                .extend(possible.iter().flat_map(|it| places.folders_of_flink([it])).flatten());
        }
        policy.mounts.clone_from(&places.mounts);
        if let (needed, Some(file)) = places.least_grace()?
            && needed > policy.grace
        {
            policy.grace = needed;
            say(format_args!(
                "--grace is raised to {}, three times the checkpoint timeout in {}",
                age(needed),
                file
            ));
        }
        Ok(self)
    }

    pub(crate) fn rules(
        &self,
        general: &TierArgs,
        keep_from: &[OsString],
        tables: &Tables,
    ) -> Result<RetentionRules, Failure> {
        Ok(RetentionRules {
            general: general.tier(),
            of_groups: tables.groups.iter().map(|it| it.tier).collect(),
            keep_from: self.meant(keep_from)?,
            ..RetentionRules::default()
        })
    }

    pub(crate) fn rules_of_plan(
        &self,
        args: &PlanArgs,
        tables: &Tables,
    ) -> Result<RetentionRules, Failure> {
        let rules = RetentionRules {
            drop_jobs: args.drop_job.clone(),
            drop_applications: args.drop_app.clone(),
            drops_leftovers: args.drop_leftovers,
            ..self.rules(&args.tier, &args.keep_from, tables)?
        };
        let drops_applications = !args.drop_app.is_empty()
            || rules.tiers().any(|it| it.drop_application_after.is_some());
        let usage = |problem: &str| Err(Failure::Usage(problem.into()));
        if !args.target.complete && rules.drops_any() {
            return usage(
                "dropping checkpoints or leftovers needs --complete, since a job outside the roots may have been restored from them",
            );
        }
        if drops_applications && args.target.filter.app_by.is_none() {
            return usage(
                "--drop-app and --drop-idle-apps need --app-by, which says what the applications are",
            );
        }
        Ok(rules)
    }

    /// Each word with the folders that it can mean.
    pub(crate) fn meant(&self, words: &[OsString]) -> Result<Vec<Meant>, Failure> {
        self.roots().meant(words, &self.places)
    }

    pub(crate) fn coverage(&self) -> chkscan_core::Coverage {
        match &self.request.source {
            Source::Storage(scope) => scope.coverage(self.request.policy.complete),
            Source::Index(index) => index.facts.coverage.clone(),
        }
    }

    fn roots(&self) -> Roots {
        Roots(match &self.request.source {
            Source::Storage(scope) => scope.roots.clone(),
            Source::Index(index) => Scope::of(index.facts.coverage.roots().to_vec()).roots,
        })
    }
}

fn filter(args: &FilterArgs, tables: &Tables) -> Filter {
    let named = tables.groups.iter().map(|table| table.group.clone()).collect();
    let grouping = Grouping { named, by: args.group_by.clone() };
    let (jobs, groups, states) = (args.jobs.clone(), args.groups.clone(), args.states.clone());
    Filter { jobs, groups, states, grouping }
}

fn scope(mut roots: Roots, args: &TargetArgs, places: &Places) -> Result<Scope, Failure> {
    let mut excludes = Vec::new();
    for given in &args.excludes {
        let folders = roots.exclude(given, places, args.complete)?;
        excludes.extend(
            (!folders.is_empty()).then(|| Meant { typed: given.display().to_string(), folders }),
        );
    }
    let scope = Scope { roots: roots.0, excludes, ..Scope::default() };
    if scope.coverage(args.complete).roots().is_empty() {
        return Err(Failure::Usage(
            "there is nothing to scan; give a ROOT or an --index, or a --flink-conf or --config that has one".into(),
        ));
    }
    Ok(scope)
}

fn index_path(given: &OsStr, places: &Places) -> Result<Vec<u8>, Failure> {
    let (_, path) = places.file(given, "--index")?;
    check_name(&path, true).map(|()| path)
}

/// The clusters' addresses in their one spelling, each once.
fn addresses<'a>(given: impl IntoIterator<Item = &'a String>) -> Result<Vec<String>, Failure> {
    let all: Result<BTreeSet<_>, _> =
        given.into_iter().map(|it| chkscan_flink_rest::address(it)).collect();
    all.map(Vec::from_iter).map_err(|problem| Failure::Usage(problem.into()))
}

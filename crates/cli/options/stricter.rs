//! The request of `apply`: the plan's own, wherever today's settings are not stricter.

use chkscan_core::{AppBy, JobState};
use chkscan_engine::{Engine, Filter, IndexFile, Purpose, Request, Root, RootKind, Scope, Source};

use super::roots::Roots;
use super::{Options, Places, addresses, filter, index_path};
use crate::args::cleanup::ApplyArgs;
use crate::config::Tables;
use crate::exit::Failure;

impl Options {
    /// Only the roots count, so that no guard against deleting stands in the way of undoing that.
    pub(crate) fn for_restore(places: Places, engine: Engine, scope: Scope) -> Self {
        let roots = scope.roots.into_iter().map(|root| Root { kind: RootKind::Optional, ..root });
        let scope = Scope { roots: roots.collect(), clusters: Vec::new(), ..scope };
        let request = Request { purpose: Purpose::Apply, ..Request::new(scope) };
        Self { places, engine, request, index: None }
    }

    pub(crate) fn for_apply(
        args: &ApplyArgs,
        tables: &Tables,
        places: Places,
        engine: Engine,
        (mut request, mut scope): (Request, Scope),
        drops_checkpoints: bool,
    ) -> Result<Self, Failure> {
        let policy = &mut request.policy;
        let today = &args.stricter;
        policy.uses_trash = !args.skip_trash;
        let [planned, given] =
            [&policy.app_by, &today.filter.app_by].map(|it| it.as_ref().map(AppBy::text));
        if drops_checkpoints && given.is_some_and(|given| planned != Some(given)) {
            return Err(Failure::Usage(
                "the plan was made with another --app-by or with none, so its rules meant something else; make a new plan".into(),
            ));
        }
        policy.complete &= today.complete != Some(false);
        policy.grace = policy.grace.max(today.grace.unwrap_or_default());
        policy.idle = policy.idle.max(today.idle.unwrap_or_default());

        // What is excluded today is still read, since it may name files of the plan.
        let mut further =
            Roots::new(&[], (policy.complete, false), &tables.roots, &places, &places.flink)?;
        let all = Roots([&scope.roots[..], &further.0].concat());
        for given in &today.excludes {
            let folders = all.folders_meant(given, &places)?;
            further.0.retain(|root| !folders.iter().any(|it| root.folder.starts_with(it)));
            policy.protected.extend(folders);
        }
        // An exclude of the plan must not hide a root of today.
        for exclude in &mut scope.excludes {
            exclude.folders.retain(|it| !further.0.iter().any(|root| root.folder.starts_with(it)));
        }
        let planned = scope.coverage(true);
        let is_above = |it: &Root| {
            planned.roots().iter().any(|root| root.starts_with(&it.folder) && *root != it.folder)
        };
        if matches!(&policy.app_by, Some(AppBy::Path(pattern)) if !pattern.is_absolute())
            && further.0.iter().any(is_above)
        {
            return Err(Failure::Usage(
                "a root lies above one of the plan's, so the plan's --app-by would match other names; make a new plan".into(),
            ));
        }
        scope
            .roots
            .extend(further.0.into_iter().filter(|it| planned.root_of(&it.folder).is_none()));

        scope.clusters =
            addresses(scope.clusters.iter().chain(&today.flink_rest).chain(tables.logins.keys()))?;
        let index = args.index.as_deref().map(|given| index_path(given, &places)).transpose()?;
        scope.index = index.clone().map(|path| IndexFile { path, may_replace: false });
        request.source = Source::Storage(scope);
        let narrowed = filter(&today.filter, tables);
        request.filter =
            Filter { states: in_both(&request.filter.states, &narrowed.states), ..narrowed };
        Self { places, engine, request, index }
            .logging_in(tables)
            .keeping(&today.protect, &args.accept_unreadable)
    }
}

/// An empty list stands for all. Unsure jobs are always among them, and never lose a file.
fn in_both(planned: &[JobState], today: &[JobState]) -> Vec<JobState> {
    let allows = |list: &[JobState], state| list.is_empty() || list.contains(&state);
    let is_in_both =
        |&it: &JobState| it == JobState::Unsure || allows(planned, it) && allows(today, it);
    match (planned, today) {
        ([], []) => Vec::new(),
        _ => JobState::ALL.into_iter().filter(is_in_both).collect(),
    }
}

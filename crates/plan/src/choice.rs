use chkscan_core::{Checkpoint, Dropped, FileId, JobId, Judgement, Retention, Verdict};
use foldhash::HashSet;
use roaring::RoaringBitmap;

/// What one scan allows to go.
pub struct Choice<'a> {
    pub judgement: &'a Judgement<'a>,
    /// In path order, each with its `_metadata`.
    pub dropped: Vec<(Dropped<'a>, FileId)>,
    /// The other files.
    pub files: RoaringBitmap,
}

impl<'a> Choice<'a> {
    /// Only checkpoints that `may_drop` passes are dropped, and only files `among` these go.
    pub fn new(
        judgement: &'a Judgement<'a>,
        retention: &Retention,
        may_drop: impl Fn(JobId, FileId) -> bool,
        among: &RoaringBitmap,
    ) -> Self {
        let tree = &judgement.facts.tree;
        // What was read must be the file that is listed, and no checkpoint may name it.
        let metadata = |it: Dropped<'a>| {
            let (id, version) = (tree.find(&it.checkpoint.metadata_path())?, it.checkpoint.version);
            let file = tree.file(id).1;
            let is_plain = (file.size, file.modified) == (version.size, version.modified)
                && judgement.reference_count(id) == 0;
            (is_plain && may_drop(it.job, id)).then_some((it, id))
        };
        let dropped =
            Vec::from_iter(judgement.droppable(retention).into_iter().filter_map(metadata));
        let files = judgement
            .deletable(&Vec::from_iter(dropped.iter().map(|(it, _)| *it)), retention)
            & among;
        Self { judgement, dropped, files }
    }

    pub fn metadata(&self) -> RoaringBitmap {
        self.dropped.iter().map(|&(_, id)| id).collect()
    }

    pub fn all(&self) -> RoaringBitmap {
        self.metadata() | &self.files
    }

    /// Why one of [`Self::all`] goes.
    pub fn reason(&self, file: FileId) -> &'static str {
        if self.judgement.verdict(file) == Verdict::Orphan {
            return self.judgement.reason(file).name();
        }
        let dropped = self.dropped.binary_search_by_key(&file, |&(_, id)| id);
        dropped.map_or("freed", |position| self.dropped[position].0.rule.name())
    }

    /// Holds the result against every checkpoint that stays, apart from how it came about.
    /// Returns their number, or one that would lose a file.
    pub fn check(&self) -> Result<usize, &'a Checkpoint> {
        let (facts, all) = (self.judgement.facts, self.all());
        let dropped: HashSet<_> =
            self.dropped.iter().map(|(it, _)| &it.checkpoint.folder).collect();
        let kept = Vec::from_iter(
            facts.checkpoints.iter().filter(|it| !it.subsumed && !dropped.contains(&it.folder)),
        );
        let is_harmed = |it: &&&Checkpoint| {
            !it.references.files.is_disjoint(&all)
                || facts.tree.find(&it.metadata_path()).is_some_and(|id| all.contains(id))
        };
        kept.iter().find(is_harmed).map_or(Ok(kept.len()), |harmed| Err(harmed))
    }
}

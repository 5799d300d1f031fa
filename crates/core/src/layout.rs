//! The names that Flink gives to its folders and files.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::name::Name;
use crate::path;

/// The file that makes a folder a checkpoint or savepoint.
pub const METADATA: &[u8] = b"_metadata";
/// A checkpoint's id follows it.
pub const CHECKPOINT_PREFIX: &[u8] = b"chk-";
/// How high availability's record of a checkpoint starts.
pub const HA_RECORD_PREFIX: &[u8] = b"completedCheckpoint";
/// The folder of a job's changelog files.
pub const CHANGELOG: &[u8] = b"dstl";
/// The folder in which tasks keep files that the JobManager does not manage.
pub const TASK_OWNED: &[u8] = b"taskowned";
/// The folders of a job that hold state and no checkpoints.
pub const DATA_FOLDERS: [&[u8]; 3] = [b"shared", TASK_OWNED, CHANGELOG];
/// The one folder of chkscan's own. It can be anywhere, and nothing in it is Flink's.
pub const TRASH: &str = ".chkscan-trash/";
const UNFINISHED_METADATA_PREFIX: &[u8] = b"._metadata.inprogress.";
const SAVEPOINT_PREFIX: &[u8] = b"savepoint-";
/// How many digits of its job's id the name of a savepoint has.
pub(crate) const ID_IN_SAVEPOINT: usize = 6;

/// What a file's place in its job says about how Flink uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Area {
    /// Directly in `shared/`, `chk-N/` or a savepoint's folder.
    Plain,
    /// Directly in `taskowned/`.
    TaskOwned,
    /// In `dstl/`, or in a folder below `shared/` or `taskowned/`.
    Working,
    Other,
}

/// How Flink uses a state file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Flink names such a file within a few checkpoint timeouts, or never.
    Plain,
    /// A running job can use such a file for months without naming it.
    Working,
    /// A working file whose name can also be in an operator's opaque state.
    TaskOwned,
}

impl Area {
    /// `None` if Flink writes no state file of this name here.
    #[inline]
    pub(crate) fn role_of(self, name: &Name<'_>) -> Option<Role> {
        match (self, name) {
            (Self::Plain, Name::Uuid(_)) => Some(Role::Plain),
            (Self::Plain, Name::Other(name)) => {
                name.starts_with(UNFINISHED_METADATA_PREFIX).then_some(Role::Plain)
            }
            (Self::TaskOwned, Name::Uuid(_)) => Some(Role::TaskOwned),
            (Self::Working, Name::Uuid(_)) => Some(Role::Working),
            _ => None,
        }
    }

    /// `within_job` is a folder's path with its job's path taken off the front.
    pub(crate) fn of(within_job: &[u8], job_is_savepoint: bool) -> Self {
        match within_job {
            b"" if job_is_savepoint => Self::Plain,
            b"shared/" => Self::Plain,
            b"taskowned/" => Self::TaskOwned,
            b"dstl/" => Self::Working,
            [name @ .., b'/'] if is_checkpoint_name(name) => Self::Plain,
            _ if within_job.starts_with(b"shared/") => Self::Working,
            _ if within_job.starts_with(b"taskowned/") => Self::Working,
            _ => Self::Other,
        }
    }
}

fn is_hex(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether `path` is or lies in a [`TRASH`] folder.
pub fn is_in_trash(path: &[u8]) -> bool {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(TRASH));
    FINDER.find_iter(path).any(|at| path[..at].ends_with(b"/"))
}

/// 32 hex digits in lower case.
pub fn is_job_id(name: &[u8]) -> bool {
    name.len() == 32 && is_hex(name)
}

/// A job id that no unrelated job has. With HA, Flink derives the id from the cluster id, which
/// is `default` on many clusters: up to 1.15 all zeros, and then a 32-bit hash before 16 zeros.
pub fn is_distinct_job_id(name: &[u8]) -> bool {
    let is_derived =
        || matches!(&name[..8], b"00000000" | b"ffffffff") && name.ends_with(&[b'0'; 16]);
    is_job_id(name) && !is_derived()
}

/// The `N` of a folder that is called `chk-N`.
pub fn checkpoint_number(folder: &[u8]) -> Option<u64> {
    str::from_utf8(path::folder_name(folder).strip_prefix(CHECKPOINT_PREFIX)?).ok()?.parse().ok()
}

/// `chk-N`
pub fn is_checkpoint_name(name: &[u8]) -> bool {
    let number = name.strip_prefix(CHECKPOINT_PREFIX);
    number.is_some_and(|number| !number.is_empty() && number.iter().all(u8::is_ascii_digit))
}

/// Whether it is one of [`DATA_FOLDERS`].
pub fn is_data_name(name: &[u8]) -> bool {
    DATA_FOLDERS.contains(&name)
}

/// A folder that makes the one above it a job.
pub fn is_job_part(name: &[u8]) -> bool {
    is_data_name(name) || is_checkpoint_name(name)
}

/// Exactly what Flink calls a savepoint. A mere `savepoint-*` may be anybody's folder.
pub fn is_savepoint_name(name: &[u8]) -> bool {
    name.strip_prefix(SAVEPOINT_PREFIX).is_some_and(|rest| {
        rest.len() == 19
            && is_hex(&rest[..6])
            && rest[6] == b'-'
            && rest[7..].iter().all(u8::is_ascii_alphanumeric)
    })
}

/// What the savepoints that one job wrote to one folder have in common: the start of their paths.
/// With HA, the ids of unrelated jobs start alike, and then each savepoint stands alone.
pub(crate) fn lineage_of_savepoint(folder: &[u8]) -> &[u8] {
    &folder[..folder.len() - writer_of_savepoint(folder).map_or(0, |_| 13)]
}

/// The first six digits of the id of the job that wrote the savepoint, unless unrelated jobs have them.
pub(crate) fn writer_of_savepoint(folder: &[u8]) -> Option<&[u8]> {
    let name = Some(path::folder_name(folder)).filter(|it| is_savepoint_name(it))?;
    Some(&name[SAVEPOINT_PREFIX.len()..][..ID_IN_SAVEPOINT])
        .filter(|it| !matches!(*it, b"000000" | b"ffffff"))
}

/// Whether a `_metadata` in this folder is Flink's, whatever its bytes are.
pub fn expects_metadata(folder: &[u8]) -> bool {
    let name = path::folder_name(folder);
    is_checkpoint_name(name) || name.starts_with(SAVEPOINT_PREFIX)
}

/// Whether a file of this name can refer to state files.
pub fn holds_references(name: &[u8]) -> bool {
    name == METADATA || name.starts_with(HA_RECORD_PREFIX)
}

/// The folder of the job that a `_metadata` in `folder` belongs to.
pub fn job_of_metadata(folder: &[u8]) -> &[u8] {
    path::parent(folder).filter(|_| is_job_part(path::folder_name(folder))).unwrap_or(folder)
}

/// The job that the path of `folder` suggests.
pub fn likely_job(folder: &[u8]) -> Option<&[u8]> {
    path::ancestors(folder).find_map(|folder| match path::folder_name(folder) {
        name if is_job_part(name) => path::parent(folder),
        _ if expects_metadata(folder) => Some(folder),
        _ => None,
    })
}

/// Whether file merging keeps its physical files in this folder.
pub fn is_merging_folder(folder: &[u8]) -> bool {
    path::folder_name(folder).starts_with(b"job_")
}

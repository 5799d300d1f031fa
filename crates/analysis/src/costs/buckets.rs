//! Findings on what a bucket bills and no listing shows.

use chkscan_core::{Bucket, Effect, Hidden};
use chkscan_engine::text::{self, age, count};

use super::ReportInputs;
use super::findings::finding;
use super::model::{Finding, FindingKind};

impl ReportInputs<'_> {
    pub(super) fn hidden(&self, bucket: &Bucket) -> Vec<Finding> {
        let roots = self
            .selection
            .judgement
            .facts
            .coverage
            .roots()
            .iter()
            .filter(|root| root.starts_with(&bucket.top));
        let has_rule = |effect| {
            roots.clone().all(|root| {
                bucket
                    .rules
                    .iter()
                    .flatten()
                    .any(|it| it.effect == effect && root.starts_with(&it.prefix))
            })
        };
        let describe = |kind, hidden: &Hidden, noun: &str, message: &dyn Fn(String) -> String| {
            let (at_least, found) = (if hidden.has_more { "at least " } else { "" }, hidden.found);
            let message = message(format!(
                "{at_least}{} in {}",
                text::bytes(found.bytes),
                count(found.files, noun)
            ));
            Finding {
                bytes: found.bytes,
                monthly_cost: self.bill.cost_in(&bucket.top, found.bytes),
                ..finding(kind, &bucket.top, message)
            }
        };
        let mut all = Vec::new();
        let versions = bucket.old_versions.clone().unwrap_or_default();
        if bucket.keeps_versions == Ok(true) || versions.found.files > 0 {
            let state = match (
                bucket.keeps_versions == Ok(true),
                has_rule(Effect::ExpireOldVersions),
            ) {
                (true, true) => {
                    "It keeps versions, so deleting frees nothing until a lifecycle rule expires the old version."
                }
                (true, false) => {
                    "It keeps versions, so deleting frees nothing, and Flink deletes all the time; add a NoncurrentVersionExpiration rule."
                }
                (false, _) => "Its versioning is suspended, and old versions are still billed.",
            };
            let message = |found| {
                if bucket.old_versions.is_ok() {
                    format!("{state} Under the roots it holds {found}.")
                } else {
                    state.into()
                }
            };
            all.push(describe(FindingKind::VersionedBucket, &versions, "old version", &message));
        }
        if let Some(uploads) =
            bucket.unfinished_uploads.as_ref().ok().filter(|it| it.found.files > 0)
        {
            let oldest = age(uploads.oldest.map(|time| self.age(time)).unwrap_or_default());
            let advice = if has_rule(Effect::AbortUploads) {
                ""
            } else {
                " Add an AbortIncompleteMultipartUpload rule, or abort those of dead jobs with chkscan plan --complete --drop-leftovers."
            };
            let message = |found| {
                format!(
                    "The bucket bills {found}, which no listing shows; the oldest was begun {oldest} ago.{advice}"
                )
            };
            all.push(describe(
                FindingKind::UnfinishedUploads,
                uploads,
                "multipart upload",
                &message,
            ));
        }
        let unknown = [
            (
                bucket.keeps_versions.as_ref().err(),
                "whether it keeps versions",
                "s3:GetBucketVersioning",
            ),
            (bucket.old_versions.as_ref().err(), "for its old versions", "s3:ListBucketVersions"),
            (
                bucket.unfinished_uploads.as_ref().err(),
                "for its unfinished uploads",
                "s3:ListBucketMultipartUploads",
            ),
        ];
        all.extend(unknown.into_iter().filter_map(|(cause, what, permission)| {
            Some(finding(
                FindingKind::UncheckedBucket,
                &bucket.top,
                format!("Asking {what} takes {permission}, and failed: {}.", cause?),
            ))
        }));
        all
    }
}

//! Asks an S3 bucket for what its listing hides. Nothing here bears on a verdict, so an answer
//! that cannot be had is recorded and stops nothing.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use chkscan_core::{
    Asked, Bucket, Coverage, Due, Effect, Hidden, LifecycleRule, Tally, Time, Upload,
};
use futures_util::future::join_all;
use http::{HeaderMap, Request};
use percent_encoding::percent_encode;
use roxmltree::{Document, Node};

use super::S3;
use crate::cloud::{Client, IN_QUERY, Service};
use crate::error::{Error, ErrorKind};

/// Of a thousand entries each. They can only be had one after another.
const MOST_PAGES: usize = 10;
const MOST_UPLOADS_SIZED: usize = 1000;
/// By default, a rule with no filter on size leaves smaller objects where they are.
const SMALLEST_ARCHIVED: u64 = 128 << 10;
/// It tells whether the bucket has changed that default.
const LEAST_SIZE_HEADER: &str = "x-amz-transition-default-minimum-object-size";
const DAY: Duration = Duration::from_hours(24);

type Parameters = Vec<(&'static str, String)>;

pub(super) struct Questions<'a> {
    pub(super) client: &'a Client<S3>,
    pub(super) top: &'a [u8],
    pub(super) coverage: &'a Coverage,
}

impl Questions<'_> {
    pub(super) async fn describe(&self) -> Bucket {
        let status = self.versioning().await;
        let had_versions = matches!(status, Ok(Some(_)));
        Bucket {
            top: self.top.into(),
            old_versions: if had_versions {
                self.old_versions().await
            } else {
                Ok(Hidden::default())
            },
            keeps_versions: status.map(|is_on| is_on == Some(true)),
            unfinished_uploads: self.unfinished_uploads().await,
            rules: self.rules().await,
        }
    }

    /// With versioning on: the time until a lifecycle rule can remove an old version under the roots.
    pub(super) async fn keeps_versions_for(&self) -> Asked<Option<Duration>> {
        if self.versioning().await? != Some(true) {
            return Ok(None);
        }
        let Ok(rules) = self.rules().await else { return Ok(Some(Duration::ZERO)) };
        let overlaps = |rule: &LifecycleRule| {
            self.coverage
                .roots()
                .iter()
                .any(|it| it.starts_with(&rule.prefix) || rule.prefix.starts_with(it))
        };
        let expiring =
            rules.iter().filter(|it| it.effect == Effect::ExpireOldVersions && overlaps(it));
        let spans = expiring
            .map(|it| if let Due::AfterDays(days) = it.due { DAY * days } else { Duration::ZERO });
        Ok(spans.min().or(Some(Duration::MAX)))
    }

    /// `None` if it was never switched on.
    async fn versioning(&self) -> Asked<Option<bool>> {
        let reply = self.ask(self.top, vec![("versioning", String::new())]).await;
        read(reply, "VersioningConfiguration", |root| {
            text(root, "Status").map(|it| it == "Enabled")
        })
    }

    async fn old_versions(&self) -> Asked<Hidden> {
        let mut hidden = Hidden::default();
        for prefix in self.coverage.roots().iter().filter_map(|root| root.strip_prefix(self.top)) {
            let query = vec![
                ("versions", String::new()),
                ("prefix", String::from_utf8_lossy(prefix).into()),
            ];
            let markers =
                [("key-marker", "NextKeyMarker"), ("version-id-marker", "NextVersionIdMarker")];
            let count = |page: Node<'_, '_>| {
                let old =
                    children(page, "Version").filter(|&it| text(it, "IsLatest") == Some("false"));
                hidden.found +=
                    old.map(|version| tally(1, number(version, "Size").unwrap_or(0))).sum();
            };
            hidden.has_more |= self.pages(query, "ListVersionsResult", markers, count).await?;
        }
        Ok(hidden)
    }

    async fn unfinished_uploads(&self) -> Asked<Hidden> {
        let (uploads, has_more) = self.uploads().await?;
        let found = uploads.iter().map(|it| tally(1, it.bytes)).sum();
        Ok(Hidden { found, oldest: uploads.iter().filter_map(|it| it.begun).min(), has_more })
    }

    /// Also returns whether there are more uploads or parts than were counted.
    pub(super) async fn uploads(&self) -> Asked<(Vec<Upload>, bool)> {
        let mut uploads = Vec::new();
        let collect = |page: Node<'_, '_>| {
            let upload = |it| {
                let path = [self.top, text(it, "Key")?.as_bytes()].concat();
                let (id, begun) = (text(it, "UploadId")?.to_owned(), time(it, "Initiated"));
                self.coverage.includes(&path).then_some(Upload { path, id, begun, bytes: 0 })
            };
            uploads.extend(children(page, "Upload").filter_map(upload));
        };
        // MinIO takes no prefix here.
        let markers = [("key-marker", "NextKeyMarker"), ("upload-id-marker", "NextUploadIdMarker")];
        let mut has_more = self
            .pages(vec![("uploads", String::new())], "ListMultipartUploadsResult", markers, collect)
            .await?;

        has_more |= uploads.len() > MOST_UPLOADS_SIZED;
        let parts = async |it: &Upload| self.ask(&it.path, vec![("uploadId", it.id.clone())]).await;
        let replies = join_all(uploads.iter().take(MOST_UPLOADS_SIZED).map(parts)).await;
        for (upload, reply) in uploads.iter_mut().zip(replies) {
            let add = |page: Node<'_, '_>| {
                let sizes = children(page, "Part").filter_map(|it| number(it, "Size"));
                upload.bytes = sizes.fold(0, u64::saturating_add);
                is_truncated(page)
            };
            has_more |= read(reply, "ListPartsResult", add).unwrap_or(true);
        }
        Ok((uploads, has_more))
    }

    async fn rules(&self) -> Asked<Vec<LifecycleRule>> {
        let request = || Ok(Request::get(self.client.service.bucket_url() + "?lifecycle="));
        self.client.lists.fetch_add(1, Relaxed);
        let reply = self.client.call(request, Bytes::new()).await;
        let says_any_size = |(headers, _): &(HeaderMap, _)| {
            headers.get(LEAST_SIZE_HEADER).is_some_and(|it| it == "varies_by_storage_class")
        };
        let least_archived =
            if reply.as_ref().is_ok_and(says_any_size) { 0 } else { SMALLEST_ARCHIVED };
        match reply.map(|(_, body)| body) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(Vec::new()),
            reply => read(reply, "LifecycleConfiguration", |root| {
                let enabled =
                    children(root, "Rule").filter(|&rule| text(rule, "Status") == Some("Enabled"));
                enabled.flat_map(|rule| actions(rule, self.top, least_archived)).collect()
            }),
        }
    }

    /// Hands each page to `visit`, and returns whether more follow. `markers` pairs the parameters
    /// that continue a listing with the elements that give their values.
    async fn pages(
        &self,
        query: Parameters,
        root: &str,
        markers: [(&'static str, &str); 2],
        mut visit: impl FnMut(Node<'_, '_>),
    ) -> Asked<bool> {
        let mut next = Some(Parameters::new());
        for _ in 0..MOST_PAGES {
            let Some(from) = next else { break };
            next = read(self.ask(self.top, [&query[..], &from].concat()).await, root, |page| {
                visit(page);
                let marker = |(name, element)| Some((name, text(page, element)?.to_owned()));
                is_truncated(page).then(|| markers.into_iter().filter_map(marker).collect())
            })?;
        }
        Ok(next.is_some())
    }

    async fn ask(&self, path: &[u8], parameters: Parameters) -> Result<Vec<u8>, Error> {
        let pair = |(name, value): &(&str, String)| {
            format!("{name}={}", percent_encode(value.as_bytes(), IN_QUERY))
        };
        let parameters = Vec::from_iter(parameters.iter().map(pair)).join("&");
        self.client.list(&path[self.top.len()..], &parameters, |body| Ok(body.to_vec())).await
    }
}

fn actions(rule: Node<'_, '_>, top: &[u8], least_archived: u64) -> Vec<LifecycleRule> {
    let condition = |name| rule.descendants().find(|it| it.has_tag_name(name));
    let size = |name| condition(name)?.text()?.trim().parse::<u64>().ok();
    let action = |action: Node<'_, '_>| {
        let (effect, days) = match action.tag_name().name() {
            "Expiration" => (Effect::Expire, "Days"),
            "Transition" if matches!(text(action, "StorageClass")?, "GLACIER" | "DEEP_ARCHIVE") => {
                (Effect::Archive, "Days")
            }
            "NoncurrentVersionExpiration" => (Effect::ExpireOldVersions, "NoncurrentDays"),
            "AbortIncompleteMultipartUpload" => (Effect::AbortUploads, "DaysAfterInitiation"),
            _ => return None,
        };
        Some(LifecycleRule {
            id: text(rule, "ID").unwrap_or_default().into(),
            prefix: [
                top,
                condition("Prefix").and_then(|it| it.text()).unwrap_or_default().as_bytes(),
            ]
            .concat(),
            sizes: (
                size("ObjectSizeGreaterThan").map_or(
                    if effect == Effect::Archive && size("ObjectSizeLessThan").is_none() {
                        least_archived
                    } else {
                        0
                    },
                    |size| size.saturating_add(1),
                ),
                size("ObjectSizeLessThan").unwrap_or(u64::MAX),
            ),
            needs_tags: condition("Tag").is_some(),
            effect,
            due: number(action, days).map(Due::AfterDays).or(time(action, "Date").map(Due::On))?,
        })
    };
    rule.children().filter_map(action).collect()
}

fn read<T>(
    reply: Result<Vec<u8>, Error>,
    root: &str,
    content: impl FnOnce(Node<'_, '_>) -> T,
) -> Asked<T> {
    let bytes = reply.map_err(|error| match error.kind {
        ErrorKind::Denied => "access denied".to_owned(),
        _ => error.to_string(),
    })?;
    let document = str::from_utf8(&bytes).ok().and_then(|text| Document::parse(text).ok());
    let document = document.filter(|it| it.root_element().has_tag_name(root));
    Ok(content(document.ok_or("the store answered with something else")?.root_element()))
}

fn children<'a, 'i>(node: Node<'a, 'i>, name: &'a str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

pub(super) fn text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.children().find(|child| child.has_tag_name(name))?.text()
}

pub(super) fn number<T: std::str::FromStr>(node: Node<'_, '_>, name: &str) -> Option<T> {
    text(node, name)?.trim().parse().ok()
}

pub(super) fn time(node: Node<'_, '_>, name: &str) -> Option<Time> {
    number::<jiff::Timestamp>(node, name).map(|time| Time(time.as_millisecond()))
}

fn is_truncated(page: Node<'_, '_>) -> bool {
    text(page, "IsTruncated") == Some("true")
}

fn tally(files: u64, bytes: u64) -> Tally {
    Tally::new(files, bytes, 1)
}

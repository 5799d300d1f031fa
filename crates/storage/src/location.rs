//! Locations as users type them and as Flink records them.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, ErrorKind};

pub(crate) const S3_SCHEME: &[u8] = b"s3://";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Local(PathBuf),
    /// `s3://bucket` or `s3://bucket/key`, with no final `/`.
    S3(Vec<u8>),
}

impl Location {
    /// Reads a path or a URI. As in Flink, `%`, `#` and `?` are ordinary characters.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        let Some((scheme, authority, path)) = split_uri(text) else {
            if text.is_empty() {
                return Err(Error::usage("a location is empty; give a path or an s3:// URI"));
            }
            return Ok(Self::Local(OsStr::from_bytes(text).into()));
        };
        let scheme = String::from_utf8_lossy(scheme).to_lowercase();
        // No message here repeats the text, which may hold a key.
        match (scheme.as_str(), authority) {
            ("file", b"" | b"localhost") if !path.is_empty() => Self::parse(path),
            ("file", _) => Err(Error::usage("a file: URI takes no host; write file:///path")),
            ("s3" | "s3a" | "s3p" | "s3n", bucket) if is_bucket_name(bucket) => {
                let end = path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1);
                Ok(Self::S3([S3_SCHEME, bucket, &path[..end]].concat()))
            }
            ("s3" | "s3a" | "s3p" | "s3n", _) => Err(Error::usage(
                "an S3 location must be s3://BUCKET/PREFIX; set the endpoint in AWS_ENDPOINT_URL \
                 and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            )),
            _ => Err(Error::usage(format!(
                "{scheme}: locations are not supported; give a local path, file: or s3://"
            ))),
        }
    }

    /// The one spelling of this place, without a final `/` unless it is `/`. Links are resolved
    /// as far as the path exists, so that two ways to reach a folder compare equal.
    pub fn path(&self) -> Result<Vec<u8>, Error> {
        match self {
            Self::Local(path) => {
                Ok(resolve(&std::path::absolute(path)?).into_os_string().into_vec())
            }
            Self::S3(uri) => Ok(uri.clone()),
        }
    }

    /// [`Self::path`], as a folder.
    pub fn folder(&self) -> Result<Vec<u8>, Error> {
        self.path().map(into_folder)
    }

    /// [`Self::folder`] as a listing would meet it: if its last part is a link, that stays.
    pub fn unfollowed_folder(&self) -> Result<Vec<u8>, Error> {
        let Self::Local(path) = self else { return self.folder() };
        let path = std::path::absolute(path)?;
        match path.parent().zip(path.file_name()) {
            Some((parent, name)) => {
                Ok(into_folder(resolve(parent).join(name).into_os_string().into_vec()))
            }
            None => self.folder(),
        }
    }

    /// [`Self::folder`], checked to be one where that takes no request.
    pub fn existing_folder(&self) -> Result<Vec<u8>, Error> {
        if let Self::Local(path) = self {
            let fail = |kind, cause: &str| {
                Err(Error::new(kind, format!("cannot scan {}: {cause}", path.display())))
            };
            match std::fs::metadata(path).map_err(Error::from) {
                Ok(found) if found.is_dir() => {}
                Ok(_) => {
                    let cause = "it is a file; give a folder, or use `chkscan inspect`";
                    return fail(ErrorKind::Other, cause);
                }
                Err(error) if error.kind == ErrorKind::NotFound => {
                    return fail(error.kind, "it does not exist; check the path and the mount");
                }
                Err(error) => return fail(error.kind, &error.to_string()),
            }
        }
        self.folder()
    }
}

/// The folder, and what follows its `/`.
pub(crate) fn split_name(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

pub(crate) fn into_folder(mut path: Vec<u8>) -> Vec<u8> {
    if !path.ends_with(b"/") {
        path.push(b'/');
    }
    path
}

/// `scheme:[//authority]/path`
fn split_uri(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (scheme, rest) = text.split_at(memchr::memchr(b':', text)?);
    let is_scheme = scheme.first().is_some_and(u8::is_ascii_alphabetic)
        && scheme.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    let rest = Some(&rest[1..]).filter(|rest| is_scheme && rest.starts_with(b"/"))?;
    let (authority, path) = match rest.strip_prefix(b"//") {
        Some(rest) => rest.split_at(memchr::memchr(b'/', rest).unwrap_or(rest.len())),
        None => (&[][..], rest),
    };
    Some((scheme, authority, path))
}

fn is_bucket_name(name: &[u8]) -> bool {
    name.first().is_some_and(u8::is_ascii_alphanumeric)
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(byte))
}

fn resolve(absolute: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Location, Error> {
        Location::parse(text.as_bytes())
    }

    #[test]
    fn every_spelling_of_a_bucket_is_one_location() {
        for text in ["s3://b/a %#?", "s3a://b/a %#?/", "S3P://b/a %#?//", "s3n://b/a %#?"] {
            assert_eq!(parse(text).unwrap(), Location::S3(b"s3://b/a %#?".into()));
        }
        assert_eq!(parse("s3://b").unwrap().folder().unwrap(), b"s3://b/");
    }

    #[test]
    fn every_spelling_of_a_local_path_is_one_location() {
        for text in ["/a%20b", "file:/a%20b", "file:///a%20b/", "FILE://localhost/a%20b"] {
            assert_eq!(parse(text).unwrap().folder().unwrap(), b"/a%20b/");
        }
        assert_eq!(parse("backup:2024").unwrap(), Location::Local("backup:2024".into()));
    }

    #[test]
    fn keys_in_a_uri_are_refused_and_not_repeated() {
        for text in ["s3://id:hunter2@b/x", "s3a://id:hunter2/+@b", "ftp://id:hunter2@b/"] {
            let error = parse(text).unwrap_err();
            assert_eq!(error.kind, ErrorKind::Usage);
            assert!(!error.to_string().contains("hunter2"));
        }
    }
}

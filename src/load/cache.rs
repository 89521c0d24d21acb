//! Keeps the last good copy of a fetched document, with the files that it refers to.
//!
//! One document is one file, so that its parts are replaced together. The file has a line with
//! [`FORMAT`] and the CRC-32 of all that follows, a line of JSON that lists the parts, and then
//! their bodies.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{DATE, ETAG, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED},
};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use url::Url;

use crate::{
    auth::create_private_folder,
    base::setting::Setting,
    net::{Fetched, without_credentials},
};

/// The format's name and version. A file that starts otherwise is treated as missing.
const FORMAT: &str = "turbomcp-openapi-cache 1";

/// By the digest of the URL that was asked for, which may hold a secret.
type Parts = IndexMap<String, Part>;

/// The copy of one document.
pub(super) struct Cache {
    path: PathBuf,
    stored: Parts,
    /// What the load under way has used.
    used: Mutex<Parts>,
}

/// One fetched file.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Part {
    key: String,
    /// Whether it is the document, and not a file that the document refers to.
    is_document: bool,
    /// Where it was, unless at the URL that the load knows it by.
    found: Option<String>,
    etag: Option<String>,
    last_modified: Option<String>,
    pub fetched_at: String,
    bytes: usize,
    #[serde(skip)]
    pub body: Bytes,
}

impl Cache {
    /// `headers` are part of the key, since a server may give each caller another document.
    pub fn open(folder: &Path, name: &str, headers: &HeaderMap) -> Self {
        let mut key = name.as_bytes().to_vec();
        for (name, value) in headers {
            key.extend([b"\n", name.as_str().as_bytes(), b":", value.as_bytes()].concat());
        }
        let path = folder.join(hex_digest(&key)).with_extension("cache");
        let stored = fs::read(&path).ok().and_then(|content| {
            decode(&content.into()).or_else(|| {
                let path = path.display();
                tracing::warn!("{path} is damaged or of another version; it is ignored");
                None
            })
        });
        Self { path, stored: stored.unwrap_or_default(), used: Mutex::default() }
    }

    pub fn document(&self) -> Option<&Part> {
        self.stored.values().find(|part| part.is_document)
    }

    pub fn part(&self, url: &Url) -> Option<&Part> {
        self.stored.get(&hex_digest(url.as_str().as_bytes()))
    }

    /// Marks a part as one to keep.
    pub fn add(&self, part: Part) {
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        used.entry(part.key.clone()).or_insert(part);
    }

    /// A copy that cannot be written is only a warning: the document itself has loaded.
    pub fn save_if(&self, is_good: impl FnOnce() -> bool) {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let is_stored = |part: &Part| self.stored.get(&part.key).is_some_and(|it| it.is_same(part));
        if !used.values().all(is_stored)
            && is_good()
            && let Err(error) = write(&self.path, &used)
        {
            let (path, setting) = (self.path.display(), Setting::Cache);
            tracing::warn!(
                "cannot write {path}: {error}; give {setting} a folder that is writable"
            );
        }
    }
}

impl Part {
    /// `asked` gave `fetched`, and the next load will know it as `known_as`.
    pub fn new(known_as: &Url, asked: &Url, fetched: &Fetched) -> Self {
        let header = |name| Some(fetched.headers.get(name)?.to_str().ok()?.to_owned());
        Self {
            key: hex_digest(asked.as_str().as_bytes()),
            is_document: false,
            found: (fetched.url != *known_as).then(|| without_credentials(&fetched.url).into()),
            etag: header(ETAG),
            // It might change again within the same second (RFC 9110, 8.8.2.2).
            last_modified: header(LAST_MODIFIED).filter(|time| Some(time) != header(DATE).as_ref()),
            fetched_at: httpdate::fmt_http_date(SystemTime::now()),
            bytes: fetched.body.len(),
            body: Bytes::copy_from_slice(&fetched.body),
        }
    }

    pub fn into_document(self) -> Self {
        Self { is_document: true, ..self }
    }

    /// The URL that its relative references start from.
    pub fn found_for(&self, known_as: &Url) -> Url {
        self.found.as_deref().and_then(|url| url.parse().ok()).unwrap_or_else(|| known_as.clone())
    }

    /// The headers that ask whether it has changed.
    pub fn conditions(&self) -> HeaderMap {
        self.validators([IF_NONE_MATCH, IF_MODIFIED_SINCE])
    }

    /// The response that a 304 from `url` stands for.
    pub fn confirmed(&self, url: Url) -> Fetched {
        let headers = self.validators([ETAG, LAST_MODIFIED]);
        Fetched { url, status: StatusCode::OK, headers, body: self.body.to_vec() }
    }

    fn validators(&self, names: [HeaderName; 2]) -> HeaderMap {
        let named = names.into_iter().zip([&self.etag, &self.last_modified]);
        named
            .filter_map(|(name, value)| Some((name, HeaderValue::from_str(value.as_ref()?).ok()?)))
            .collect()
    }

    fn is_same(&self, other: &Self) -> bool {
        (self.is_document, &self.found, &self.etag, &self.last_modified, &self.body)
            == (other.is_document, &other.found, &other.etag, &other.last_modified, &other.body)
    }
}

fn hex_digest(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

fn first_line(rest: &[u8]) -> String {
    format!("{FORMAT} {:08x}\n", crc32fast::hash(rest))
}

fn decode(content: &Bytes) -> Option<Parts> {
    let (first, rest) = split_line(content)?;
    if first != first_line(rest).as_bytes() {
        return None;
    }
    let (list, mut bodies) = split_line(rest)?;
    let fill = |part: Part| {
        let body = content.slice_ref(bodies.split_off(..part.bytes)?);
        Some((part.key.clone(), Part { body, ..part }))
    };
    serde_json::from_slice::<Vec<Part>>(list).ok()?.into_iter().map(fill).collect()
}

fn split_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.split_at_checked(memchr::memchr(b'\n', bytes)? + 1)
}

/// Replaces the file in one step, since replicas may share the folder. A crash may leave it
/// damaged, which the checksum shows.
fn write(path: &Path, parts: &Parts) -> io::Result<()> {
    let mut rest = serde_json::to_vec(&Vec::from_iter(parts.values()))?;
    rest.push(b'\n');
    parts.values().for_each(|part| rest.extend_from_slice(&part.body));

    // The document may be a protected one, so the folder and the file are the user's alone.
    let folder = path.parent().unwrap_or(path);
    create_private_folder(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(first_line(&rest).as_bytes())?;
    draft.write_all(&rest)?;
    draft.persist(path)?;
    Ok(())
}

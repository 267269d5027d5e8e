//! Stores the exact bytes of each version of one card. Versions never expire.
//!
//! A version is a file named `<time>-<label>-<revision>.md`. Its label is `written` until brain
//! replaces it, which sets the time and the label to those of the replacing write. Versions are
//! never reordered. Older versions are moved into packs, which store only their differences.

use super::change::WriteOperation;
use super::pack::{DAMAGED_VERSION_REASON, PACK_EXTENSION, VersionPack};
use super::read::decode_card_text;
use crate::error::{Error, IoResultExt, Result};
use crate::files::{self, Durability, StagedFile};
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use serde::Serialize;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs;
use std::path::{Path, PathBuf};

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.9f";
const WRITTEN_LABEL: &str = "written";
/// The file in a card's history directory that contains the card's absolute path.
const ORIGIN_FILE: &str = "origin.txt";
/// Packing starts when more versions than this are files of their own.
const MAX_UNPACKED_COUNT: usize = 8;
/// Bounds the time of a write that finds a long history from before packs existed.
const MAX_PACKED_PER_WRITE: usize = 128;
/// A larger pack gets no more versions, since each addition rewrites it.
const MAX_PACK_BYTES: u64 = 2 << 20;

/// A version of a card.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    /// The 1-based position in the history, oldest first.
    pub number: usize,
    /// The time at which brain wrote it. `None` once brain has replaced it.
    pub written_at: Option<DateTime<Utc>>,
    /// The time at which brain replaced it. `None` if it is current, or another program replaced it.
    pub replaced_at: Option<DateTime<Utc>>,
    /// The operation that replaced it: `append`, `replace`, `overwrite`, `delete`, `restore` or
    /// `move`.
    pub replaced_by: Option<String>,
    /// Whether it is the latest version and the card on disk equals it.
    pub is_current: bool,
    /// The digest of its bytes.
    pub revision: String,
    /// The path of its file, which no longer exists once it is packed.
    #[serde(skip)]
    path: PathBuf,
}

impl Version {
    fn parse_file_name(path: PathBuf) -> Option<Self> {
        let stem = path.file_name()?.to_str()?.strip_suffix(".md")?;
        let (time, rest) = stem.split_once('-')?;
        let (label, revision) = rest.split_once('-')?;
        let time = NaiveDateTime::parse_from_str(time, TIME_FORMAT).ok()?.and_utc();
        let mut version = Self {
            number: 0,
            written_at: None,
            replaced_at: None,
            replaced_by: None,
            is_current: false,
            revision: revision.to_owned(),
            path: path.clone(),
        };
        if label == WRITTEN_LABEL {
            version.written_at = Some(time);
        } else {
            version.replaced_at = Some(time);
            version.replaced_by = Some(label.to_owned());
        }
        Some(version)
    }

    /// Returns the time in its file name.
    fn get_time(&self) -> DateTime<Utc> {
        self.replaced_at.or(self.written_at).unwrap_or_default()
    }

    /// Returns the content as text with LF line endings.
    pub(super) fn read_text(&self) -> Result<String> {
        decode_card_text(&self.path, &self.read_bytes()?)
    }

    /// Returns the content, verified against the revision.
    pub(super) fn read_bytes(&self) -> Result<Vec<u8>> {
        let bytes = files::read_file(&self.path)?.or_else(|| self.read_packed_bytes());
        match bytes {
            Some(bytes) if files::compute_digest(&bytes) == self.revision => Ok(bytes),
            _ => Err(Error::Unusable { path: self.path.clone(), reason: DAMAGED_VERSION_REASON }),
        }
    }

    fn read_packed_bytes(&self) -> Option<Vec<u8>> {
        let name = self.get_file_name();
        let mut paths = list_packs(self.path.parent()?).into_iter().rev();
        paths.find_map(|path| {
            if !VersionPack::load_names(&path).ok()?.contains(&name) {
                return None;
            }
            let pack = VersionPack::load_file(&path).ok()?;
            pack.iter_versions().find(|(other, _)| **other == name).map(|(_, bytes)| bytes)
        })
    }

    fn get_file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// The history directory of one card. Writers must hold the lock of the card's layer.
pub struct CardHistory {
    pub directory: PathBuf,
    pub card_path: PathBuf,
}

/// A version that is on disk, but not yet part of the history.
pub struct StagedVersion {
    file: StagedFile,
    revision: String,
}

impl CardHistory {
    /// Returns the versions, oldest first.
    pub fn list_versions(&self) -> Vec<Version> {
        // A version is in its pack before its file is deleted, so this order misses none.
        let mut versions = self.list_unpacked_versions();
        for path in list_packs(&self.directory) {
            let names = VersionPack::load_names(&path).unwrap_or_default();
            let paths = names.iter().map(|name| self.directory.join(name));
            versions.extend(paths.filter_map(Version::parse_file_name));
        }
        versions.sort_by_key(Version::get_time);
        versions
            .dedup_by(|left, right| left.get_time() == right.get_time() && left.path == right.path);
        for (index, version) in versions.iter_mut().enumerate() {
            version.number = index + 1;
        }
        versions
    }

    pub fn has_versions(&self) -> bool {
        find_latest_version(&self.directory).is_some() || !list_packs(&self.directory).is_empty()
    }

    fn list_unpacked_versions(&self) -> Vec<Version> {
        let paths = files::list_directory(&self.directory);
        let mut versions: Vec<Version> = paths.filter_map(Version::parse_file_name).collect();
        versions.sort_by_key(Version::get_time);
        versions
    }

    /// Moves all versions but the latest into a pack, if enough have accumulated.
    pub fn pack_old_versions(&self) -> Result<()> {
        let mut versions = self.list_unpacked_versions();
        if versions.len() <= MAX_UNPACKED_COUNT {
            return Ok(());
        }
        versions.pop();
        versions.truncate(MAX_PACKED_PER_WRITE);
        // A damaged pack is never replaced, so that it can still be repaired.
        let open_pack = list_packs(&self.directory).pop().and_then(|path| {
            if path.metadata().ok()?.len() > MAX_PACK_BYTES {
                return None;
            }
            Some((VersionPack::load_file(&path).ok()?, path))
        });
        let (mut pack, pack_path) = open_pack.unwrap_or_else(|| {
            let name = format!("{}.{PACK_EXTENSION}", Utc::now().format(TIME_FORMAT));
            (VersionPack::default(), self.directory.join(name))
        });
        for version in &versions {
            let name = version.get_file_name();
            // A process may have been killed before it deleted the files that it had packed.
            if !pack.get_names().contains(&name) {
                pack.add_version(name, fs::read(&version.path).with_path(&version.path)?);
            }
        }
        pack.save_file(&pack_path)?;
        versions.iter().try_for_each(|version| remove_file(&version.path))
    }

    /// Irreversibly deletes the versions whose content satisfies `is_selected`.
    pub fn remove_versions(&self, is_selected: impl Fn(&[u8]) -> bool) -> Result<()> {
        for version in self.list_unpacked_versions() {
            if version.read_bytes().is_ok_and(|bytes| is_selected(&bytes)) {
                remove_file(&version.path)?;
            }
        }
        for path in list_packs(&self.directory) {
            let old_pack = VersionPack::load_file(&path)?;
            let retained: BTreeMap<&String, Vec<u8>> =
                old_pack.iter_versions().filter(|(_, bytes)| !is_selected(bytes)).collect();
            if retained.is_empty() {
                remove_file(&path)?;
            } else if retained.len() < old_pack.get_names().len() {
                let mut pack = VersionPack::default();
                for (name, bytes) in retained {
                    pack.add_version(name.clone(), bytes);
                }
                pack.save_file(&path)?;
            }
        }
        Ok(())
    }

    /// Makes `bytes` the latest version, unless they already are, and returns that version.
    pub fn record_version(&self, bytes: &[u8]) -> Result<Version> {
        if let Some(latest) = find_latest_version(&self.directory)
            && latest.read_bytes().is_ok_and(|stored| stored == bytes)
        {
            return Ok(latest);
        }
        self.commit_version(&self.stage_version(bytes)?)?;
        find_latest_version(&self.directory).ok_or_else(|| Error::Unusable {
            path: self.directory.clone(),
            reason: "the history was deleted during the write; try again",
        })
    }

    pub fn stage_version(&self, bytes: &[u8]) -> Result<StagedVersion> {
        let origin_path = self.directory.join(ORIGIN_FILE);
        // The origin is not flushed to disk, so a power failure can leave it empty.
        if read_origin(&self.directory).is_none() {
            self.write_origin()?;
        }
        let file = StagedFile::create(&origin_path, bytes, Durability::Synced)?;
        Ok(StagedVersion { file, revision: files::compute_digest(bytes) })
    }

    pub fn commit_version(&self, version: &StagedVersion) -> Result<()> {
        let latest = find_latest_version(&self.directory);
        version.file.commit_as(&self.build_next_path(
            latest.as_ref(),
            WRITTEN_LABEL,
            &version.revision,
        ))
    }

    /// Labels `latest`, the latest version, as replaced by a write of the kind `operation`.
    pub fn mark_replaced(&self, latest: &Version, operation: WriteOperation) -> Result<()> {
        let path = self.build_next_path(Some(latest), operation.get_label(), &latest.revision);
        files::retry_file_operation(|| fs::rename(&latest.path, &path)).with_path(&path)
    }

    pub fn write_origin(&self) -> Result<()> {
        let bytes = self.card_path.as_os_str().as_encoded_bytes();
        files::replace_file(&self.directory.join(ORIGIN_FILE), bytes, Durability::Cache)
    }

    fn build_next_path(&self, latest: Option<&Version>, label: &str, revision: &str) -> PathBuf {
        // Versions are ordered by their times, and the clock may have been set back.
        let minimum_time = latest.map(|latest| latest.get_time() + TimeDelta::microseconds(1));
        let time = Utc::now().max(minimum_time.unwrap_or_default());
        self.directory.join(format!("{}-{label}-{revision}.md", time.format(TIME_FORMAT)))
    }
}

fn remove_file(path: &Path) -> Result<()> {
    files::retry_file_operation(|| fs::remove_file(path)).with_path(path)
}

/// Returns the paths of the packs in `directory`, oldest first.
fn list_packs(directory: &Path) -> Vec<PathBuf> {
    let is_pack = |path: &PathBuf| path.extension().is_some_and(|name| name == PACK_EXTENSION);
    let mut paths: Vec<PathBuf> = files::list_directory(directory).filter(is_pack).collect();
    paths.sort();
    paths
}

/// Returns the latest version that is not packed. File names sort chronologically, so only the greatest valid name is parsed.
pub fn find_latest_version(directory: &Path) -> Option<Version> {
    let entries = fs::read_dir(directory).ok()?.flatten();
    let mut names: BinaryHeap<_> = entries.map(|entry| entry.file_name()).collect();
    std::iter::from_fn(|| names.pop())
        .find_map(|name| Version::parse_file_name(directory.join(name)))
}

/// The location of a card when its history was recorded.
pub struct CardOrigin {
    pub layer_directory: PathBuf,
    pub name: String,
}

/// Returns the origin of the card whose versions are in `directory`.
pub fn read_origin(directory: &Path) -> Option<CardOrigin> {
    let bytes = files::read_file(&directory.join(ORIGIN_FILE)).ok()??;
    let origin = String::from_utf8_lossy(&bytes);
    // The directory is named by the digest of the card's name, which is a suffix of its path.
    origin.rmatch_indices(['/', '\\']).find_map(|(offset, _)| {
        let name = origin[offset + 1..].replace('\\', "/");
        if !directory.ends_with(files::compute_digest(&name)) {
            return None;
        }
        Some(CardOrigin { layer_directory: origin[..offset].into(), name })
    })
}

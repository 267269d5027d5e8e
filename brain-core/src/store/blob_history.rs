//! Finds the commit that introduced the text of a file.

use crate::card::FrontMatter;
use crate::files;
use crate::git::{build_pathspec, collect_git_output, read_blobs, run_git};
use crate::layout::Layout;
use sha2::Digest;
use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The number of versions of a card, the current one included, whose bodies are compared.
const MAX_COMPARED_VERSIONS: usize = 6;
const SHA256_ID_LENGTH: usize = 64;
const LOG_ARGUMENTS: [&str; 11] = [
    "log",
    "--format=%at %P",
    "--raw",
    "--root",
    "-m",
    "--no-abbrev",
    "--no-renames",
    "--no-follow",
    "--no-color",
    "--no-show-signature",
    "--",
];

/// The earliest commit that has a blob.
pub struct BlobOrigin {
    pub time: SystemTime,
    /// Whether the commit is the oldest of a shallow clone, so that the blob may be older.
    pub is_upper_bound: bool,
    /// The blob that this one replaced.
    previous_id: Option<String>,
}

/// The origin of each blob, by object ID.
pub type BlobHistory = HashMap<String, BlobOrigin>;

/// The committed version that a file equals.
pub struct CommittedFile<'a> {
    pub origin: &'a BlobOrigin,
    object_id: &'a str,
    has_front_matter: bool,
}

/// Returns the origin of each blob that was ever in `relative_path`.
/// The memory directories of `workspace` count as well.
pub fn load_blob_history(
    root: &Path,
    relative_path: &Path,
    workspace: Option<&Path>,
) -> Option<BlobHistory> {
    let pathspec = build_pathspec(relative_path);
    let tracked_files = run_git(root, &["ls-files".as_ref(), "--".as_ref(), &pathspec])?;
    // The log of an untracked directory would visit every commit in vain.
    if tracked_files.is_empty() {
        return Some(HashMap::new());
    }
    // Renaming the memory directory must not make its cards new.
    let former_paths = Layout::ALL.iter().filter_map(|layout| {
        let path = workspace?.strip_prefix(root).ok()?.join(layout.memory_directory);
        Some(build_pathspec(&path))
    });
    let pathspecs: BTreeSet<OsString> = former_paths.chain([pathspec]).collect();
    let mut arguments = Vec::from(LOG_ARGUMENTS.map(OsStr::new));
    arguments.extend(pathspecs.iter().map(OsString::as_os_str));
    // The log of a very long history may time out, but by then it has listed the recent commits.
    let mut history = parse_log(&collect_git_output(root, &arguments)?.text);
    if history.values().any(|origin| origin.is_upper_bound) && !is_shallow_clone(root) {
        for origin in history.values_mut() {
            origin.is_upper_bound = false;
        }
    }
    Some(history)
}

fn is_shallow_clone(root: &Path) -> bool {
    let output = run_git(root, &["rev-parse", "--is-shallow-repository"].map(OsStr::new));
    output.is_some_and(|output| output.trim() == "true")
}

/// Returns git's ID for a blob, with the hash function whose IDs have `id_length` digits.
fn compute_object_id(bytes: &[u8], id_length: usize) -> String {
    let object = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
    if id_length == SHA256_ID_LENGTH {
        return sha2::Sha256::digest(object).iter().map(|byte| format!("{byte:02x}")).collect();
    }
    sha1_smol::Sha1::from(object).digest().to_string()
}

/// Each commit is `<timestamp> <parents>`, then lines like `:<mode> <mode> <old ID> <new ID> <status>`.
/// Every commit without a parent is marked as an upper bound.
fn parse_log(log: &str) -> BlobHistory {
    let mut history = BlobHistory::new();
    let mut commit_time = None;
    let mut is_upper_bound = false;
    for line in log.lines() {
        let fields: Vec<&str> = line.split_whitespace().collect();
        if let Some(Ok(seconds)) = fields.first().map(|field| field.parse()) {
            commit_time = UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
            is_upper_bound = fields.len() == 1;
        } else if let Some(time) = commit_time
            && let [_, _, old_id, new_id, status, ..] = fields[..]
            && history.get(new_id).is_none_or(|origin| time <= origin.time)
        {
            let previous_id = (status == "M").then(|| old_id.to_owned());
            history.insert(new_id.to_owned(), BlobOrigin { time, is_upper_bound, previous_id });
        }
    }
    history
}

/// Returns `None` if no commit has the content of the file at `path`.
pub fn find_committed_file<'a>(history: &'a BlobHistory, path: &Path) -> Option<CommittedFile<'a>> {
    let id_length = history.keys().next()?.len();
    let bytes = files::read_file(path).ok()??;
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    let find_entry = |bytes: &[u8]| history.get_key_value(&compute_object_id(bytes, id_length));
    // With `core.autocrlf`, the blob has LF where the file has CRLF.
    let (object_id, origin) = find_entry(&bytes).or_else(|| find_entry(text.as_bytes()))?;
    let has_front_matter = text.trim_start_matches('\u{feff}').starts_with("---");
    Some(CommittedFile { origin, object_id, has_front_matter })
}

/// Moves the `origin` of each of `files` back over the commits that changed only front matter.
pub fn skip_front_matter_commits<'a>(
    root: &Path,
    history: &'a BlobHistory,
    files: &mut [Option<CommittedFile<'a>>],
) {
    let list_versions = |object_id: &'a str| {
        let find_previous = |id: &&'a str| history.get(*id)?.previous_id.as_deref();
        std::iter::successors(Some(object_id), find_previous).take(MAX_COMPARED_VERSIONS)
    };
    let mut candidates: Vec<_> = files.iter_mut().flatten().collect();
    candidates.retain(|file| file.has_front_matter && file.origin.previous_id.is_some());
    let object_ids = candidates.iter().flat_map(|file| list_versions(file.object_id)).collect();
    let blobs = read_blobs(root, &object_ids);
    let find_body = |id: &str| blobs.get(id).map(|text| extract_body(text));
    for file in candidates {
        // A card without a body states its fact in the front matter.
        let Some(body) = find_body(file.object_id).filter(|body| !body.is_empty()) else {
            continue;
        };
        let equal_versions =
            list_versions(file.object_id).take_while(|id| find_body(id).as_ref() == Some(&body));
        if let Some(origin) = equal_versions.filter_map(|id| history.get(id)).last() {
            file.origin = origin;
        }
    }
}

fn extract_body(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    text[FrontMatter::parse(&text).body_offset..].trim().to_owned()
}

//! Line digests of a workspace's secret files, by which their content is recognized in another file.
//!
//! A secret file is usually ignored and unobserved, and after `mv` it no longer exists, so the
//! digests have to be computed beforehand. A file that was never indexed is recognized by its format.

use crate::diff::digest_line;
use crate::error::Result;
use crate::filesystem::content::FileContent;
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::filesystem::{paths, secrets};
use crate::state_store;
use agent_events::mask::{find_secrets, mask};
use serde::{Deserialize, Serialize};
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Every check calls `stat` on each indexed file. Those nearest to the root have priority.
const MAX_FILE_COUNT: usize = 128;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_LINES_PER_FILE: usize = 64;
/// How many deleted or replaced versions are remembered.
const MAX_PAST_VERSIONS: usize = 32;
/// A line with fewer letters and digits, such as `}`, identifies no file.
const MIN_ALPHANUMERIC_COUNT: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SecretIndex {
    /// By absolute path.
    files: BTreeMap<String, IndexedFile>,
    /// The line digests of earlier versions, oldest first.
    past_versions: Vec<Vec<u64>>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct IndexedFile {
    /// `None` if the file has to be read at the next update.
    stat: Option<FileStat>,
    line_digests: Vec<u64>,
}

impl SecretIndex {
    /// Loads the index in the state directory of a workspace; `None` if it is missing or damaged.
    pub fn load(state_directory: &Path) -> Option<Self> {
        state_store::load_state(&get_index_path(state_directory))
    }

    /// Adds `new_paths` to the `saved` index, reads the files that changed, and saves the result.
    ///
    /// The caller holds the workspace's lock.
    pub fn update(
        saved: Option<Self>,
        state_directory: &Path,
        new_paths: Vec<String>,
        now: Timestamp,
    ) -> Result<()> {
        let mut index = saved.clone().unwrap_or_default();
        let mut candidates: Vec<String> = index.files.keys().cloned().chain(new_paths).collect();
        candidates.retain(|path| !secrets::is_template_name(path));
        candidates.sort_by_cached_key(|path| (path.matches('/').count(), path.clone()));
        candidates.dedup();
        let mut old_files = std::mem::take(&mut index.files);
        for path in candidates.into_iter().take(MAX_FILE_COUNT) {
            let old_file = old_files.remove(&path).unwrap_or_default();
            let new_file = index_file(&path, &old_file, now);
            let is_same =
                new_file.as_ref().is_some_and(|file| file.line_digests == old_file.line_digests);
            if !is_same && !old_file.line_digests.is_empty() {
                index.past_versions.push(old_file.line_digests);
            }
            index.files.extend(new_file.map(|file| (path, file)));
        }
        index.past_versions.drain(..index.past_versions.len().saturating_sub(MAX_PAST_VERSIONS));
        if saved.as_ref() == Some(&index) {
            return Ok(());
        }
        state_store::save_state(&get_index_path(state_directory), &index)
    }

    /// Returns whether the change from `old_text` to `new_text` brought in a secret file's content.
    ///
    /// `old_text` is evaluated only if `new_text` resembles a secret file.
    pub fn detects_copy(&self, new_text: &str, old_text: impl FnOnce() -> String) -> bool {
        let old_text = LazyCell::new(old_text);
        if detects_unindexed_copy(new_text, || &old_text) {
            return true;
        }
        if self.files.is_empty() && self.past_versions.is_empty() {
            return false;
        }
        let new_lines: HashSet<u64> = digest_significant_lines(new_text).collect();
        let old_lines =
            LazyCell::new(|| -> HashSet<u64> { digest_significant_lines(&old_text).collect() });
        let current_versions = self.files.values().map(|file| &file.line_digests);
        current_versions.chain(&self.past_versions).any(|secret_lines| {
            let shared: Vec<&u64> =
                secret_lines.iter().filter(|digest| new_lines.contains(digest)).collect();
            let has_most_of_secret = 4 * shared.len() >= 3 * secret_lines.len();
            let is_mostly_secret = 2 * shared.len() >= new_lines.len();
            if !has_most_of_secret && !is_mostly_secret {
                return false;
            }
            let added_count = shared.iter().filter(|digest| !old_lines.contains(digest)).count();
            if added_count == 0 {
                return false;
            }
            let is_overwritten = 2 * added_count >= new_lines.len();
            let is_appended = has_most_of_secret && 2 * added_count >= secret_lines.len();
            let is_completed_template = has_most_of_secret && is_mostly_secret;
            is_overwritten || is_appended || is_completed_template
        })
    }
}

/// Returns whether a file without settings became, or now ends in, a file of credentials.
///
/// That is a dotenv file, or a list of `name = value` or `name: value` lines with a secret in it.
fn detects_unindexed_copy<'a>(new_text: &str, get_old_text: impl FnOnce() -> &'a str) -> bool {
    if iter_data_lines(new_text).next_back().and_then(parse_setting_name).is_none() {
        return false;
    }
    let old_text = get_old_text();
    let old_setting_count = iter_data_lines(old_text).filter_map(parse_setting_name).count();
    // Without an old text, nothing shows that the format has changed.
    if 2 * old_setting_count >= iter_data_lines(old_text).count() {
        return false;
    }
    let appended_text = new_text.strip_prefix(old_text);
    let copied_text = appended_text.unwrap_or(new_text);
    let lines: Vec<&str> = iter_data_lines(copied_text).collect();
    if !lines.iter().all(|line| parse_setting_name(line).is_some()) {
        return false;
    }
    let is_dotenv = lines.iter().all(|line| is_dotenv_line(line))
        && lines.iter().any(|line| is_significant_line(line));
    let contains_secret = !find_secrets("", copied_text).is_empty();
    match (appended_text, lines.len()) {
        (Some(_), 1) => false,
        // Source files and scripts often gain a few assignments, so an append needs both signs.
        (Some(_), _) => is_dotenv && contains_secret,
        // If masking finds the only value, nothing else has to be hidden.
        (None, 1) => is_dotenv && !contains_secret,
        (None, _) => is_dotenv || contains_secret,
    }
}

fn is_dotenv_line(line: &str) -> bool {
    let Some((name, _)) = line.trim_start_matches("export ").split_once('=') else { return false };
    name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

/// Returns the lines of `text` other than blank lines, comments, section headers and braces.
fn iter_data_lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with(['#', ';', '[']))
}

/// Returns the name that `line` assigns in dotenv, INI, YAML or JSON syntax.
fn parse_setting_name(line: &str) -> Option<&str> {
    let setting = line.trim_start_matches("export ").trim_start_matches("- ");
    let name = setting.split_once(['=', ':'])?.0.trim_end().trim_matches('"');
    let is_name_character = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    let is_name = name.contains(char::is_alphabetic) && name.chars().all(is_name_character);
    is_name.then_some(name)
}

fn get_index_path(state_directory: &Path) -> PathBuf {
    state_directory.join("secret-index")
}

/// Returns the current entry for `path`; `None` unless it is a regular file within the size limit.
fn index_file(path: &str, old_file: &IndexedFile, now: Timestamp) -> Option<IndexedFile> {
    // A repository's symlink must not make drift read a file outside it.
    let metadata = fs::symlink_metadata(paths::to_native_path(path)).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return None;
    }
    let stat = FileStat::from_metadata(&metadata);
    if old_file.stat == Some(stat) {
        return Some(old_file.clone());
    }
    let text = FileContent::read_file(path, &stat, MAX_FILE_BYTES).ok()?.text.unwrap_or_default();
    let mut lines: Vec<&str> = text.lines().collect();
    if paths::get_file_name(path) == ".envrc" {
        // It is a shell script, and only its assignments contain values.
        lines.retain(|line| line.contains('='));
    }
    let line_digests: BTreeSet<u64> = digest_significant_lines(&lines.join("\n")).collect();
    Some(IndexedFile {
        stat: stat.is_settled(now).then_some(stat),
        line_digests: line_digests.into_iter().take(MAX_LINES_PER_FILE).collect(),
    })
}

fn digest_significant_lines(text: &str) -> impl Iterator<Item = u64> {
    text.lines().filter(|line| is_significant_line(line)).map(digest_line)
}

fn is_significant_line(line: &str) -> bool {
    let mut alphanumerics = line.chars().filter(|character| character.is_alphanumeric());
    alphanumerics.nth(MIN_ALPHANUMERIC_COUNT - 1).is_some() && !is_public_setting(line)
}

/// Returns whether `line` assigns a boolean or a small number to a key that names no credential.
fn is_public_setting(line: &str) -> bool {
    let Some((_, value)) = line.split_once(['=', ':']) else { return false };
    let value = value.trim_matches([' ', '"', '\'', ',']);
    let is_trivial_value = matches!(value, "true" | "false") || value.parse::<u16>().is_ok();
    is_trivial_value && mask(line) == line
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCUMENT: &str = "first line\nsecond line\nthird line\nfourth line\nfifth line\n";

    fn build_index(name: &str, text: &str) -> SecretIndex {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(name);
        fs::write(&path, text).unwrap();
        SecretIndex::update(None, directory.path(), vec![paths::encode_path(&path)], 0).unwrap();
        SecretIndex::load(directory.path()).unwrap()
    }

    #[test]
    fn detects_an_appended_line_only_if_it_may_be_confidential() {
        let cases = [
            (".envrc", "source .venv/bin/activate\n", false),
            (".npmrc", "engine-strict=true\n", false),
            (".env", "PORT=3000\n", false),
            (".envrc", "export STRIPE=plum-otter\n", true),
            ("password.txt", "otter maple violin\n", true),
        ];
        for (name, text, expected) in cases {
            let new_text = format!("{DOCUMENT}{text}");
            let is_copy = build_index(name, text).detects_copy(&new_text, || DOCUMENT.into());
            assert_eq!(is_copy, expected, "{text}");
        }
    }

    #[test]
    fn detects_a_copy_of_an_unindexed_file_by_its_format() {
        let dotenv = "# staging\nHOST=db.internal\nexport DB_PASSWORD=plum-otter\n";
        let cases = [
            (DOCUMENT, "STRIPE=plum otter\r\nSEED=\"maple violin\"\r\n".to_owned(), true),
            (DOCUMENT, "[default]\nregion = eu\npassword = plum-otter\n".to_owned(), true),
            (DOCUMENT, "{\n  \"id\": \"amy\",\n  \"password\": \"Otter42\"\n}\n".to_owned(), true),
            (DOCUMENT, format!("{DOCUMENT}{dotenv}"), true),
            (DOCUMENT, format!("{DOCUMENT}WIDTH=80\nHEIGHT=24\n"), false),
            (DOCUMENT, format!("{DOCUMENT}```\n{dotenv}```\nThen start it.\n"), false),
            (DOCUMENT, "SHOP=otter\n".to_owned(), true),
            (DOCUMENT, "TODO: write\nNOTE: soon\n".to_owned(), false),
            (DOCUMENT, "WIDTH = 80\nTITLE = 'shop'\n".to_owned(), false),
            (DOCUMENT, "name: web\nreplicas: 2\n".to_owned(), false),
            ("HOST=localhost\nPORT=1\n", dotenv.to_owned(), false),
        ];
        for (old_text, new_text, expected) in cases {
            let is_copy = SecretIndex::default().detects_copy(&new_text, || old_text.into());
            assert_eq!(is_copy, expected, "{new_text}");
        }
    }

    #[test]
    fn distinguishes_a_completed_template_from_shared_boilerplate() {
        let boilerplate = "apiVersion: v1\nkind: Service\nmetadata:\n";
        let secret_text = format!("{boilerplate}name: web\n");
        let index = build_index("secret.yaml", &secret_text);
        assert!(index.detects_copy(&secret_text, || boilerplate.into()));
        let old_text = format!("{boilerplate}{DOCUMENT}");
        assert!(!index.detects_copy(&format!("{secret_text}{DOCUMENT}"), || old_text));
    }
}

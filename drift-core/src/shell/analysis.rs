//! The result of analyzing a command line.

use super::discards::FileOperation;
use super::effects::{CommandEffects, matches_path_or_ancestor};
use super::path_resolver::get_file_size;
use super::search_output::{MatchedLine, parse_search_output};
use crate::filesystem::paths;
use std::collections::HashMap;
use std::path::PathBuf;

/// These bound the reads that the output of a search causes.
const MAX_SEARCHED_FILE_COUNT: usize = 100;
const MAX_SEARCHED_FILE_BYTES: u64 = 1 << 20;
const MAX_CANDIDATE_PATH_COUNT: usize = 400;

#[derive(Debug, Default)]
pub struct CommandAnalysis {
    pub effects: CommandEffects,
    /// What it discards or preserves, in order of execution.
    pub operations: Vec<FileOperation>,
    /// The files of which the command prints all or part.
    pub printed_paths: Vec<PathBuf>,
    /// Whether its output is exactly the single file in `printed_paths`.
    pub prints_verbatim: bool,
    pub searches: Vec<Search>,
    /// The lines that the searches printed, after [`Self::add_search_results`].
    pub matched_lines: HashMap<PathBuf, Vec<MatchedLine>>,
    /// The files that it creates, or whose content it replaces.
    pub overwritten_paths: Vec<String>,
    /// The files that it appends to with `>>`.
    pub appended_paths: Vec<String>,
    /// The files and globs whose edit it spells out, as `sed -i` does.
    pub edited_paths: Vec<String>,
    /// Whether it contains a script or a patch, which spells out the edits of the files it names.
    pub has_inline_script: bool,
    /// Whether it deletes or reverts files that the command line does not identify.
    pub has_unresolved_discard: bool,
    /// Whether it applies a patch that the command line does not contain.
    pub applies_patch_file: bool,
    /// The secret files that its arguments name, and whose content it may therefore copy.
    pub secret_paths: Vec<String>,
    /// The working directory after the command; `None` if it is unknown.
    pub final_cwd: Option<PathBuf>,
}

impl CommandAnalysis {
    /// Adds to `printed_paths` and `matched_lines` what the searches of the command found.
    pub fn add_search_results(&mut self, output: &str) {
        if self.searches.is_empty() || output.trim().is_empty() {
            return;
        }
        let files = parse_search_output(output);
        let mut candidates = Vec::new();
        for Search { directory, only_path } in &self.searches {
            let unnamed_lines = files.iter().find(|file| file.path.is_empty());
            let unnamed_lines = unnamed_lines.map_or(&[][..], |file| &file.lines);
            candidates.extend(only_path.clone().map(|path| (path, unnamed_lines)));
            let named_files = files.iter().filter(|file| !file.path.is_empty());
            for file in named_files.take(MAX_CANDIDATE_PATH_COUNT) {
                candidates.push((paths::normalize_path(&directory.join(file.path)), &file.lines));
            }
        }
        for (path, lines) in candidates.into_iter().take(MAX_CANDIDATE_PATH_COUNT) {
            if self.matched_lines.len() >= MAX_SEARCHED_FILE_COUNT {
                break;
            }
            if get_file_size(&path).is_some_and(|size| size <= MAX_SEARCHED_FILE_BYTES) {
                if !self.printed_paths.contains(&path) {
                    self.printed_paths.push(path.clone());
                }
                self.matched_lines.entry(path).or_default().extend_from_slice(lines);
            }
        }
    }

    /// Returns whether the analyzed `command` names the file at `path` and contains its edit.
    pub fn spells_out_edit(&self, command: &str, path: &str) -> bool {
        self.edited_paths.iter().any(|pattern| matches_path_or_ancestor(pattern, path))
            || self.has_inline_script && command.contains(paths::get_file_name(path))
    }
}

/// A run of `grep` or a similar program, which prints matching lines.
#[derive(Debug)]
pub struct Search {
    /// The directory to which the paths in the output are relative.
    pub directory: PathBuf,
    /// The only operand. If it is a file, the output does not name it.
    pub only_path: Option<PathBuf>,
}

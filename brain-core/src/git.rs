//! Runs read-only git commands.
//!
//! Callers use only commands that do not read the working tree, and they disable text conversion,
//! so no filter or hook applies. `git status` would run the repository's clean filters.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// git blocks indefinitely if one of its files is a FIFO.
const GIT_TIMEOUT: Duration = Duration::from_secs(2);
/// The wait for the output of a killed git, whose children may keep the pipe open.
const KILL_TIMEOUT: Duration = Duration::from_millis(100);

/// Returns the root of the working tree that contains `path`, and `path` relative to it.
///
/// git's own discovery would also accept a bare repository that a clone ships as plain files.
pub fn find_repository(path: &Path) -> Option<(&Path, &Path)> {
    let root = path.ancestors().find(|directory| {
        let git_path = directory.join(".git");
        git_path.is_file() || git_path.join("HEAD").exists()
    })?;
    Some((root, path.strip_prefix(root).ok()?))
}

/// Returns the pathspec that matches `relative_path` in any case, and nothing else.
pub fn build_pathspec(relative_path: &Path) -> OsString {
    let mut pathspec = OsString::from(":(literal,icase)");
    pathspec.push(relative_path);
    pathspec
}

/// Returns the tracked files below `directory`, relative to it, or `None` if git fails.
pub fn list_tracked_names(directory: &Path) -> Option<BTreeSet<String>> {
    let Some((root, relative_path)) = find_repository(directory) else {
        return Some(BTreeSet::new());
    };
    let pathspec = build_pathspec(relative_path);
    let depth = relative_path.components().count();
    let output = run_git(root, &["ls-files".as_ref(), "-z".as_ref(), "--".as_ref(), &pathspec])?;
    let paths = output.split_terminator('\0');
    Some(paths.filter_map(|path| Some(path.splitn(depth + 1, '/').nth(depth)?.into())).collect())
}

/// Returns the standard output of git in `root`, or `None` if it fails or times out.
pub fn run_git(root: &Path, arguments: &[&OsStr]) -> Option<String> {
    let output = collect_git_output(root, arguments)?;
    output.is_complete.then_some(output.text)
}

/// What git printed before it exited or was killed.
pub struct GitOutput {
    pub text: String,
    /// Whether git succeeded within the timeout.
    pub is_complete: bool,
}

/// Runs git in `root`. Returns `None` if it cannot be started.
pub fn collect_git_output(root: &Path, arguments: &[&OsStr]) -> Option<GitOutput> {
    let (bytes, status) = execute_git(root, arguments, String::new())?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    Some(GitOutput { text, is_complete: status.success() })
}

/// Returns the content of each blob in `object_ids` that is available and UTF-8, by object ID.
pub fn read_blobs(root: &Path, object_ids: &BTreeSet<&str>) -> HashMap<String, String> {
    let mut blobs = HashMap::new();
    if object_ids.is_empty() {
        return blobs;
    }
    let input = object_ids.iter().flat_map(|id| [*id, "\n"]).collect();
    let arguments = ["cat-file", "--batch"].map(OsStr::new);
    let Some((bytes, _)) = execute_git(root, &arguments, input) else { return blobs };
    let mut rest = bytes.as_slice();
    while let Some(line_end) = rest.iter().position(|byte| *byte == b'\n') {
        let header = String::from_utf8_lossy(&rest[..line_end]);
        rest = &rest[line_end + 1..];
        let [id, _, size] = header.split(' ').collect::<Vec<_>>()[..] else { continue };
        let Some(content) = size.parse().ok().and_then(|size: usize| rest.get(..size)) else {
            break;
        };
        rest = &rest[content.len()..];
        if let Ok(text) = str::from_utf8(content) {
            blobs.insert(id.to_owned(), text.to_owned());
        }
    }
    blobs
}

/// Runs git with `input` as its standard input, and returns its standard output.
fn execute_git(root: &Path, arguments: &[&OsStr], input: String) -> Option<(Vec<u8>, ExitStatus)> {
    let mut command = Command::new("git");
    command.arg("-C").arg(root);
    command.args(["--no-optional-locks", "--no-pager", "-c", "core.fsmonitor=false"]);
    command.args(arguments);
    // Expanding a sparse index reads trees, which a partial clone would fetch. Versions of git
    // before 2.44 ignore the first variable; the second allows no transport, whatever the config.
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"] {
        command.env_remove(variable);
    }
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    if let Some(mut stdin) = child.stdin.take() {
        let _ = std::thread::Builder::new().spawn(move || stdin.write_all(input.as_bytes()));
    }
    let mut stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        stdout.read_to_end(&mut bytes).map(|_| sender.send(bytes))
    });
    let bytes = receiver.recv_timeout(GIT_TIMEOUT).unwrap_or_else(|_| {
        let _ = child.kill();
        receiver.recv_timeout(KILL_TIMEOUT).unwrap_or_default()
    });
    Some((bytes, child.wait().ok()?))
}

//! Runs git so that a repository's config cannot make it start a program or use the network.
//!
//! Callers pass only commands that read refs, the index or trees. A command that reads the working
//! tree, such as `status` or `diff`, runs the repository's filters, and no option disables them all.

use crate::filesystem::paths;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// git blocks indefinitely on a FIFO that replaces a file that it reads.
const GIT_TIMEOUT: Duration = Duration::from_secs(3);

/// Returns the output of the git `command`; `None` if git is missing, fails or times out.
pub fn run_command(command: &mut Command) -> Option<String> {
    Some(paths::decode_bytes(&run_with_input(command, b"")?))
}

/// Like [`run_command`], with `input` on git's standard input, and without decoding the output.
pub fn run_with_input(command: &mut Command, input: &[u8]) -> Option<Vec<u8>> {
    if !input.is_empty() {
        command.stdin(Stdio::piped());
    }
    let mut child = command.spawn().ok()?;
    if let Some(mut stdin) = child.stdin.take() {
        // git blocks on its output while it reads, so another thread has to write.
        let input = input.to_vec();
        let _ = std::thread::Builder::new().spawn(move || stdin.write_all(&input));
    }
    let mut stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        stdout.read_to_end(&mut bytes).map(|_| sender.send(bytes))
    });
    let output = receiver.recv_timeout(GIT_TIMEOUT);
    if output.is_err() {
        let _ = child.kill();
    }
    if !child.wait().ok()?.success() {
        return None;
    }
    output.ok()
}

/// Returns a git command in `directory`, to which the caller appends the subcommand.
pub fn build_command(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(directory)
        .args(["--no-pager", "--no-optional-locks", "--literal-pathspecs"])
        // Before version 2.36, git takes the value `false` for the name of a program.
        .args(["-c", "core.fsmonitor="])
        .args(["-c", "log.showSignature=false"])
        // A partial clone fetches missing objects. Versions that lack the first variable obey the
        // second, an empty list of transports that overrides every `protocol.*.allow`.
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "")
        .env_remove("GIT_DIR")
        .env_remove("GIT_COMMON_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    command
}

//! Classifies a simple command by its program. Each list is space-separated and in lowercase.

/// Keywords and programs that run the command in their arguments.
const WRAPPERS: &str = "sudo env time timeout xargs nohup command exec if then else elif do while \
    until ! {";
const BUILTINS: &str = "cd pushd popd export set source . true : echo printf pwd for done fi } $ \
    [ [[ test set-location write-output write-host";
const READERS: &str = "cat head tail less more nl sed awk grep egrep rg ag ls find fd tree wc sort \
    uniq cut tr tee jq diff stat file which od xxd bat type dir findstr get-content gc \
    get-childitem select-string select-object out-string out-file set-content add-content";
const FILE_MANAGERS: &str = "rm mv cp ln mkdir touch chmod chown kill pkill remove-item move-item \
    copy-item new-item stop-process";
/// Subcommands of package and service managers.
const INSTALLER_SUBCOMMANDS: &str =
    "install i ci add uninstall remove reinstall upgrade update sync clean cache restart tidy";
const STATUS_PROGRAMS: &str = "watch wait ping nc pg_isready test-netconnection";
const STATUS_SUBCOMMANDS: &str = "wait watch status checks ps logs";
const DELAYS: &str = "sleep start-sleep";
const GIT_REVISION_SUBCOMMANDS: &str = "stash bisect switch worktree";
const GIT_CHECK_SUBCOMMANDS: &str = "push pull fetch clone commit merge rebase cherry-pick apply";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Does not affect the result of the command line.
    Builtin,
    /// Prints, filters or edits text.
    Reader,
    FileManager,
    Installer,
    RevisionSwitch,
    StatusQuery,
    Delay,
    /// Any other program: a test runner, a compiler or the user's own.
    Check,
}

pub struct Invocation<'a> {
    /// The lowercase file name, without `.exe`.
    pub program: String,
    pub arguments: &'a [String],
}

impl<'a> Invocation<'a> {
    /// Skips assignments, wrappers with their options, and `find` up to its `-exec`. Returns
    /// `None` if no program follows.
    pub fn parse(words: &'a [String]) -> Option<Self> {
        let words = words.rsplit(|word| word == "-exec").next()?;
        let index = words.iter().position(|word| !is_prefix_word(word))?;
        let file_name = words[index].rsplit(['/', '\\']).next()?.to_lowercase();
        let program = file_name.trim_end_matches(".exe").to_owned();
        Some(Self { program, arguments: &words[index + 1..] })
    }

    /// Returns the arguments that are not options.
    pub fn get_operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'))
    }

    pub fn get_role(&self) -> Role {
        let program = self.program.as_str();
        // A subcommand can be the second operand, as in `python -m pip install`.
        let has_subcommand = |list| self.get_operands().take(2).any(|word| is_listed(list, word));
        match program {
            "git" => self.get_git_role(),
            _ if is_listed(BUILTINS, program) => Role::Builtin,
            _ if is_listed(READERS, program) => Role::Reader,
            _ if is_listed(FILE_MANAGERS, program) => Role::FileManager,
            _ if is_listed(DELAYS, program) => Role::Delay,
            _ if is_listed(STATUS_PROGRAMS, program) => Role::StatusQuery,
            _ if has_subcommand(STATUS_SUBCOMMANDS) => Role::StatusQuery,
            _ if has_subcommand(INSTALLER_SUBCOMMANDS) => Role::Installer,
            _ => Role::Check,
        }
    }

    fn get_git_role(&self) -> Role {
        let mut operands = self.get_operands();
        if self.arguments.first().is_some_and(|option| option.eq_ignore_ascii_case("-c")) {
            operands.next();
        }
        let creates_branch = self.arguments.iter().skip(1).any(|word| is_listed("-b -B -c", word));
        match operands.next().unwrap_or_default() {
            "checkout" | "switch" if creates_branch => Role::Reader,
            "checkout" if !operands.any(|operand| operand.contains('.')) => Role::RevisionSwitch,
            "checkout" | "restore" | "reset" | "clean" => Role::FileManager,
            subcommand if is_listed(GIT_REVISION_SUBCOMMANDS, subcommand) => Role::RevisionSwitch,
            subcommand if is_listed(GIT_CHECK_SUBCOMMANDS, subcommand) => Role::Check,
            _ => Role::Reader,
        }
    }
}

fn is_prefix_word(word: &str) -> bool {
    let is_option_or_duration = word.starts_with(|first: char| first == '-' || first.is_numeric());
    is_option_or_duration || word.contains('=') || is_listed(WRAPPERS, word)
}

pub fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

//! The names and words that decide whether a citation is specific.

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use std::sync::LazyLock;

type WordSet = LazyLock<HashSet<&'static str>>;

/// Files that most projects have, and that agents open in any task.
static COMMON_FILE_NAMES: WordSet = LazyLock::new(|| {
    split_words(
        "package.json tsconfig.json cargo.toml pyproject.toml setup.py setup.cfg requirements.txt \
         go.mod pom.xml build.gradle makefile cmakelists.txt readme.md claude.md agents.md \
         .gitignore __init__.py mod.rs lib.rs manage.py gradlew mvnw",
    )
});

static FILE_EXTENSIONS: WordSet = LazyLock::new(|| {
    split_words(
        "astro bat c cc cfg cjs clj cmake cmd conf cpp cs csproj css csv dart env erl ex exs go \
         gradle graphql h hpp hs html ini ipynb java js json jsonc jsx kt kts ld less lock lua m md \
         mdx mjs mk php pl png prisma properties proto ps1 py r rb rs rst scala scss sh sql svelte \
         svg swift tf toml ts tsx txt vue wxml wxss xml yaml yml zig",
    )
});

/// Programs whose name alone says nothing about what a command does.
static COMMON_PROGRAMS: WordSet = LazyLock::new(|| {
    split_words(
        "alembic apt bash brew bun cargo cmake composer conda cp curl deno docker docker-compose \
         dotnet flutter gh git go gradle gradlew helm java just kubectl make mkdir mv mvn node npm \
         perl php pip pip3 pnpm poetry powershell prisma pwsh pytest python python3 rails rake rm \
         ruby sed sh terraform touch uv yarn",
    )
});

/// Programs that only inspect or navigate, and shell keywords.
static INSPECTION_PROGRAMS: WordSet = LazyLock::new(|| {
    split_words(
        "awk case cat cd cut date diff dir done echo esac exit export false fi file find for \
         get-childitem get-content grep head id less ls printf pwd read return rg select-string set \
         sleep sort source stat tail tee test tr tree true type uniq wc which",
    )
});

static ERRNO_NAMES: WordSet = LazyLock::new(|| {
    split_words(
        "EACCES EADDRINUSE EADDRNOTAVAIL EAGAIN EAI_AGAIN EBADENGINE EBADF EBUSY ECONNABORTED \
         ECONNREFUSED ECONNRESET EEXIST EHOSTUNREACH EINTEGRITY EINVAL EISDIR ELIFECYCLE ELOOP \
         EMFILE ENAMETOOLONG ENETUNREACH ENOMEM ENOSPC ENOTDIR ENOTEMPTY ENOTFOUND EPERM EPIPE \
         EPROTO ERESOLVE EROFS ETIMEDOUT ETXTBSY EXDEV",
    )
});

/// Normalized errors that have too many causes to identify a passage.
const GENERIC_ERRORS: [&str; 13] = [
    "no such file or directory",
    "command not found",
    "permission denied",
    "file not found",
    "does not exist",
    "traceback most recent call last",
    "tests failed",
    "build failed",
    "filenotfounderror",
    "modulenotfounderror",
    "notimplementederror",
    "zerodivisionerror",
    "nullpointerexception",
];

/// Parts of the words with which a line reports a failure or introduces a message.
const FAILURE_WORDS: &str = "error|err!|exception|fail|fatal|panic|crash|abort|warning|cannot|\
    can't|could not|couldn't|unable|not |no such|no module|no space|denied|refused|reject|invalid|\
    missing|unknown|unexpected|undefined|mismatch|timeout|timed out|exceed|too many|out of|lock|\
    fault|killed|conflict|already|expired|corrupt|throw|raise|dies|break|complain|you get|\
    you see|says|prints|means|错|失败|异常|无法|不能|不存在|未|找不到|拒绝|超时|提示|出现|报";

const REMOVAL_WORDS: &str = "delet|remov|moved|renam|replac|dropped|former|no longer|used to|\
    is gone|删|移|改名|重命名|废弃|不再|原来|以前";

fn split_words(words: &'static str) -> HashSet<&'static str> {
    words.split_ascii_whitespace().collect()
}

fn build_matcher(words: &str) -> Option<AhoCorasick> {
    AhoCorasick::builder().ascii_case_insensitive(true).build(words.split('|')).ok()
}

pub fn is_common_file_name(lowercase_path: &str) -> bool {
    let stem = lowercase_path.rsplit_once('.').map_or("", |(stem, _)| stem);
    COMMON_FILE_NAMES.contains(lowercase_path) || matches!(stem, "index" | "main")
}

pub fn is_file_extension(extension: &str) -> bool {
    FILE_EXTENSIONS.contains(extension.to_ascii_lowercase().as_str())
}

pub fn is_common_program(program: &str) -> bool {
    COMMON_PROGRAMS.contains(program)
}

pub fn is_inspection_command(program: &str, subcommand: &str) -> bool {
    INSPECTION_PROGRAMS.contains(program)
        || program == "git" && matches!(subcommand, "status" | "diff" | "log" | "show" | "grep")
}

/// Returns whether the first operand of `program` is a script that the project defines.
pub fn is_task_runner(program: &str) -> bool {
    matches!(program, "make" | "just" | "task" | "rake" | "gradle" | "gradlew")
}

/// Returns whether the words after `program` are a command.
pub fn is_wrapper_program(program: &str) -> bool {
    matches!(
        program,
        "sudo"
            | "env"
            | "time"
            | "timeout"
            | "nice"
            | "nohup"
            | "exec"
            | "xargs"
            | "npx"
            | "bunx"
            | "uvx"
            | "if"
            | "then"
            | "else"
            | "while"
            | "do"
            | "!"
            | "{"
    )
}

pub fn is_errno_name(word: &str) -> bool {
    ERRNO_NAMES.contains(word)
}

pub fn is_generic_error(normalized_error: &str) -> bool {
    GENERIC_ERRORS.contains(&normalized_error)
}

pub fn has_failure_word(text: &str) -> bool {
    static MATCHER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| build_matcher(FAILURE_WORDS));
    MATCHER.as_ref().is_some_and(|matcher| matcher.is_match(text))
}

/// Returns whether `text` says that something was deleted or moved.
pub fn mentions_removal(text: &str) -> bool {
    static MATCHER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| build_matcher(REMOVAL_WORDS));
    MATCHER.as_ref().is_some_and(|matcher| matcher.is_match(text))
}

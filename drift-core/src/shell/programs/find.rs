//! Analyzes `find` and `fd`.

use super::invocation::Invocation;
use super::wrappers::replace_marker;
use crate::shell::arguments::contains_name;
use crate::shell::path_resolver::{FileKind, PathResolver, get_file_kind};
use crate::shell::path_set::{PathPattern, PathSet, Recursion};
use crate::shell::recorder::Recorder;
use crate::shell::stream::{Deferred, Stream};
use crate::shell::word::Word;
use globset::GlobBuilder;

/// The read-only primaries and operators, by whether they take a value.
const FLAG_PRIMARIES: &str = "! ( ) , -a -and -o -or -not -print -print0 -ls -prune -quit -depth \
    -empty -executable -readable -writable -true -false -xdev -mount -follow -daystart -H -L -P -E";
const VALUE_PRIMARIES: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype \
    -type -xtype -maxdepth -mindepth -size -perm -user -group -newer -newermt -cnewer -mtime \
    -mmin -ctime -cmin -atime -amin -printf -lname -links -inum -samefile";
const FD_FLAGS: &str =
    "-H --hidden -I --no-ignore -u -i -s -g --glob -F -a -l -L -p --full-path -0";
const FD_VALUE_OPTIONS: &str =
    "-e --extension -t --type -d --max-depth -E --exclude --color --changed-within -S --size";

enum Primary<'a> {
    Flag(&'a str),
    Value(&'a str, &'a Word),
    Delete,
    Exec(&'a [Word]),
}

struct Expression<'a> {
    roots: &'a [Word],
    primaries: Vec<Primary<'a>>,
}

/// The tests of an expression that apply together.
#[derive(Default)]
struct Selector<'a> {
    /// The alternatives of `-name`, `-iname` or `-path`, as pairs of primary and pattern.
    patterns: Vec<(&'a str, &'a str)>,
    negated_patterns: Vec<(&'a str, &'a str)>,
    file_type: Option<&'a str>,
    is_top_level_only: bool,
}

pub fn analyze_find(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    if invocation.is_one_of("fd fdfind") {
        return invocation.parse_known(FD_FLAGS, FD_VALUE_OPTIONS).map(|_| Stream::Unknown);
    }
    if invocation.get_name() != "find" {
        return None;
    }
    let expression = parse_expression(invocation.words)?;
    let listing = Stream::Listing(Deferred {
        words: invocation.words.to_vec(),
        resolver: invocation.resolver.clone(),
        resolve: resolve_selection,
    });
    if expression.primaries.iter().any(|primary| matches!(primary, Primary::Delete)) {
        recorder.record_listing_removal(&listing, Recursion::NonRecursive);
    }
    Some(listing)
}

/// Returns the commands of each `-exec` in `words`, with an unknown value for `{}`.
pub fn list_find_commands(words: &[Word]) -> Vec<Vec<Word>> {
    let mut commands = Vec::new();
    for primary in parse_expression(words).into_iter().flat_map(|expression| expression.primaries) {
        if let Primary::Exec(command) = primary {
            let mut command = command.to_vec();
            replace_marker(&mut command, "{}");
            commands.push(command);
        }
    }
    commands
}

/// Returns `None` if a primary is unknown.
fn parse_expression(words: &[Word]) -> Option<Expression<'_>> {
    let is_option = |word: &&Word| contains_name("-H -L -P -E", &word.text);
    let words = &words[words.iter().take_while(is_option).count()..];
    let is_root = |word: &&Word| !word.text.starts_with(['-', '(', '!']);
    let (roots, mut rest) = words.split_at(words.iter().take_while(is_root).count());
    let mut primaries = Vec::new();
    while let Some(word) = rest.split_off_first() {
        primaries.push(match word.text.as_str() {
            "-delete" => Primary::Delete,
            "-exec" => {
                let length = rest.iter().position(|word| contains_name("; +", &word.text))?;
                let command = &rest[..length];
                rest = &rest[length + 1..];
                Primary::Exec(command)
            }
            name if contains_name(FLAG_PRIMARIES, name) => Primary::Flag(name),
            name if contains_name(VALUE_PRIMARIES, name) => {
                Primary::Value(name, rest.split_off_first()?)
            }
            _ => return None,
        });
    }
    Some(Expression { roots, primaries })
}

/// Returns the files that `find` with the arguments `words` selects, and with `Recursive` those in
/// the directories that it selects; `None` if they depend on anything but their paths.
fn resolve_selection(
    words: &[Word],
    resolver: &PathResolver,
    recursion: Recursion,
) -> Option<PathSet> {
    let expression = parse_expression(words)?;
    let selector = build_selector(&expression.primaries)?;
    let current_directory = [Word::from_literal(".")];
    let roots = if expression.roots.is_empty() { &current_directory } else { expression.roots };
    let mut suffixes = Vec::new();
    if selector.file_type != Some("d") {
        suffixes.push("");
    }
    if selector.file_type != Some("f") && recursion == Recursion::Recursive {
        suffixes.push("/**");
    }
    let mut set = PathSet::default();
    for root in roots.iter().flat_map(|root| resolver.expand_word(root)) {
        let directory = resolver.resolve_word(&root)?;
        if get_file_kind(&resolver.make_absolute(&root)?) == Some(FileKind::File) {
            return None;
        }
        for suffix in &suffixes {
            let build = |(primary, pattern): &(&str, &str)| {
                let pattern = selector.convert_pattern(primary, pattern, &root.text)?;
                let glob = format!("{pattern}{suffix}");
                let mut builder = GlobBuilder::new(&glob);
                builder.literal_separator(primary.ends_with("name"));
                builder.case_insensitive(*primary == "-iname");
                PathPattern::from_glob_builder(&directory, &builder)
            };
            for pattern in &selector.patterns {
                set.includes.push(build(pattern)?);
            }
            for pattern in &selector.negated_patterns {
                set.excludes.push(build(pattern)?);
            }
        }
    }
    Some(set)
}

/// Supports a conjunction with at most one list of alternative patterns, which is parenthesized.
fn build_selector<'a>(primaries: &[Primary<'a>]) -> Option<Selector<'a>> {
    let mut selector = Selector::default();
    let mut previous_operator = "";
    let mut is_in_group = false;
    let mut action_count = 0;
    for primary in primaries {
        let operator = std::mem::take(&mut previous_operator);
        let is_negated = matches!(operator, "!" | "-not");
        match *primary {
            Primary::Value(name @ ("-name" | "-iname" | "-path"), pattern) => {
                let entry = (name, pattern.get_value()?);
                if is_negated && !is_in_group {
                    selector.negated_patterns.push(entry);
                } else if !is_negated && (selector.patterns.is_empty() || operator == "-o") {
                    selector.patterns.push(entry);
                } else {
                    return None;
                }
            }
            _ if !operator.is_empty() => return None,
            Primary::Flag(name @ ("!" | "-not")) => previous_operator = name,
            Primary::Flag("-o") if is_in_group => previous_operator = "-o",
            Primary::Flag(name @ ("(" | ")")) => is_in_group = name == "(",
            Primary::Flag("-print" | "-print0" | "-depth" | "-prune" | "-a" | "-xdev") => {}
            Primary::Value("-type", kind) if contains_name("f d", &kind.text) && !is_in_group => {
                selector.file_type = Some(&kind.text);
            }
            Primary::Value("-maxdepth", depth) if depth.text == "1" => {
                selector.is_top_level_only = true;
            }
            Primary::Value("-mindepth", depth) if depth.text == "1" => {}
            Primary::Delete | Primary::Exec(_) => action_count += 1,
            _ => return None,
        }
    }
    if selector.patterns.is_empty() {
        selector.patterns.push(("-name", "*"));
    }
    // The exit status of one command decides whether the next action runs.
    (action_count <= 1).then_some(selector)
}

impl Selector<'_> {
    /// Converts the `pattern` of `primary` to a glob relative to the starting point `root`.
    fn convert_pattern(&self, primary: &str, pattern: &str, root: &str) -> Option<String> {
        if primary != "-path" {
            let prefix = if self.is_top_level_only { "" } else { "**/" };
            return Some(format!("{prefix}{pattern}"));
        }
        match pattern.strip_prefix("*/") {
            _ if self.is_top_level_only => None,
            Some(rest) => Some(format!("**/{rest}")),
            None => {
                Some(pattern.strip_prefix(root.trim_end_matches('/'))?.strip_prefix('/')?.into())
            }
        }
    }
}

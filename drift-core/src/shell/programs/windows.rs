//! Analyzes PowerShell's cmdlets, the built-in commands of `cmd.exe`, and Windows' copy programs.

use super::filters::print_files;
use super::invocation::Invocation;
use super::transfer::{ExistingTargets, TargetKind, Transfer, TransferKind, record_transfer};
use crate::filesystem::paths;
use crate::shell::analysis::Search;
use crate::shell::arguments::{Arguments, contains_name};
use crate::shell::path_resolver::{FileKind, PathResolver, get_file_kind};
use crate::shell::path_set::{PathPattern, PathSet, Recursion};
use crate::shell::recorder::Recorder;
use crate::shell::stream::{Deferred, Stream};
use crate::shell::word::Word;
use globset::GlobBuilder;

const READ_ONLY_CMDLETS: &str = "catch compare-object findstr finally fl format-hex format-list \
    format-table ft gcm get-command get-date get-filehash get-help get-item get-itemproperty \
    get-member get-process get-service gi gm gps group-object measure measure-object out-host \
    out-null sleep split-path start-sleep throw try while write-error write-host write-verbose \
    write-warning";
/// These read-only cmdlets transform their input. Their script blocks are analyzed separately.
const FILTER_CMDLETS: &str = "% ? convertfrom-json convertto-json foreach foreach-object \
    get-unique out-string select select-object sort sort-object where where-object";
/// An abbreviation stands for the first parameter that it is a prefix of.
const SWITCH_PARAMETERS: &str = "-recurse -force -append -confirm -whatif -nonewline -noclobber \
    -raw -passthru -file -directory -name -verbose -casesensitive -simplematch -allmatches";
const VALUE_PARAMETERS: &str = "-path -literalpath -filepath -destination -value -inputobject \
    -newname -itemtype -type -filter -include -exclude -encoding -erroraction -ea -totalcount \
    -head -first -tail -last -readcount -delimiter -width -pattern -context -childpath -variable";
/// The parameters that affect neither which files a cmdlet writes, nor whether it does.
const NEUTRAL_PARAMETERS: &str = "-path -literalpath -filepath -destination -value -inputobject \
    -newname -itemtype -type -encoding -erroraction -ea -width -recurse -force -append -confirm \
    -nonewline -passthru -verbose";
const PATH_PARAMETERS: &str = "-path -literalpath -filepath";

pub fn analyze_cmdlet(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let resolver = invocation.resolver;
    let mut arguments = parse_parameters(invocation.words);
    match invocation.get_name() {
        "get-content" | "gc" | "cat" | "type" => {
            let files = take_values(&mut arguments, PATH_PARAMETERS);
            let output = print_files(invocation, &files, recorder);
            let is_verbatim = arguments.has_only_options(&[PATH_PARAMETERS, "-raw -encoding"]);
            Some(if is_verbatim { invocation.read_files(&files) } else { output })
        }
        "get-childitem" | "gci" | "ls" | "dir" => Some(Stream::Listing(Deferred {
            words: invocation.words.to_vec(),
            resolver: resolver.clone(),
            resolve: resolve_child_items,
        })),
        "select-string" | "sls" => {
            recorder.record_search(Search { directory: resolver.cwd.clone()?, only_path: None });
            Some(invocation.input.to_filtered())
        }
        "write-output" | "write" | "echo" => Some(join_lines(&arguments.operands)),
        "get-location" | "gl" | "pwd" => Some(format_path(&Word::from_literal("."), resolver)),
        "resolve-path" | "convert-path" => {
            Some(format_path(take_values(&mut arguments, PATH_PARAMETERS).first()?, resolver))
        }
        "join-path" => {
            let mut parts = take_values(&mut arguments, PATH_PARAMETERS);
            parts.extend(take_values(&mut arguments, "-childpath"));
            parts.append(&mut arguments.operands);
            let texts: Option<Vec<&str>> = parts.iter().map(Word::get_value).collect();
            Some(texts.map_or(Stream::Unknown, |texts| Stream::from_line(&texts.join("/"))))
        }
        _ if invocation.is_one_of(FILTER_CMDLETS) => Some(invocation.input.to_filtered()),
        _ if invocation.is_one_of(READ_ONLY_CMDLETS) => Some(Stream::Unknown),
        name => {
            let analyze = find_writing_cmdlet(name)?;
            if !arguments.has_option("-whatif") {
                let is_analyzed = arguments.has_only_options(&[NEUTRAL_PARAMETERS, "-name"])
                    && analyze(invocation, &mut arguments, recorder).is_some();
                if !is_analyzed {
                    recorder.record_unresolved();
                }
            }
            Some(Stream::Unknown)
        }
    }
}

type CmdletAnalyzer = fn(&Invocation, &mut Arguments, &mut Recorder) -> Option<()>;

fn find_writing_cmdlet(name: &str) -> Option<CmdletAnalyzer> {
    Some(match name {
        "set-content" | "sc" | "add-content" | "ac" | "clear-content" | "clc" | "out-file"
        | "tee-object" | "tee" => analyze_content_cmdlet,
        "new-item" | "ni" | "mkdir" | "md" => analyze_new_item,
        "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => analyze_remove_item,
        "copy-item" | "cpi" | "cp" | "copy" | "move-item" | "mi" | "mv" | "move" => {
            analyze_transfer
        }
        "rename-item" | "rni" | "ren" => analyze_rename,
        _ => return None,
    })
}

fn analyze_content_cmdlet(
    invocation: &Invocation,
    arguments: &mut Arguments,
    recorder: &mut Recorder,
) -> Option<()> {
    let files = take_values(arguments, PATH_PARAMETERS);
    let values = take_values(arguments, "-value -inputobject");
    let mut content = match values.as_slice() {
        _ if invocation.is_one_of("clear-content clc") => Stream::EMPTY,
        [] => invocation.input.clone(),
        values => join_lines(values),
    };
    if arguments.has_option("-nonewline")
        && let Stream::Text(text) = &mut content
    {
        text.pop();
    }
    for file in &files {
        if arguments.has_option("-append") || invocation.is_one_of("add-content ac") {
            recorder.record_append(file, &content, invocation.resolver);
        } else {
            recorder.record_overwrite(file, &content, invocation.resolver);
        }
    }
    files.first().map(drop)
}

fn analyze_new_item(
    invocation: &Invocation,
    arguments: &mut Arguments,
    recorder: &mut Recorder,
) -> Option<()> {
    let item_type = arguments.get_value("-itemtype -type").map(|word| word.text.to_lowercase());
    let is_directory =
        invocation.is_one_of("mkdir md") || item_type.is_some_and(|name| name.starts_with('d'));
    if arguments.has_option("-name") && !is_directory {
        return None;
    }
    for file in take_values(arguments, PATH_PARAMETERS) {
        if is_directory {
            recorder.record_created_directory(invocation.resolver.make_absolute(&file)?);
        } else if arguments.has_option("-force") {
            let content = match arguments.get_value("-value") {
                Some(value) => join_lines(std::slice::from_ref(value)),
                None => Stream::EMPTY,
            };
            recorder.record_overwrite(&file, &content, invocation.resolver);
        } else {
            recorder.record_modification(&file, invocation.resolver);
        }
    }
    Some(())
}

fn analyze_remove_item(
    invocation: &Invocation,
    arguments: &mut Arguments,
    recorder: &mut Recorder,
) -> Option<()> {
    let recursion = if arguments.has_option("-recurse") {
        Recursion::Recursive
    } else {
        Recursion::NonRecursive
    };
    let files = take_values(arguments, PATH_PARAMETERS);
    if files.is_empty() {
        recorder.record_listing_removal(invocation.input, recursion);
    }
    for file in &files {
        recorder.record_removal(file, recursion, invocation.resolver);
    }
    Some(())
}

fn analyze_transfer(
    invocation: &Invocation,
    arguments: &mut Arguments,
    recorder: &mut Recorder,
) -> Option<()> {
    let is_move = invocation.get_name().starts_with('m');
    let kind = if is_move { TransferKind::Move } else { TransferKind::Copy };
    let sources = take_values(arguments, PATH_PARAMETERS);
    let target = take_values(arguments, "-destination").pop()?;
    sources.first()?;
    let mut transfer = Transfer::new(kind, &sources, &target);
    if is_move && !arguments.has_option("-force") {
        transfer.existing_targets = ExistingTargets::Kept;
    }
    record_transfer(&transfer, invocation.resolver, recorder);
    Some(())
}

/// A rename never replaces a file, and its new name is relative to the file's directory.
fn analyze_rename(
    invocation: &Invocation,
    arguments: &mut Arguments,
    recorder: &mut Recorder,
) -> Option<()> {
    let source = take_values(arguments, PATH_PARAMETERS).pop()?;
    let name = take_values(arguments, "-newname").pop()?;
    let name = name.get_value()?.rsplit(['/', '\\']).next()?;
    let target = source.with_text(format!("{}/../{name}", source.text));
    let transfer = Transfer {
        target_kind: TargetKind::Exact,
        existing_targets: ExistingTargets::Kept,
        ..Transfer::new(TransferKind::Move, std::slice::from_ref(&source), &target)
    };
    record_transfer(&transfer, invocation.resolver, recorder);
    Some(())
}

/// Returns the files that `Get-ChildItem` with the arguments `words` lists.
fn resolve_child_items(
    words: &[Word],
    resolver: &PathResolver,
    recursion: Recursion,
) -> Option<PathSet> {
    let mut arguments = parse_parameters(words);
    let known = "-recurse -force -file -directory -filter -include -erroraction -ea";
    if !arguments.has_only_options(&[PATH_PARAMETERS, known]) {
        return None;
    }
    let mut roots = take_values(&mut arguments, PATH_PARAMETERS);
    let mut patterns = take_values(&mut arguments, "-filter -include");
    if roots.is_empty() {
        roots.push(Word::from_literal("."));
    }
    if patterns.is_empty() {
        patterns.push(Word::from_literal("*"));
    }
    let prefix = if arguments.has_option("-recurse") { "**/" } else { "" };
    let mut suffixes = Vec::new();
    if !arguments.has_option("-directory") {
        suffixes.push("");
    }
    if !arguments.has_option("-file") && recursion == Recursion::Recursive {
        suffixes.push("/**");
    }
    let mut set = PathSet::default();
    for root in &roots {
        let path = resolver.resolve_word(root)?;
        let is_directory =
            get_file_kind(&paths::to_native_path(&path)) == Some(FileKind::Directory);
        let (directory, names) = match patterns.as_slice() {
            _ if is_directory => (path.as_str(), patterns.clone()),
            [pattern] if pattern.text == "*" => {
                (paths::get_parent(&path), vec![Word::from_literal(paths::get_file_name(&path))])
            }
            _ => return None,
        };
        for name in &names {
            for suffix in &suffixes {
                let glob = format!("{prefix}{}{suffix}", name.get_value()?);
                set.includes.push(build_windows_glob(directory, &glob)?);
            }
        }
    }
    Some(set)
}

fn build_windows_glob(directory: &str, glob: &str) -> Option<PathPattern> {
    let mut builder = GlobBuilder::new(glob);
    PathPattern::from_glob_builder(
        directory,
        builder.literal_separator(true).case_insensitive(true),
    )
}

/// Parses `-Name value` and `-Switch`, whose names are case-insensitive and may be abbreviated.
fn parse_parameters(mut words: &[Word]) -> Arguments {
    let mut arguments = Arguments::default();
    while let Some(word) = words.split_off_first() {
        if word.is_quoted || word.text.len() < 2 || !word.text.starts_with('-') {
            arguments.operands.push(word.clone());
            continue;
        }
        let (spelling, attached_value) = word.text.split_once(':').unwrap_or((&word.text, ""));
        let spelling = spelling.to_lowercase();
        let mut names =
            [SWITCH_PARAMETERS, VALUE_PARAMETERS].into_iter().flat_map(str::split_whitespace);
        let name = match spelling.as_str() {
            "-p" => "-path",
            "-d" => "-destination",
            _ => names.find(|name| name.starts_with(&spelling)).unwrap_or(&spelling),
        };
        if !contains_name(VALUE_PARAMETERS, name) {
            if attached_value != "$false" {
                arguments.add_option(name, None);
            }
        } else if attached_value.is_empty() {
            for value in take_list(&mut words) {
                arguments.add_option(name, Some(value.clone()));
            }
        } else {
            arguments.add_option(name, Some(word.with_text(attached_value.to_owned())));
        }
    }
    arguments
}

/// Removes and returns the first of `words`, with the further elements of its array.
fn take_list<'a>(words: &mut &'a [Word]) -> &'a [Word] {
    let further_count = words.iter().skip(1).take_while(|word| word.continues_list).count();
    words.split_off(..=further_count).unwrap_or_default()
}

/// Returns the values of the parameters in `names`, or else removes the next positional argument.
fn take_values(arguments: &mut Arguments, names: &str) -> Vec<Word> {
    if arguments.has_option(names) {
        return arguments.list_values(names).into_iter().cloned().collect();
    }
    let length = take_list(&mut arguments.operands.as_slice()).len();
    arguments.operands.drain(..length).collect()
}

fn join_lines(words: &[Word]) -> Stream {
    let lines: Option<String> =
        words.iter().map(|word| Some(format!("{}\n", word.get_value()?))).collect();
    lines.map_or(Stream::Unknown, Stream::Text)
}

fn format_path(word: &Word, resolver: &PathResolver) -> Stream {
    let path = resolver.make_absolute(word);
    path.map_or(Stream::Unknown, |path| Stream::from_line(&paths::encode_path(&path)))
}

/// Separates switches such as `/s` from operands. Git Bash writes them as `//s`.
fn parse_switches(words: &[Word]) -> Arguments {
    let mut arguments = Arguments::default();
    for word in words {
        let name = word.text.trim_start_matches('/');
        if word.text.starts_with('/') && !name.contains('/') {
            arguments.add_option(&format!("/{}", name.to_lowercase()), None);
        } else {
            arguments.operands.push(word.clone());
        }
    }
    arguments
}

pub fn analyze_cmd_builtin(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let resolver = invocation.resolver;
    let mut arguments = parse_switches(invocation.words);
    let is_recursive = arguments.has_option("/s");
    match invocation.get_name() {
        "dir" | "findstr" | "where" | "ver" | "rem" | "md" => {}
        "type" if invocation.has_word("nul NUL") => return Some(Stream::EMPTY),
        "type" => return Some(print_files(invocation, &arguments.operands, recorder)),
        "rd" | "rmdir" if is_recursive => {
            for directory in &arguments.operands {
                recorder.record_removal(directory, Recursion::Recursive, resolver);
            }
        }
        "rd" => {}
        // `del` selects the same files as `dir`.
        "del" | "erase" => {
            for file in &arguments.operands {
                let mut words = vec![file.clone(), Word::from_literal("-file")];
                if is_recursive {
                    words.push(Word::from_literal("-recurse"));
                }
                let resolver = resolver.clone();
                let listing = Deferred { words, resolver, resolve: resolve_child_items as _ };
                recorder.record_listing_removal(&Stream::Listing(listing), Recursion::NonRecursive);
            }
        }
        name @ ("copy" | "move") => {
            let kind = if name == "move" { TransferKind::Move } else { TransferKind::Copy };
            record_transfer(
                &Transfer::from_operands(kind, &arguments.operands)?,
                resolver,
                recorder,
            );
        }
        "ren" | "rename" => analyze_rename(invocation, &mut arguments, recorder)?,
        _ => return None,
    }
    Some(Stream::Unknown)
}

/// Analyzes `xcopy` and `robocopy`, which copy the entries of a directory.
pub fn analyze_copy_program(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    if !invocation.is_one_of("xcopy robocopy") {
        return None;
    }
    let arguments = parse_switches(invocation.words);
    let [source, target] = arguments.operands.as_slice() else { return None };
    let known = "/e /s /y /i /q /h /r /k /mir /purge /np /nfl /ndl /njh /njs";
    let is_directory = recorder.is_directory(&invocation.resolver.make_absolute(source)?);
    if !arguments.has_only_options(&[known]) || is_directory && !arguments.has_option("/e /s /mir")
    {
        return None;
    }
    let is_mirror = arguments.has_option("/mir /purge");
    let kind = if is_mirror { TransferKind::Mirror } else { TransferKind::Copy };
    let mut transfer = Transfer::new(kind, std::slice::from_ref(source), target);
    if is_directory {
        transfer.target_kind = TargetKind::Exact;
    }
    record_transfer(&transfer, invocation.resolver, recorder);
    Some(Stream::Unknown)
}

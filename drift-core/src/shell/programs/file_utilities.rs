//! Analyzes the POSIX programs that create, copy, replace or delete files.

use super::invocation::Invocation;
use super::transfer::{ExistingTargets, TargetKind, Transfer, TransferKind, record_transfer};
use crate::shell::arguments::Arguments;
use crate::shell::path_set::Recursion;
use crate::shell::recorder::Recorder;
use crate::shell::stream::Stream;
use crate::shell::word::{UNKNOWN_VALUE, Word};

const COPY_FLAGS: &str = "-a --archive -r -R --recursive -f --force -p --preserve --no-preserve \
    -v --verbose -n --no-clobber -i --interactive -u --update -b --backup -T \
    --no-target-directory -L --dereference -P -d -H -x -c --reflink --remove-destination";
const RSYNC_FLAGS: &str = "-a --archive -r --recursive -v --verbose -z --compress -h -q -P \
    --progress -c --checksum -l -L -p -t -g -o -D -H -A -X -i --stats --info --delete \
    --delete-before --delete-during --delete-after";
const CURL_FLAGS: &str = "-s --silent -S --show-error -L --location -f --fail -I --head -i \
    --include -k --insecure -v --verbose -G --get -g -N --compressed --fail-with-body";
const CURL_VALUE_OPTIONS: &str = "-o --output -H --header -X --request -d --data --data-raw \
    --data-binary --data-urlencode --json -F --form -u --user -A --user-agent -m --max-time \
    --connect-timeout --retry --retry-delay -w --write-out -b --cookie -e -x --proxy --url";

pub fn analyze_file_utility(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let resolver = invocation.resolver;
    match invocation.get_name() {
        "tee" | "sponge" => return analyze_tee(invocation, recorder),
        "mkdir" => {
            let arguments = Arguments::parse(invocation.words, "-m --mode");
            for path in arguments.operands.iter().filter_map(|word| resolver.make_absolute(word)) {
                recorder.record_created_directory(path);
            }
            return Some(Stream::EMPTY);
        }
        "rm" | "unlink" | "rimraf" => analyze_removal(invocation, recorder),
        "shred" => {
            for file in &Arguments::parse(invocation.words, "-n -s").operands {
                recorder.record_overwrite(file, &Stream::Unknown, resolver);
            }
        }
        "cp" => analyze_transfer(invocation, TransferKind::Copy, recorder)?,
        "mv" => analyze_transfer(invocation, TransferKind::Move, recorder)?,
        "install" => {
            let arguments = invocation.parse_known("-D -p -v -c -C", "-m -o -g")?;
            let transfer = Transfer::from_operands(TransferKind::Copy, &arguments.operands)?;
            record_transfer(&transfer, resolver, recorder);
        }
        "ln" => analyze_link(invocation, recorder)?,
        "rsync" => analyze_rsync(invocation, recorder)?,
        "truncate" => analyze_truncate(invocation, recorder)?,
        "dd" => analyze_dd(invocation, recorder),
        "curl" => {
            let arguments = invocation.parse_known(CURL_FLAGS, CURL_VALUE_OPTIONS)?;
            for file in arguments.list_values("-o --output") {
                recorder.record_overwrite(file, &Stream::Unknown, resolver);
            }
        }
        "wget" => {
            let arguments = invocation.parse_known("-q --quiet", "-O --output-document -T -t")?;
            let file = arguments.get_value("-O --output-document")?;
            recorder.record_overwrite(file, &Stream::Unknown, resolver);
        }
        "touch" | "chmod" | "chown" | "dos2unix" | "unix2dos" => {
            let is_touch = invocation.get_name() == "touch";
            let value_options = if is_touch { "-d -t -r" } else { "" };
            for file in &Arguments::parse(invocation.words, value_options).operands {
                recorder.record_modification(file, resolver);
            }
        }
        _ => return None,
    }
    Some(Stream::Unknown)
}

fn analyze_tee(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let Invocation { input, resolver, .. } = *invocation;
    let arguments = invocation.parse_known("-a --append -i -p", "")?;
    if let Stream::Text(text) = input {
        recorder.record_heredoc(text);
    }
    for file in &arguments.operands {
        if arguments.has_option("-a --append") {
            recorder.record_append(file, input, resolver);
        } else if invocation.get_name() == "sponge" {
            recorder.record_overwrite(file, input, resolver);
        } else {
            recorder.record_redirection(file, input.clone(), resolver);
        }
    }
    Some(input.clone())
}

fn analyze_removal(invocation: &Invocation, recorder: &mut Recorder) {
    let arguments = Arguments::parse(invocation.words, "");
    let is_recursive =
        arguments.has_option("-r -R --recursive") || invocation.get_name() == "rimraf";
    let recursion = if is_recursive { Recursion::Recursive } else { Recursion::NonRecursive };
    for file in &arguments.operands {
        if file.text == UNKNOWN_VALUE {
            // `xargs` and `find -exec` supply this operand.
            recorder.record_listing_removal(invocation.input, recursion);
        } else if !file.text.is_empty() {
            recorder.record_removal(file, recursion, invocation.resolver);
        }
    }
}

fn analyze_transfer(
    invocation: &Invocation,
    kind: TransferKind,
    recorder: &mut Recorder,
) -> Option<()> {
    let arguments = invocation.parse_known(COPY_FLAGS, "-t --target-directory")?;
    let mut transfer = match arguments.get_value("-t --target-directory") {
        Some(directory) => Transfer {
            target_kind: TargetKind::Directory,
            ..Transfer::new(kind, &arguments.operands, directory)
        },
        None => Transfer::from_operands(kind, &arguments.operands)?,
    };
    if arguments.has_option("-T --no-target-directory") {
        transfer.target_kind = TargetKind::Exact;
    }
    // Without a terminal, `-i` gets no confirmation.
    let skips_existing = arguments.has_option("-n --no-clobber -i --interactive")
        || arguments.get_value("--update").is_some_and(|mode| mode.text.starts_with("none"));
    if skips_existing {
        transfer.existing_targets = ExistingTargets::Kept;
    } else if arguments.has_option("-b --backup") {
        transfer.existing_targets = ExistingTargets::BackedUp;
    }
    record_transfer(&transfer, invocation.resolver, recorder);
    Some(())
}

fn analyze_link(invocation: &Invocation, recorder: &mut Recorder) -> Option<()> {
    let resolver = invocation.resolver;
    let arguments = invocation.parse_known("-s --symbolic -f --force -n -T -r -v", "")?;
    let [source, link] = arguments.operands.as_slice() else { return None };
    let mut link = link.clone();
    if !arguments.has_option("-n -T") && recorder.is_directory(&resolver.make_absolute(&link)?) {
        let name = source.get_value()?.trim_end_matches('/').rsplit('/').next()?;
        link.text = format!("{}/{name}", link.text);
    }
    if arguments.has_option("-f --force") {
        recorder.record_removal(&link, Recursion::NonRecursive, resolver);
    }
    recorder.record_modification(&link, resolver);
    // A later command may write through the link, which cannot be resolved yet.
    recorder.record_unknown_write();
    Some(())
}

/// Analyzes a local transfer without filter rules.
fn analyze_rsync(invocation: &Invocation, recorder: &mut Recorder) -> Option<()> {
    if Arguments::parse(invocation.words, "").has_option("-n --dry-run") {
        recorder.record_unknown_write();
        return Some(());
    }
    let mut arguments = invocation.parse_known(RSYNC_FLAGS, "")?;
    // A colon at offset 1 follows a drive letter.
    if arguments.operands.iter().any(|word| word.text.find(':').is_some_and(|offset| offset > 1)) {
        return None;
    }
    let deletes = arguments.has_option("--delete --delete-before --delete-during --delete-after");
    let is_recursive = arguments.has_option("-a --archive -r --recursive");
    let (target, sources) = arguments.operands.split_last_mut()?;
    for source in sources.iter_mut().filter(|source| source.text.ends_with('/')) {
        source.text.push('.');
    }
    let kind = if deletes { TransferKind::Mirror } else { TransferKind::Copy };
    // With several sources, a file is extraneous only if each of them lacks it.
    if deletes && sources.len() > 1 {
        return None;
    }
    let mut transfer = Transfer::new(kind, sources, target);
    let is_directory = |word: &Word| {
        invocation.resolver.make_absolute(word).is_some_and(|path| recorder.is_directory(&path))
    };
    if is_recursive && sources.iter().any(is_directory) {
        transfer.target_kind = TargetKind::Directory;
    }
    record_transfer(&transfer, invocation.resolver, recorder);
    Some(())
}

fn analyze_truncate(invocation: &Invocation, recorder: &mut Recorder) -> Option<()> {
    let arguments = invocation.parse_known("-c --no-create", "-s --size")?;
    let size = &arguments.get_value("-s --size")?.text;
    for file in &arguments.operands {
        if size.starts_with(['+', '-', '>']) {
            recorder.record_modification(file, invocation.resolver);
        } else {
            let content = if size == "0" { Stream::EMPTY } else { Stream::Unknown };
            recorder.record_overwrite(file, &content, invocation.resolver);
        }
    }
    Some(())
}

fn analyze_dd(invocation: &Invocation, recorder: &mut Recorder) {
    let find_operand = |prefix: &str| {
        let mut words = invocation.words.iter();
        words.find_map(|word| Some(word.with_text(word.text.strip_prefix(prefix)?.to_owned())))
    };
    let Some(output) = find_operand("of=") else { return };
    if find_operand("conv=").is_some_and(|word| word.text.contains("notrunc")) {
        recorder.record_modification(&output, invocation.resolver);
        return;
    }
    let is_partial = ["count=", "skip=", "conv="].iter().any(|name| find_operand(name).is_some());
    let content = if is_partial {
        Stream::Unknown
    } else {
        invocation.read_files(find_operand("if=").as_slice())
    };
    recorder.record_redirection(&output, content, invocation.resolver);
}

//! Recognizes formatters, package managers, and the tools that test, check or build a project.

use super::invocation::{Invocation, Program};
use crate::diff::iter_words;
use crate::shell::arguments::{Arguments, contains_name};
use crate::shell::recorder::Recorder;
use crate::shell::stream::Stream;
use crate::shell::word::Word;

/// These rewrite files unless an option says that they only check.
const FORMATTERS: &str = "autoflake autopep8 black clang-format dprint gofmt gofumpt goimports \
    isort ktlint pre-commit prettier protoc rustfmt shfmt stylua swiftformat taplo yapf";
/// These write only their own output unless an option says that they rewrite files.
const VERIFIERS: &str = "ava bandit bats c++ cc clang clang++ clang-tidy cmake compileall \
    coverage ctest cypress doctest esbuild eslint flake8 g++ gcc golangci-lint hadolint javac \
    jest karma markdownlint mocha msbuild mypy ninja nose2 nosetests nox oxlint phpstan phpunit \
    playwright py.test py_compile pycodestyle pyflakes pylint pyright pytest rollup rspec rubocop \
    rustc shellcheck sphinx-build staticcheck stylelint tox tsc tsgo ty unittest vitest vue-tsc \
    webpack xcodebuild yamllint";
/// The first operand of these programs names a task.
const TASK_RUNNERS: &str = "bazel biome bun cargo composer dart deno django django-admin docker \
    dotnet flutter go gradle gradlew hatch just make manage.py meson mix mvn mvnw next ng npm nx \
    pdm pip pip3 pnpm poetry rails rake ruff swift task turbo uv vite yarn zig";
const TASK_VALUE_OPTIONS: &str = "-C -f -F -j? --filter --prefix --cwd --dir --workspace \
    --manifest-path --config --file --directory";
const VERIFYING_TASKS: &str = "all analyze assemble audit b bench build c check clippy compile \
    coverage doc e2e freeze info lint list ls metadata nextest outdated package ps show spec t \
    test tests tree tsc type typecheck types unit verify vet view why";
/// In the name of any script or subcommand, these words suggest that it verifies.
const VERIFYING_WORDS: &str = "assemble build check ci cibuild compile e2e runtest runtests spec test tests \
    typecheck verify";
const REWRITING_TASKS: &str = "codegen fix fmt format gen generate prettier update write";
const REWRITING_OPTIONS: &str = "--fix --fix-only --write --in-place --apply --autocorrect \
    --auto-correct --autocorrect-all --bless --accept --update --updateSnapshot \
    --update-snapshots --snapshot-update --inline-snapshot --add-noqa";
const CHECK_OPTIONS: &str = "--check --check-only --diff --dry-run --list-different";
const INSTALL_SUBCOMMANDS: &str =
    "add ci get i install lock remove rm sync tidy uninstall up update upgrade";

/// Records the effects of `invocation`; `None` if it is no known developer tool.
pub fn analyze_tool(invocation: &Invocation, recorder: &mut Recorder) -> Option<()> {
    if is_python(invocation.get_name()) {
        let (options, words) = Arguments::parse_leading(invocation.words, "-W -X -m -c");
        if let Some(index) = invocation.words.iter().position(|word| word.text == "-m")
            && options.has_option("-m")
        {
            return analyze_named_tool(&invocation.words[index + 1..], invocation, recorder);
        }
        return analyze_named_tool(words, invocation, recorder);
    }
    if invocation.is_one_of("sh bash") {
        return analyze_named_tool(invocation.words, invocation, recorder);
    }
    analyze_direct_tool(invocation, recorder)
}

pub fn is_python(name: &str) -> bool {
    let base_name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    matches!(base_name, "python" | "py" | "pypy")
}

/// Analyzes the module, script or task in the first of `words`, which `parent` runs.
fn analyze_named_tool(words: &[Word], parent: &Invocation, recorder: &mut Recorder) -> Option<()> {
    let (name, words) = words.split_first()?;
    let program = &Program::from_word(name);
    analyze_direct_tool(&Invocation { program, words, ..*parent }, recorder)
}

fn analyze_direct_tool(invocation: &Invocation, recorder: &mut Recorder) -> Option<()> {
    let name = invocation.get_name();
    if name == "patch" && matches!(invocation.input, Stream::Text(_)) {
        recorder.record_unknown_write();
        recorder.record_inline_script();
    } else if name == "patch" {
        recorder.record_patch_file();
        analyze_formatter(invocation, recorder);
    } else if invocation.is_one_of(FORMATTERS) {
        analyze_formatter(invocation, recorder);
    } else if invocation.is_one_of(VERIFIERS)
        || name == "node" && invocation.has_word("--test --check")
    {
        analyze_verifier(invocation, recorder);
    } else if invocation.is_one_of(TASK_RUNNERS) {
        analyze_task(invocation, recorder)?;
    } else {
        if has_rewriting_option(invocation) || invocation.has_word("codegen fmt format generate") {
            record_rewriter(invocation, recorder);
        }
        return None;
    }
    Some(())
}

/// Returns whether the names in an otherwise unknown `invocation` suggest a test run, lint or build,
/// as in `scripts/test`, `node a.test.js` and `docker compose exec web npm test`.
pub fn suggests_verification(invocation: &Invocation) -> bool {
    let mut names = vec![invocation.get_name()];
    let mut may_be_option_value = false;
    for word in invocation.words {
        let text = word.text.as_str();
        // After the script, a path is an input and not a task.
        let is_input = names.len() > 1 && text.contains(['/', '\\', '.']);
        if !text.starts_with('-') && !text.contains(' ') && !may_be_option_value && !is_input {
            names.extend(text.rsplit(['/', '\\']).next());
        }
        may_be_option_value = text.starts_with("--") && text != "--" && !text.contains('=');
    }
    let words: Vec<String> =
        names.into_iter().flat_map(iter_words).map(str::to_lowercase).collect();
    let is_verifying = |word: &String| {
        contains_name(VERIFYING_WORDS, word)
            || contains_name(VERIFIERS, word)
            || word.ends_with("lint")
    };
    words.iter().any(is_verifying) && !words.iter().any(|word| contains_name(REWRITING_TASKS, word))
}

fn has_rewriting_option(invocation: &Invocation) -> bool {
    Arguments::parse(invocation.words, "").has_option(REWRITING_OPTIONS)
        // A task runner passes the words after `--` to its task.
        || invocation.has_word(REWRITING_OPTIONS)
}

fn analyze_formatter(invocation: &Invocation, recorder: &mut Recorder) {
    let arguments = Arguments::parse(invocation.words, "");
    let prints_by_default =
        invocation.is_one_of("autopep8 clang-format gofmt gofumpt goimports prettier shfmt yapf");
    let only_checks = if prints_by_default {
        !arguments.has_option("-w --write -i --in-place")
    } else {
        // `cargo fmt` passes the words after `--` to rustfmt.
        arguments.has_option(CHECK_OPTIONS) || invocation.has_word(CHECK_OPTIONS)
    };
    if !only_checks {
        record_rewriter(invocation, recorder);
    } else if !arguments.has_only_options(&[CHECK_OPTIONS, "--all -q --quiet -l -c -d"]) {
        recorder.record_verification();
    }
}

fn analyze_verifier(invocation: &Invocation, recorder: &mut Recorder) {
    let has_rewriting_flag = match invocation.get_name() {
        "jest" | "vitest" | "playwright" | "npm" | "pnpm" | "yarn" | "bun" => {
            invocation.has_word("-u")
        }
        "rubocop" => invocation.has_word("-a -A -x"),
        _ => false,
    };
    if has_rewriting_flag || has_rewriting_option(invocation) {
        return record_rewriter(invocation, recorder);
    }
    recorder.record_verification();
    for output in Arguments::parse(invocation.words, "").list_values("--output --outfile") {
        recorder.record_modification(output, invocation.resolver);
    }
    for [option, output] in invocation.words.array_windows() {
        if option.text == "-o" && !output.text.contains('=') {
            recorder.record_modification(output, invocation.resolver);
        }
    }
}

fn analyze_task(invocation: &Invocation, recorder: &mut Recorder) -> Option<()> {
    let arguments = Arguments::parse(invocation.words, TASK_VALUE_OPTIONS);
    let name = invocation.get_name();
    let runs_scripts = invocation.is_one_of("npm pnpm yarn bun deno turbo hatch pdm composer");
    let is_prefix = |word: &&Word| {
        let text = word.text.as_str();
        runs_scripts && contains_name("run run-script task", text)
            || text.starts_with('+')
            || text.contains('=')
            || text.parse::<u32>().is_ok()
            || text == "clean" && arguments.operands.len() > 1
            || name == "uv" && text == "pip"
    };
    let operands = &arguments.operands[arguments.operands.iter().take_while(is_prefix).count()..];
    let task = operands.first().map_or("", |word| word.text.as_str());
    let task = task.to_lowercase();
    let mut segments = task.split([':', '-', '_']).filter(|segment| !segment.is_empty());
    if let Some(file_names) = find_package_files(name, &task) {
        recorder.record_unknown_write();
        for file_name in file_names {
            recorder.record_modification(&Word::from_literal(file_name), invocation.resolver);
        }
    } else if runs_scripts && (contains_name(FORMATTERS, &task) || contains_name(VERIFIERS, &task))
    {
        let index = invocation.words.iter().position(|word| word.text.to_lowercase() == task)?;
        analyze_named_tool(&invocation.words[index..], invocation, recorder)?;
    } else if segments.clone().any(|segment| contains_name(REWRITING_TASKS, segment)) {
        if segments.any(|segment| segment == "check") {
            recorder.record_verification();
        } else if invocation.is_one_of("cargo deno ruff") || !invocation.has_word(CHECK_OPTIONS) {
            analyze_formatter(invocation, recorder);
        } else {
            // The task's own command may have a rewriting option.
            recorder.record_verification();
        }
    } else if segments.any(|segment| contains_name(VERIFYING_TASKS, segment))
        || task.is_empty() && name == "make"
    {
        analyze_verifier(invocation, recorder);
    } else if has_rewriting_option(invocation) {
        record_rewriter(invocation, recorder);
    } else {
        return None;
    }
    Some(())
}

fn record_rewriter(invocation: &Invocation, recorder: &mut Recorder) {
    let operands = Arguments::parse(invocation.words, "-c --config -i? --input").operands;
    recorder.record_rewriter(&operands, invocation.resolver);
}

/// Returns the manifest and lockfiles that `subcommand` of the package manager `program` updates.
fn find_package_files(program: &str, subcommand: &str) -> Option<&'static [&'static str]> {
    let is_install = contains_name(INSTALL_SUBCOMMANDS, subcommand);
    match program {
        "npm" if is_install => Some(&["package.json", "package-lock.json"]),
        "pnpm" if is_install => Some(&["package.json", "pnpm-lock.yaml"]),
        "yarn" if is_install || subcommand.is_empty() => Some(&["package.json", "yarn.lock"]),
        "bun" if is_install => Some(&["package.json", "bun.lock", "bun.lockb"]),
        "cargo" if is_install => Some(&["Cargo.toml", "Cargo.lock"]),
        "go" if is_install || subcommand == "mod" => Some(&["go.mod", "go.sum"]),
        "uv" if is_install => Some(&["pyproject.toml", "uv.lock"]),
        "poetry" if is_install => Some(&["pyproject.toml", "poetry.lock"]),
        "pip" | "pip3" if is_install => Some(&[]),
        _ => None,
    }
}

//! Tests of the predictions, on a small tree of real files.

use super::discards::{FileOperation, GitOperation, NewContent, RepositoryScope};
use super::path_set::PathSet;
use super::{CommandAnalysis, CommandKind};
use crate::filesystem::resolve_path;
use agent_events::{Dialect, Shell};
use proptest::prelude::*;
use std::fs;
use tempfile::TempDir;

const FILES: [&str; 5] = [".env", "a.js", "b.txt", "src/c.js", "src/lib/d.txt"];

struct Workspace {
    _directory: TempDir,
    root: String,
}

impl Workspace {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir_all(directory.path().join("src/lib")).unwrap();
        fs::create_dir_all(directory.path().join(".git/refs/heads")).unwrap();
        for file in FILES {
            fs::write(directory.path().join(file), "old\n").unwrap();
        }
        Self { root: resolve_path(directory.path()), _directory: directory }
    }

    fn analyze_command(&self, command: &str, dialect: Dialect) -> CommandAnalysis {
        CommandAnalysis::from_shell(&Shell { command: command.into(), dialect }, self.root.as_ref())
    }

    /// Lists the members of `FILES` that `paths` contains.
    fn format_set(&self, paths: &PathSet) -> String {
        let mut members = FILES.to_vec();
        members.retain(|file| paths.contains_path(&format!("{}/{file}", self.root)));
        if members == FILES { "all".to_owned() } else { format!("[{}]", members.join(" ")) }
    }

    fn format_git_operation(&self, operation: &GitOperation) -> String {
        match operation {
            GitOperation::Restore { paths, source } => {
                format!("restore {} {source:?}", self.format_set(paths))
            }
            GitOperation::Clean(clean) => format!(
                "clean {} {} {:?} {:?}",
                self.format_set(&clean.paths),
                clean.removes_directories,
                clean.ignored_files,
                clean.ignore_patterns
            ),
            GitOperation::RemoveTracked { paths } => format!("rm {}", self.format_set(paths)),
            GitOperation::Unstage { paths } => format!("unstage {}", self.format_set(paths)),
            GitOperation::Commit { paths } => format!("commit {}", self.format_set(paths)),
            GitOperation::ExportDiff { paths } => format!("diff {}", self.format_set(paths)),
            GitOperation::Add { paths, selection } => {
                format!("add {} {selection:?}", self.format_set(paths))
            }
            GitOperation::StashPush { paths, selection } => {
                format!("stash {} {selection:?}", self.format_set(paths))
            }
            GitOperation::RemoveWorktree { path } => format!("worktree {path}"),
            other => format!("{other:?}"),
        }
    }

    fn format_operation(&self, operation: &FileOperation) -> String {
        let text = match operation {
            FileOperation::Remove(paths) => format!("remove {}", self.format_set(paths)),
            FileOperation::Overwrite { path, content } => match content {
                NewContent::Text(text) => format!("write {path} {text:?}"),
                NewContent::DerivedFrom(paths) => format!("write {path} from {}", paths.join(" ")),
                NewContent::Unknown => format!("write {path}"),
            },
            FileOperation::Copy { source, target } => format!("copy {source} {target}"),
            FileOperation::Git { scope: RepositoryScope::Repository, operation, .. } => {
                self.format_git_operation(operation)
            }
            FileOperation::Git { scope, operation, .. } => {
                format!("{scope:?} {}", self.format_git_operation(operation))
            }
            FileOperation::Unresolved => "unresolved".to_owned(),
        };
        text.replace(&format!("{}/", self.root), "").replace('"', "'")
    }
}

/// Checks each line of `table`, which has the form `COMMAND ==> OPERATIONS`, with `⏎` for a newline.
fn assert_operations(dialect: Dialect, table: &str) {
    let workspace = Workspace::new();
    let mut failures = Vec::new();
    for line in table.trim().lines() {
        let (command, expected) = line.split_once("==>").unwrap();
        let analysis = workspace.analyze_command(&command.trim().replace('⏎', "\n"), dialect);
        let operations = analysis.operations.iter().map(|item| workspace.format_operation(item));
        let actual = operations.collect::<Vec<_>>().join("; ");
        if actual != expected.trim() {
            failures.push(format!("{}\n    got: {actual}", line.trim()));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// Checks that `predicate` holds for each line of `commands`.
fn assert_each_command(commands: &str, predicate: impl Fn(&CommandAnalysis, &str) -> bool) {
    let workspace = Workspace::new();
    let mut failures: Vec<&str> = commands.trim().lines().map(str::trim).collect();
    failures.retain(|command| {
        let analysis = workspace.analyze_command(&command.replace('⏎', "\n"), Dialect::Posix);
        !predicate(&analysis, &workspace.root)
    });
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn predicts_removals() {
    assert_operations(
        Dialect::Posix,
        r"
        rm a.js src ==> remove [a.js]; remove []
        /bin/rm -rf -- src/ ==> remove [src/c.js src/lib/d.txt]
        rm -r * ==> remove [a.js b.txt src/c.js src/lib/d.txt]
        rm */*.js ==> remove [src/c.js]
        rm {a.js,b.txt} ==> remove [a.js]; remove [b.txt]
        npx -y rimraf src/lib ==> remove [src/lib/d.txt]
        ln -sf b.txt a.js ==> remove [a.js]
        find . -name '*.js' -delete ==> remove [a.js src/c.js]
        find . -maxdepth 1 -type f ! -name '.*' -delete ==> remove [a.js b.txt]
        find . \( -name '*.js' -o -iname 'D.*' \) -not -path './src/c*' -delete ==> remove [a.js src/lib/d.txt]
        find . -type d -name lib -exec rm -rf {} + ==> remove [src/lib/d.txt]
        find src -name '*.txt' -print0 | xargs -0 rm -f ==> remove [src/lib/d.txt]
        find . -mtime +3 -delete ==> unresolved
        git ls-files | xargs rm ==> unresolved
        rm -rf $unknown/src ==> unresolved
        ",
    );
}

#[test]
fn predicts_overwrites_with_their_content() {
    assert_operations(
        Dialect::Posix,
        r#"
        echo one two > a.js ==> write a.js 'one two\n'
        printf '%s\n' x y >| a.js; echo z >> a.js ==> write a.js 'x\ny\nz\n'
        : > a.js; > b.txt ==> write a.js ''; write b.txt ''
        cat > a.js <<'E'⏎$x `rm b.txt`⏎E ==> write a.js '$x `rm b.txt`\n'
        x=1; cat <<-E | sudo tee a.js >/dev/null⏎	$x \$y⏎	E ==> write a.js '1 $y\n'
        cat > a.js <<E⏎$(date)⏎E ==> write a.js
        { echo x; cat a.js; } > t && mv t a.js ==> write t from a.js; copy t a.js; remove []
        sort a.js > a.js ==> write a.js
        sort -o a.js a.js ==> write a.js from a.js
        text=$(sed s/a/b/ a.js); echo "$text" > a.js ==> write a.js from a.js
        git show HEAD:a.js > a.js ==> write a.js
        ls 2> b.txt ==> write b.txt
        truncate -s 0 a.js; cp /dev/null b.txt ==> write a.js ''; write b.txt ''
        dd if=b.txt of=a.js ==> copy b.txt a.js
        curl -sSLo a.js file:///x ==> write a.js
        echo x >> a.js; sed -i s/a/b/ a.js; echo x | tee -a a.js ==>
        "#,
    );
}

#[test]
fn predicts_copies_and_moves() {
    assert_operations(
        Dialect::Posix,
        r"
        cp a.js{,.bak} && git checkout a.js ==> copy a.js a.js.bak; restore [a.js] Index
        cat a.js > b.txt ==> copy a.js b.txt
        cp -t src a.js ==> copy a.js src/a.js
        cp -r src/lib/. src ==> copy src/lib src
        mkdir -p x/y && mv *.js x/y ==> copy a.js x/y/a.js; remove [a.js]
        rm -r src/lib; cp -r x src/lib ==> remove [src/lib/d.txt]; copy x src/lib
        cp -n b.txt a.js ==>
        cp -b b.txt a.js ==> copy a.js a.js~; copy b.txt a.js
        cp $x a.js ==> unresolved; write a.js
        cp a.js a.$(date +%s) ==> unresolved; copy a.js a.${_}
        rsync -a --delete src/lib/ src ==> copy src/lib src; remove [src/c.js src/lib/d.txt]
        rsync -a --exclude x src/lib/ src ==> unresolved
        rsync -an src/lib/ src ==>
        ",
    );
}

#[test]
fn follows_directories_variables_and_conditions() {
    assert_operations(
        Dialect::Posix,
        r#"
        cd src && cd "$(git rev-parse --show-toplevel)" && rm a.js ==> remove [a.js]
        root=$(pwd); cd src/lib; rm "$root/a.js" ${PWD}/d.txt ==> remove [a.js]; remove [src/lib/d.txt]
        (cd src; rm c.js); (rm a.js) ==> remove [src/c.js]; remove [a.js]
        pushd src; popd; cd src; cd -; rm a.js ==> remove [a.js]
        export files='a.js b.txt'; rm $files "$files" ==> remove [a.js]; remove [b.txt]; remove []
        for f in *.js src/c.js; do rm "$f"; done ==> remove [a.js]; remove [src/c.js]
        f=a.js; read f; rm $f ==> unresolved
        f=a.js; grep -q x y && f=b.txt; rm $f ==> unresolved
        cd missing; rm a.js ==> remove [a.js]
        cd missing && rm a.js ==>
        cd missing || exit 1; rm a.js ==>
        cd missing || cd src; rm c.js ==> remove [src/c.js]
        grep -q x y && cd src; rm c.js ==> remove [src/c.js]; unresolved
        cd $unknown && rm a.js ==> unresolved
        [ -f .env ] || cp b.txt .env ==>
        if [[ ! -e new ]]; then cp b.txt new; else rm a.js; fi ==> copy b.txt new
        case $1 in x|y) rm a.js;; *) ;; esac ==> remove [a.js]
        timeout -s KILL 5 env -C src A=1 bash -euo pipefail -c 'rm c.js' ==> remove [src/c.js]
        sh <<E⏎eval "rm a.js"⏎E ==> remove [a.js]
        python3 -c "open('a.js', 'w')" ==> unresolved
        echo 'rm a.js' # rm b.txt ==>
        "#,
    );
}

#[test]
fn expands_home_directory() {
    let home = resolve_path(&std::env::home_dir().unwrap().join("missing.txt"));
    assert_each_command(
        ": > ~/missing.txt \n : > \"$HOME/missing.txt\" \n d=~; : > $d/missing.txt",
        |analysis, _| analysis.overwritten_paths == [home.clone()],
    );
}

#[test]
fn predicts_git_operations() {
    assert_operations(
        Dialect::Posix,
        r"
        git checkout -- a.js src/lib ==> restore [a.js src/lib/d.txt] Index
        git -C src checkout . ==> restore [src/c.js src/lib/d.txt] Index
        git checkout main a.js ==> restore [a.js] RevisionAndIndex('main')
        git checkout -f ==> restore all RevisionAndIndex('HEAD')
        git checkout main; git checkout -b src; git switch main; git reset --soft HEAD~1 ==>
        git reset; git reset HEAD a.js ==> unstage all; unstage [a.js]
        git switch --discard-changes main ==> restore all RevisionAndIndex('main')
        git restore '*.js' ':!src' ==> restore [a.js] Index
        git restore *.js ==> restore [a.js] Index
        cd src && git restore -s HEAD~1 :/ ==> restore all Revision('HEAD~1')
        git restore -SW a.js ==> restore [a.js] RevisionAndIndex('HEAD')
        git restore --staged .; git clean -fdn; git rm --cached -f a.js; git rm a.js ==> unstage all; unstage [a.js]
        cd src; git --no-pager reset -q --hard origin/main ==> restore all RevisionAndIndex('origin/main')
        git reset --hard --recurse-submodules ==> RepositoryAndSubmodules restore all RevisionAndIndex('HEAD')
        cd src && git clean -f ==> clean [src/c.js src/lib/d.txt] false Kept []
        git clean -fdx -e .env ==> clean all true Included ['.env']
        git clean -fX src/lib ==> clean [src/lib/d.txt] true Only []
        git rm -rf src/lib ==> rm [src/lib/d.txt]
        git stash -u && git stash drop stash@{0} ==> stash all Untracked; StashDrop(0)
        git stash push -m drop -- a.js; git stash pop; git stash clear ==> stash [a.js] Tracked; StashPop(0); StashClear
        git add -A && git commit -am 'git reset --hard' ==> add all Untracked; commit all
        git diff a.js > x.patch; git diff --stat > y ==> diff [a.js]; write x.patch; write y
        git worktree remove --force src ==> worktree src
        git submodule update --force src/lib ==> Submodules restore [src/lib/d.txt] RevisionAndIndex('HEAD')
        git submodule foreach 'git reset --hard' ==> Submodules restore all RevisionAndIndex('HEAD'); unresolved
        git checkout -- $(git diff --name-only) ==> unresolved
        git co . ==> unresolved
        ",
    );
}

#[test]
fn predicts_powershell_and_cmd_operations() {
    assert_operations(
        Dialect::PowerShell,
        r#"
        Remove-Item -Recurse -Force .\src -ErrorAction SilentlyContinue ==> remove [src/c.js src/lib/d.txt]
        ri -Path a.js, b.txt -Confirm:$false ==> remove [a.js]; remove [b.txt]
        del a.js -WhatIf ==>
        Get-ChildItem -Recurse -Filter *.JS | Remove-Item ==> remove [a.js src/c.js]
        $Files = 'a.js', 'b.txt'; foreach ($f in $files) { rm $f } ==> remove [a.js]; remove [b.txt]
        Set-Location (Join-Path $PWD src); rm -r lib ==> remove [src/lib/d.txt]
        Set-Content a.js 'it''s' ==> write a.js 'it's\n'
        @'⏎x⏎y⏎'@ | Out-File -Encoding utf8 -FilePath a.js ==> write a.js 'x\ny\n'
        "a`nb" > a.js ==> write a.js 'a\nb\n'
        (Get-Content a.js) -replace 'a','b' | Set-Content a.js ==> write a.js from a.js
        $t = gc a.js -Raw; $t = $t.Replace('a', 'b'); Set-Content a.js $t ==> write a.js from a.js
        Clear-Content a.js; New-Item b.txt -Force; New-Item .env ==> write a.js ''; write b.txt ''
        Copy-Item -Destination src -Path a.js ==> copy a.js src/a.js
        Move-Item a.js b.txt; mv a.js b.txt -Force ==> copy a.js b.txt; remove [a.js]
        Rename-Item src\c.js e.js ==> copy src/c.js src/e.js; remove [src/c.js]
        if (-not (Test-Path .env)) { Copy-Item b.txt .env } ==>
        & git checkout -- src\c.js ==> restore [src/c.js] Index
        [IO.File]::WriteAllText('a.js', 'x') ==> unresolved
        (Get-Item a.js).Delete() ==> unresolved
        cmd /c "del /s /q *.txt & rd /s /q src\lib" ==> remove [b.txt src/lib/d.txt]; remove [src/lib/d.txt]
        cmd.exe /C copy /y b.txt a.js ==> copy b.txt a.js
        robocopy src\lib src /MIR ==> copy src/lib src; remove [src/c.js src/lib/d.txt]
        powershell -NoProfile -Command "Remove-Item a.js" ==> remove [a.js]
        "#,
    );
}

#[test]
fn treats_fully_analyzed_queries_as_read_only() {
    assert_each_command(
        r#"
        rtk git status && rtk read a.js -l aggressive
        uv run --frozen --with rich cat a.js
        git -c color.ui=never log --oneline -5 --format=%h -- a.js | head -n 3
        sed -n '/a/,/w/{s/e/w/g;p}' a.js; sed -n "${first},\$p" a.js
        awk '$1 > 2 { printf "%s > %s\n", $1, $2 }' b.txt | sort -rnk2
        find . -name '*.js' -exec grep -l x {} \; | xargs wc -l
        rg -n -g '*.js' -A2 x src; tree -L 2
        source .venv/bin/activate && cd src && ls
        while read -r line; do echo "$line" $((n + 1)); done < b.txt
        diff <(sort a.js) <(sort b.txt) >&2
        gh pr view 1 --json title
        cargo fmt -- --check
        "#,
        |analysis, _| !analysis.effects.may_write() && analysis.operations.is_empty(),
    );
}

#[test]
fn never_excludes_a_file_that_the_command_writes() {
    assert_each_command(
        r#"
        timeout -s KILL 30 sed -i s/a/b/ a.js
        sed -i --expression='s/a/b/' a.js
        sed -ri -e's/a/b/' a.js
        sed -n '/a/w a.js' b.txt
        sed 's/a/b/w a.js' b.txt
        sed -f script.sed b.txt
        perl -pi -e 'open F, ">a.js"' b.txt
        awk '{ print "x;" > "a.js" }' b.txt
        awk -f script.awk b.txt
        sort b.txt -oa.js
        sort --output=a.js b.txt
        sort --compress-program=x b.txt
        if [ -d missing ]; then cd missing; fi; echo y >> a.js
        [ -d missing ] && cd missing; echo y >> a.js
        grep -q x b.txt && cd src; echo y >> a.js
        cd missing; echo y >> a.js
        git diff other --output=a.js
        git log --outp a.js
        git config -f a.js key value
        git -c core.fsmonitor=./hook status
        cp --parents src/c.js x
        find src -fprintf a.js '%p\n'
        tree -o a.js
        rg --pre ./convert x
        curl -D a.js file:///x
        time -o a.js ls
        scripts/test
        echo ${x:-$(touch a.js)}
        ln -s a.js link && echo x >> link
        IFS=,; files=a.js,b.txt; touch $files
        touch a.new; for f in *.new *.txt; do touch $(basename $f .new).js; done
        ./scripts/export --all
        python -m test
        echo $((1 + $(./gen))) $((2))
        (( `./gen` > 1 ))
        GIT_EXTERNAL_DIFF=./gen git diff
        env GIT_TRACE=/log git status
        export PATH=bin:$PATH; ls
        i=b; while true; do touch $i.js; i=a; done
        "#,
        |analysis, root| {
            let effects = &analysis.effects;
            effects.may_write_unnamed_files || effects.writes_path(&format!("{root}/a.js"))
        },
    );
}

#[test]
fn recognizes_verifying_commands() {
    assert_each_command(
        r"
        pytest -k format tests
        uv run --with rich python -m pytest
        .venv/bin/mypy src 2>&1 | tail
        npm run test:unit -- --silent
        pnpm --filter web typecheck
        npm run format:check
        npx tsc --noEmit
        ruff check .
        cargo +nightly clippy
        ./gradlew clean build
        make -j 4
        npm ls
        rtk test cargo test
        git add -A && git commit -m fix
        ",
        |analysis, _| {
            analysis.effects.kind == CommandKind::Verification
                && !analysis.effects.is_rewriter
                && !analysis.operations.iter().any(FileOperation::may_discard)
        },
    );
}

#[test]
fn recognizes_unknown_verifiers_by_name() {
    assert_each_command(
        r"
        scripts/test
        bash bin/run_tests.sh -v
        ./build.sh
        python tests/runtests.py
        node test/a.test.js
        php artisan test
        cargo xtask test
        gradle :app:testDebugUnitTest
        yarn workspace web lint
        docker compose run --rm app pytest
        swiftlint
        ",
        |analysis, _| analysis.effects.kind == CommandKind::Verification,
    );
    assert_each_command(
        r"
        python tests/gen.py
        scripts/update-tests
        ./convert a.js test_a.js --target build
        python -c 'run(test)'
        ",
        |analysis, _| analysis.effects.kind == CommandKind::General,
    );
}

#[test]
fn recognizes_rewriting_options() {
    assert_each_command(
        "ruff check --fix . \n npx jest -u \n npm test -- -u \n npm run lint -- --fix \n \
         cargo fmt \n gofmt -w . \n make generate \n yarn prettier --write .",
        |analysis, _| analysis.effects.is_rewriter,
    );
}

#[test]
fn recognizes_processes_that_outlive_the_command() {
    assert_each_command(
        "setsid -f sh gen.sh \n (sleep 1; ./gen) & \n python3 -c 'subprocess.Popen([\"./gen\"])'",
        |analysis, _| analysis.effects.starts_background_job,
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn analyzes_any_token_sequence_without_panic(
        tokens in prop::collection::vec(prop::sample::select(TOKENS.split(' ').collect::<Vec<_>>()), 0..12),
        separator in prop::sample::select(vec!["", " "]),
    ) {
        for dialect in [Dialect::Posix, Dialect::PowerShell] {
            let shell = Shell { command: tokens.join(separator), dialect };
            let effects = CommandAnalysis::from_shell(&shell, "/missing".as_ref()).effects;
            prop_assert!(effects.may_write() || effects.label.is_empty());
        }
    }
}

const TOKENS: &str = "rm git checkout find xargs cmd /c sed -i -exec -- - -é é if then fi for in do \
    done case esac foreach [[ ]] ( ) (( { } {a,b} $ $x ${ $( = ` ' \" @' @\" \\ ; & && | < > << \n , \
    : :( * uv run rtk Set-Content";

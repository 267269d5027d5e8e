//! Recognizes the files that declare a project's dependencies, build or continuous integration.

use crate::filesystem::paths;
use std::sync::LazyLock;

/// All entries are lowercase.
const NAMES: &str = "\
    package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock \
    bun.lock bun.lockb deno.json deno.jsonc jsconfig.json turbo.json nx.json lerna.json angular.json \
    .nvmrc .node-version .npmrc .yarnrc.yml .babelrc .tool-versions mise.toml \
    cargo.toml cargo.lock build.rs rust-toolchain rust-toolchain.toml go.mod go.sum go.work \
    pyproject.toml setup.py setup.cfg pipfile pipfile.lock poetry.lock uv.lock tox.ini noxfile.py \
    environment.yml environment.yaml pixi.toml .python-version \
    gemfile gemfile.lock rakefile composer.json composer.lock mix.exs rebar.config pubspec.yaml \
    pom.xml build.xml gradle.properties gradle-wrapper.properties libs.versions.toml build.sbt \
    project.clj deps.edn package.swift podfile project.pbxproj stack.yaml dune-project \
    global.json nuget.config packages.config \
    makefile gnumakefile makefile.am cmakelists.txt cmakepresets.json meson.build configure.ac \
    justfile taskfile.yml taskfile.yaml build workspace xmake.lua build.zig build.zig.zon \
    vcpkg.json conanfile.txt conanfile.py flake.nix shell.nix default.nix \
    dockerfile containerfile compose.yml compose.yaml devcontainer.json \
    jenkinsfile .travis.yml .drone.yml appveyor.yml .appveyor.yml bitbucket-pipelines.yml \
    cloudbuild.yaml buildspec.yml .woodpecker.yml .pre-commit-config.yaml";

/// Pairs of a prefix and a suffix of a name.
const NAME_AFFIXES: [(&str, &str); 20] = [
    ("requirements", ".txt"),
    ("requirements", ".in"),
    ("tsconfig", ".json"),
    ("docker-compose", "ml"),
    ("azure-pipelines", "ml"),
    ("dockerfile.", ""),
    ("", ".dockerfile"),
    ("", ".gitlab-ci.yml"),
    ("", ".gradle"),
    ("", ".gradle.kts"),
    ("", ".bazel"),
    ("", ".csproj"),
    ("", ".fsproj"),
    ("", ".vbproj"),
    ("", ".vcxproj"),
    ("", ".sln"),
    ("", ".slnx"),
    ("directory.", ".props"),
    ("", ".gemspec"),
    ("", ".cabal"),
];

/// The JavaScript build tools that read `TOOL.config.EXTENSION`.
const BUILD_TOOLS: [&str; 12] = [
    "astro", "babel", "esbuild", "metro", "next", "nuxt", "rollup", "rspack", "svelte", "tsup",
    "vite", "webpack",
];

/// Every file directly in one of these directories counts.
const DIRECTORIES: [&str; 6] = [
    "/.github/workflows",
    "/.gitea/workflows",
    "/.forgejo/workflows",
    "/.circleci",
    "/.buildkite",
    "/.cargo",
];

/// Returns whether the absolute `path` is a manifest, a lockfile, or build or CI configuration.
pub fn is_manifest_path(path: &str) -> bool {
    static NAME_SET: LazyLock<foldhash::HashSet<&str>> =
        LazyLock::new(|| NAMES.split(' ').collect());
    let name = paths::get_file_name(path).to_ascii_lowercase();
    NAME_SET.contains(name.as_str())
        || NAME_AFFIXES
            .iter()
            .any(|(prefix, suffix)| name.starts_with(prefix) && name.ends_with(suffix))
        || name.split_once(".config.").is_some_and(|(tool, _)| BUILD_TOOLS.contains(&tool))
        || DIRECTORIES.iter().any(|directory| paths::get_parent(path).ends_with(directory))
}

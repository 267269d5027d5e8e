//! A program with its expanded arguments.

use crate::shell::arguments::{Arguments, contains_name};
use crate::shell::path_resolver::PathResolver;
use crate::shell::stream::Stream;
use crate::shell::word::Word;

const SYSTEM_DIRECTORIES: [&str; 7] = [
    "/bin/",
    "/usr/bin/",
    "/usr/local/bin/",
    "/opt/homebrew/bin/",
    "/mingw64/bin/",
    "c:/windows/",
    "c:/program files/",
];

pub struct Program {
    /// The lowercase file name, without a Windows executable extension.
    pub name: String,
    /// Whether it comes from `PATH` or a system directory. A project's `scripts/test` is not `test`.
    pub is_system_program: bool,
}

pub struct Invocation<'a> {
    pub program: &'a Program,
    /// The words after the program.
    pub words: &'a [Word],
    pub input: &'a Stream,
    pub resolver: &'a PathResolver,
}

impl Program {
    pub fn from_word(word: &Word) -> Self {
        let path = word.text.to_lowercase().replace('\\', "/");
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_system_program = !word.is_dynamic
            && (name == path || SYSTEM_DIRECTORIES.iter().any(|prefix| path.starts_with(prefix)));
        let name = name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned();
        Self { name, is_system_program }
    }
}

impl Invocation<'_> {
    pub fn get_name(&self) -> &str {
        &self.program.name
    }

    pub fn is_one_of(&self, names: &str) -> bool {
        contains_name(names, self.get_name())
    }

    pub fn has_word(&self, texts: &str) -> bool {
        self.words.iter().any(|word| contains_name(texts, &word.text))
    }

    /// Parses the arguments; `None` if an option is neither in `flags` nor in `value_options`.
    pub fn parse_known(&self, flags: &str, value_options: &str) -> Option<Arguments> {
        let arguments = Arguments::parse(self.words, value_options);
        arguments.has_only_options(&[flags, value_options]).then_some(arguments)
    }

    /// Returns the concatenated content of `files`, or the standard input if there are none.
    pub fn read_files(&self, files: &[Word]) -> Stream {
        if files.is_empty() {
            return self.input.clone();
        }
        let mut content = Stream::EMPTY;
        for file in files {
            content.append_stream(match file.text.as_str() {
                "-" => self.input.clone(),
                "/dev/null" => Stream::EMPTY,
                _ => self.resolver.make_absolute(file).map_or(Stream::Unknown, Stream::File),
            });
        }
        content
    }
}

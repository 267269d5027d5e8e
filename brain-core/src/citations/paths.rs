//! Finds the paths in a text.

use super::word_lists::is_file_extension;

const MAX_PATH_BYTES: usize = 260;
const MAX_EXTENSION_BYTES: usize = 12;

pub struct CitedPath<'a> {
    /// The path with forward slashes, without a leading `./` or a line number.
    pub path: String,
    /// The part of the text that spells the path.
    pub source: &'a str,
}

/// Returns the words of `text` that have the form of a path. URLs and globs are excluded.
pub fn list_cited_paths(text: &str) -> Vec<CitedPath<'_>> {
    let mut candidates = Vec::new();
    for word in text.split(|character| !is_path_character(character)) {
        if word.contains("://") {
            continue;
        }
        candidates.push(word);
        // Chinese puts no space around a path.
        if !word.is_ascii() {
            let runs = word.split(|character: char| !character.is_ascii());
            // The path itself may have Chinese names between its ASCII ends.
            let inner = word.trim_matches(|character: char| !character.is_ascii());
            let is_mixed_path = inner != word && !inner.is_ascii() && has_known_extension(inner);
            let parts = runs.chain(is_mixed_path.then_some(inner));
            candidates.extend(parts.filter(|part| !part.starts_with(['/', '\\', '.'])));
        }
    }
    // Only a code span delimits a path with spaces or brackets.
    for span in text.split('`').skip(1).step_by(2) {
        let starts_with_directory =
            span.split(' ').next().is_some_and(|word| word.contains(['/', '\\']));
        if starts_with_directory && span.contains([' ', '[', '(']) && has_known_extension(span) {
            candidates.push(span);
        }
    }
    candidates.into_iter().filter_map(parse_path).collect()
}

pub fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns whether `path` ends like a source, configuration or data file, unlike `os.path`.
pub fn has_known_extension(path: &str) -> bool {
    get_extension(path).is_some_and(is_file_extension)
}

fn get_extension(path: &str) -> Option<&str> {
    let (_, extension) = get_file_name(path).rsplit_once('.')?;
    let is_valid = extension.len() <= MAX_EXTENSION_BYTES
        && extension.starts_with(|first: char| first.is_ascii_alphabetic())
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_valid.then_some(extension)
}

fn is_path_character(character: char) -> bool {
    character.is_alphanumeric()
        || matches!(character, '_' | '-' | '.' | '/' | '\\' | '@' | '~' | '+' | '$' | '*' | ':')
}

fn parse_path(word: &str) -> Option<CitedPath<'_>> {
    let word = word.trim_start_matches("**").trim_end_matches(['.', ':']).trim_end_matches("**");
    let is_build_file = word.ends_with("file") && word.starts_with(char::is_uppercase);
    if !word.contains(['.', '/', '\\']) && !is_build_file || word.contains("://") {
        return None;
    }
    // A colon ends a drive letter or a label, or starts a line number or a symbol.
    let has_drive = word.get(1..3).is_some_and(|part| part == ":\\" || part == ":/");
    let source = if has_drive || is_build_file {
        word
    } else {
        word.split(':').find(|part| part.contains(['.', '/', '\\']))?
    };
    if source.len() > MAX_PATH_BYTES
        || source.contains('*')
        || !source.contains(char::is_alphabetic)
    {
        return None;
    }
    let path = source.replace('\\', "/");
    if !path.contains('/') && get_extension(&path).is_none() && !is_build_file {
        return None;
    }
    let path = path.trim_start_matches("./").trim_start_matches("../").to_owned();
    Some(CitedPath { path, source })
}

#[cfg(test)]
mod tests {
    use super::list_cited_paths;

    fn list_paths(text: &str) -> Vec<String> {
        list_cited_paths(text).into_iter().map(|cited| cited.path).collect()
    }

    #[test]
    fn normalizes_paths_in_prose_and_markup() {
        let text = r"See ./src/a.rs:12, **b.ts**, [c](docs/c.md#top), src\d.cs and Jenkinsfile.";
        assert_eq!(list_paths(text), ["src/a.rs", "b.ts", "docs/c.md", "src/d.cs", "Jenkinsfile"]);
        assert!(list_paths("修改src/db.rs之前").contains(&"src/db.rs".into()));
        assert!(list_paths("修改src/支付.py之前").contains(&"src/支付.py".into()));
        assert_eq!(list_paths("见 文档/说明.md。"), ["文档/说明.md"]);
        assert!(list_paths("`app/[id]/my page.tsx`").contains(&"app/[id]/my page.tsx".into()));
    }

    #[test]
    fn skips_urls_globs_and_numbers() {
        assert!(list_paths("https://example.com/src/a.rs src/*.rs 1.2.3 3/4 end.").is_empty());
    }
}

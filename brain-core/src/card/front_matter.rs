//! Parses hand-written front matter, which is often invalid YAML: `description: fix: the build`.
//!
//! Keys and values are split here, and only quoted values and flow lists go to the YAML parser.
//! Front matter is never serialized.

/// `date created` is a key, and a longer phrase before a colon is prose.
const MAX_KEY_WORDS: usize = 2;
const QUOTES: [char; 2] = ['"', '\''];

#[derive(Default)]
pub struct FrontMatter {
    /// Sorted by indentation, so that a top-level key takes precedence over a nested one.
    entries: Vec<Entry>,
    /// The byte offset at which the body starts.
    pub body_offset: usize,
    /// Whether the closing delimiter is missing.
    pub is_unclosed: bool,
}

struct Entry {
    indentation: usize,
    lowercase_key: String,
    values: Vec<String>,
}

impl FrontMatter {
    /// Parses the front matter at the start of `text`. The result is empty if there is none.
    pub fn parse(text: &str) -> Self {
        let content = text.trim_start();
        let mut lines = content.split_inclusive('\n');
        let Some(opening_line) = lines.next().filter(|line| line.trim_end() == "---") else {
            return Self::default();
        };
        let block_start = text.len() - content.len() + opening_line.len();
        let mut block_end = block_start;
        // The offset of the first blank line after a key.
        let mut blank_line_offset = None;
        let mut has_key = false;
        // Whether there is a blank line after the last key.
        let mut follows_blank_line = false;
        for line in lines {
            if matches!(line.trim_end(), "---" | "...") && (has_key || block_end == block_start) {
                let entries = parse_entries(&text[block_start..block_end]);
                return Self { entries, body_offset: block_end + line.len(), is_unclosed: false };
            }
            let trimmed = line.trim();
            let is_list_line = trimmed.starts_with(['-', ']']) && !follows_blank_line;
            let is_continuation = has_key && (line.starts_with([' ', '\t']) || is_list_line);
            if trimmed.is_empty() {
                if has_key {
                    blank_line_offset.get_or_insert(block_end);
                    follows_blank_line = true;
                }
            } else if split_key_value(line).is_some() {
                has_key = true;
                follows_blank_line = false;
            } else if !is_continuation && !trimmed.starts_with('#') {
                break;
            }
            block_end += line.len();
        }
        if !has_key {
            return Self::default();
        }
        // Without a closing delimiter, the block ends at its first blank line or line of prose.
        let body_offset = blank_line_offset.unwrap_or(block_end);
        let entries = parse_entries(&text[block_start..body_offset]);
        Self { entries, body_offset, is_unclosed: true }
    }

    /// Returns the values of the first non-empty entry for `lowercase_key`.
    pub fn get_values(&self, lowercase_key: &str) -> &[String] {
        let is_match =
            |entry: &&Entry| entry.lowercase_key == lowercase_key && !entry.values.is_empty();
        self.entries.iter().find(is_match).map_or(&[], |entry| &entry.values)
    }

    pub fn get_value(&self, lowercase_key: &str) -> Option<&str> {
        self.get_values(lowercase_key).first().map(String::as_str)
    }

    /// Returns the value without a trailing `#` comment, for keys whose value is not free text.
    pub fn get_uncommented_value(&self, lowercase_key: &str) -> Option<&str> {
        let value = self.get_value(lowercase_key)?.split(" #").next()?.trim();
        if value.starts_with('#') { None } else { Some(value) }
    }
}

fn split_key_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.trim().split_once([':', '：'])?;
    let is_key = !key.is_empty()
        && key.split_whitespace().count() <= MAX_KEY_WORDS
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ' '));
    if is_key { Some((key.trim_end(), value.trim())) } else { None }
}

fn measure_indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn parse_entries(block: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut lines = block.split_inclusive('\n').filter(|line| !line.trim().is_empty()).peekable();
    while let Some(line) = lines.next() {
        let Some((key, inline_value)) = split_key_value(line) else { continue };
        let indentation = measure_indentation(line);
        let is_continuation = |next_line: &&str| {
            let is_indented = measure_indentation(next_line) > indentation;
            if !inline_value.is_empty() {
                return is_indented;
            }
            // A nested key is an entry of its own.
            next_line.trim_start().starts_with("- ")
                || is_indented && split_key_value(next_line).is_none()
        };
        let continuation_lines: Vec<&str> =
            std::iter::from_fn(|| lines.next_if(is_continuation)).map(str::trim).collect();
        let values = parse_multiline_value(inline_value, continuation_lines);
        entries.push(Entry { indentation, lowercase_key: key.to_ascii_lowercase(), values });
    }
    entries.sort_by_key(|entry| entry.indentation);
    entries
}

/// Parses a block list, or a value that is folded from `inline_value` and the following `lines`.
fn parse_multiline_value<'a>(inline_value: &'a str, mut lines: Vec<&'a str>) -> Vec<String> {
    if inline_value.is_empty() && lines.iter().all(|line| line.starts_with("- ")) {
        return lines.iter().flat_map(|item| parse_value(item["- ".len()..].trim())).collect();
    }
    let is_block_scalar_header =
        matches!(inline_value.trim_end_matches(['-', '+']), "" | "|" | ">");
    if !is_block_scalar_header {
        lines.insert(0, inline_value);
    }
    parse_value(&lines.join(" "))
}

/// Parses a scalar or a flow list. Invalid YAML is returned as literal text.
fn parse_value(value: &str) -> Vec<String> {
    if matches!(value, "" | "~" | "null" | "\"\"" | "''") {
        return Vec::new();
    }
    if value.starts_with('[') {
        return serde_yaml::from_str(value).unwrap_or_else(|_| vec![value.to_owned()]);
    }
    if value.starts_with(QUOTES) {
        return vec![unquote_scalar(value)];
    }
    vec![value.to_owned()]
}

fn unquote_scalar(value: &str) -> String {
    let content = QUOTES.iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    if let Some(content) = content
        && !content.contains(['\\', '"', '\''])
    {
        return content.to_owned();
    }
    serde_yaml::from_str(value).unwrap_or_else(|_| content.unwrap_or(value).to_owned())
}

#[cfg(test)]
mod tests {
    use super::FrontMatter;

    #[test]
    fn prefers_a_top_level_key_to_a_nested_one() {
        let front_matter = FrontMatter::parse("---\nmetadata:\n  name: inner\nName: a: b\n---\n");
        assert_eq!(front_matter.get_value("name"), Some("a: b"));
    }

    #[test]
    fn reads_an_unindented_list_after_a_blank_line() {
        let front_matter = FrontMatter::parse("---\ndescription: a\n\naliases:\n- b\n---\n");
        assert!(!front_matter.is_unclosed);
        assert_eq!(front_matter.get_values("aliases"), ["b"]);
    }

    #[test]
    fn ends_an_unclosed_block_at_the_first_blank_line() {
        let text = "---\ntags:\n- a\n- 'b'\n\nNote: body\n";
        let front_matter = FrontMatter::parse(text);
        assert!(front_matter.is_unclosed);
        assert_eq!(front_matter.get_values("tags"), ["a", "b"]);
        assert_eq!(&text[front_matter.body_offset..], "\nNote: body\n");
    }
}

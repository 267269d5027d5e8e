//! Determines whether a change of line endings or encoding can alter how a file is interpreted.

use crate::filesystem::paths;

/// A carriage return or a byte-order mark changes what these files run, print or match.
const BYTE_SENSITIVE_EXTENSIONS: [&str; 14] = [
    "sh",
    "bash",
    "zsh",
    "ksh",
    "fish",
    "bat",
    "cmd",
    "mk",
    "makefile",
    "gnumakefile",
    "env",
    "patch",
    "diff",
    "php",
];
const UTF8_BOM_BYTES: u64 = 3;

/// Compares two encodings of the normalized `text` by their sizes, `old_size` and `new_size`.
pub fn is_encoding_change_significant(
    path: &str,
    text: &str,
    old_size: u64,
    new_size: u64,
) -> bool {
    // For a name without a dot, such as `Makefile`, this is the whole name.
    let suffix = paths::get_file_name(path).rsplit('.').next().unwrap_or_default();
    let suffix = suffix.to_ascii_lowercase();
    if text.starts_with("#!") || BYTE_SENSITIVE_EXTENSIONS.contains(&suffix.as_str()) {
        return true;
    }
    // Most JSON parsers reject a byte-order mark.
    if suffix == "json" && old_size.abs_diff(new_size) == UTF8_BOM_BYTES {
        return true;
    }
    // Few programs read UTF-16, which a redirection in Windows PowerShell writes.
    let min_utf8_size = text.len() as u64;
    let max_utf8_size = min_utf8_size + text.matches('\n').count() as u64 + UTF8_BOM_BYTES;
    let is_utf8 = |size| (min_utf8_size..=max_utf8_size).contains(&size);
    is_utf8(old_size) != is_utf8(new_size)
}

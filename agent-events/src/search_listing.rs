//! Converts the output of dsh's and opencode's `grep` tools to the format of `grep -n`.

use crate::tool::Outcome;

/// Decodes `listing`, in which each path is followed by its matches as `Line 12: text`.
pub fn decode_search_listing(listing: &str) -> Outcome {
    let mut path = "";
    let mut output = String::new();
    for line in listing.lines() {
        if let Some(rest) = line.trim_start().strip_prefix("Line ")
            && let Some((number, text)) = rest.split_once(": ")
            && number.parse::<usize>().is_ok()
        {
            output += &format!("{path}:{number}:{text}\n");
        } else if !line.is_empty() {
            path = line.strip_suffix(':').unwrap_or(line);
        }
    }
    Outcome::Searched { path: None, output }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_each_match_with_its_path() {
        let listing = "Found 2 matches\n\nsub/a.txt\nLine 2:   two\n\nC:\\b.txt:\n  Line 7: a: b";
        let output = "sub/a.txt:2:  two\nC:\\b.txt:7:a: b\n".to_owned();
        assert_eq!(decode_search_listing(listing), Outcome::Searched { path: None, output });
    }
}

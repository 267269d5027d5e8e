//! Separates the options of a program from its operands.
//!
//! Each list of names in this module is a whitespace-separated string.

use super::word::Word;

#[derive(Debug, Default)]
pub struct Arguments {
    options: Vec<ParsedOption>,
    pub operands: Vec<Word>,
    /// The number of operands that precede `--`; `None` if there is no `--`.
    pub separator_index: Option<usize>,
}

#[derive(Debug)]
struct ParsedOption {
    name: String,
    value: Option<Word>,
}

impl Arguments {
    /// Parses `words` as `getopt_long` does. Each of `value_options` takes a value; one that is
    /// listed with a trailing `?` takes only an attached value, as in `-i.bak`.
    pub fn parse(words: &[Word], value_options: &str) -> Self {
        let mut arguments = Self::default();
        let mut remaining = words;
        loop {
            remaining = arguments.parse_options(remaining, value_options);
            if arguments.separator_index.is_some() {
                arguments.operands.extend_from_slice(remaining);
                return arguments;
            }
            let Some(operand) = remaining.split_off_first() else { return arguments };
            arguments.operands.push(operand.clone());
        }
    }

    /// Parses the options before the first operand, and returns them with the remaining words.
    pub fn parse_leading<'a>(words: &'a [Word], value_options: &str) -> (Self, &'a [Word]) {
        let mut arguments = Self::default();
        let remaining = arguments.parse_options(words, value_options);
        (arguments, remaining)
    }

    fn parse_options<'a>(&mut self, mut words: &'a [Word], value_options: &str) -> &'a [Word] {
        while let [word, rest @ ..] = words
            && word.text.len() > 1
            && word.text.starts_with('-')
        {
            words = rest;
            if word.text == "--" {
                self.separator_index = Some(self.operands.len());
                break;
            }
            if contains_name(value_options, &word.text) {
                self.add_option(&word.text, words.split_off_first().cloned());
            } else if !word.text.starts_with("--") {
                self.parse_cluster(word, &mut words, value_options);
            } else if let Some((name, value)) = word.text.split_once('=') {
                self.add_option(name, Some(word.with_text(value.to_owned())));
            } else {
                self.add_option(&word.text, None);
            }
        }
        words
    }

    /// Parses short options such as `-rf`. The last may take its value from `following`.
    fn parse_cluster(&mut self, cluster: &Word, following: &mut &[Word], value_options: &str) {
        for (offset, letter) in cluster.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let rest = &cluster.text[offset + letter.len_utf8()..];
            let requires_value = contains_name(value_options, &name);
            if !rest.is_empty()
                && (requires_value || contains_name(value_options, &format!("{name}?")))
            {
                return self.add_option(&name, Some(cluster.with_text(rest.to_owned())));
            }
            let value = if requires_value { following.split_off_first().cloned() } else { None };
            self.add_option(&name, value);
        }
    }

    pub fn add_option(&mut self, name: &str, value: Option<Word>) {
        self.options.push(ParsedOption { name: name.to_owned(), value });
    }

    pub fn has_option(&self, names: &str) -> bool {
        self.options.iter().any(|option| contains_name(names, &option.name))
    }

    /// Returns whether every option is a count, such as `-5`, or is in one of `name_lists`.
    pub fn has_only_options(&self, name_lists: &[&str]) -> bool {
        self.options.iter().all(|option| {
            let mut names = name_lists.iter().flat_map(|names| names.split_ascii_whitespace());
            matches!(option.name.as_bytes(), [b'-', b'0'..=b'9'])
                || names.any(|name| name.trim_end_matches('?') == option.name)
        })
    }

    pub fn list_values(&self, names: &str) -> Vec<&Word> {
        let options = self.options.iter().filter(|option| contains_name(names, &option.name));
        options.filter_map(|option| option.value.as_ref()).collect()
    }

    /// Returns the last value of one of the options in `names`.
    pub fn get_value(&self, names: &str) -> Option<&Word> {
        self.list_values(names).pop()
    }
}

pub fn contains_name(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|entry| entry == name)
}

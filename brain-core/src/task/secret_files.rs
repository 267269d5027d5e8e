//! Keeps what the agent writes into a secret file out of task cards and summaries. Such a value
//! often has no recognizable format, so masking alone misses it. No I/O happens here.

use agent_events::mask::{MASK, find_secrets};
use std::collections::BTreeMap;

/// A part of a file name, between dots, dashes or underscores, that marks the file as secret.
const NAME_PARTS: &str = "credentials dockercfg ecdsa ed25519 env envrc flaskenv htpasswd jks key \
    keystore kubeconfig netrc npmrc p12 passwd password pem pfx pgpass ppk pypirc rsa s3cfg secret \
    secrets tfstate tfvars token vars";
const DIRECTORIES: [&str; 7] =
    [".aws", ".docker", ".gnupg", ".kube", ".secrets", ".ssh", "secrets"];
const FILE_NAMES: [&str; 4] = [".my.cnf", "auth.json", "cookies.txt", "secrets.py"];
/// These files handle credentials or show their format, but do not hold them.
const SOURCE_EXTENSIONS: &str = "c cc cpp cs css example go h html java js jsx kt md php py rb rs \
    sample scss swift template ts tsx vue";
/// Commands whose arguments become their output.
const PRINT_COMMANDS: [&str; 4] = ["echo", "printf", "write-output", "print"];
/// PowerShell commands that store an argument or a piped string.
const STORE_COMMANDS: [&str; 4] = ["set-content", "add-content", "out-file", "tee-object"];
const MIN_VALUE_LENGTH: usize = 8;
const MIN_PROMPT_VALUE_LENGTH: usize = 6;
/// Each value costs a pass over the text that is redacted.
const MAX_VALUE_COUNT: usize = 1_000;

/// Returns whether the file at `path` may hold credentials.
pub fn is_secret_path(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut components = path.rsplit(['/', '\\']);
    let name = components.next().unwrap_or_default();
    let is_secret_part = |part: &str| NAME_PARTS.split(' ').any(|secret| secret == part);
    let is_source = name.rsplit_once('.').is_some_and(|(_, extension)| {
        SOURCE_EXTENSIONS.split(' ').any(|source| source == extension)
    });
    FILE_NAMES.contains(&name)
        || !is_source && name.split(['.', '-', '_']).any(is_secret_part)
        || components.any(|directory| DIRECTORIES.contains(&directory))
}

/// Returns `new` for `s/old/new/`, with any delimiter.
fn parse_sed_replacement(word: &str) -> Option<&str> {
    let expression = word.strip_prefix('s')?;
    let delimiter = expression.chars().next().filter(|c| "/|#".contains(*c))?;
    expression.split(delimiter).nth(2)
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || "\"'`<>|;(),=".contains(c);
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// Returns whether the shell `command` names a secret file.
pub fn names_secret_file(command: &str) -> bool {
    // Without a dot, a slash or a redirection, `env` and `token` are a program and a word.
    let is_path = |word: &&str| word.contains(['.', '/', '\\']) && !word.starts_with('-');
    let redirection_targets =
        command.split('>').skip(1).filter_map(|rest| split_words(rest).next());
    split_words(command).filter(is_path).chain(redirection_targets).any(is_secret_path)
}

/// Returns whether the shell `command` may write into a file that holds credentials. A
/// [`Transcript`](super::Transcript) needs each such command to mask its values in other text.
pub fn writes_secret_file(command: &str) -> bool {
    names_secret_file(command) && may_write_file(command)
}

/// Returns whether the shell `command` may modify a file that it names.
pub fn may_write_file(command: &str) -> bool {
    let is_write_call =
        |word: &str| ["sed", "perl", "dotenv"].contains(&word) || word.contains(".write");
    stores_literal_text(command) || split_words(command).any(is_write_call)
}

/// Returns whether the shell `command` stores text that it contains. The destination may be a
/// variable, or a file that becomes `.env` later.
pub fn stores_literal_text(command: &str) -> bool {
    let lowercase = command.to_lowercase().replace(">&", "");
    let has_any = |names: &[&str]| split_words(&lowercase).any(|word| names.contains(&word));
    let has_literal = lowercase.contains("<<") || has_any(&PRINT_COMMANDS);
    has_any(&STORE_COMMANDS) || has_literal && (lowercase.contains('>') || has_any(&["tee"]))
}

/// Strings that were written into secret files or masked in prompts, and that other text may repeat
/// without a label. Each maps to the length of its `NAME=` prefix, which is not secret.
#[derive(Clone, Default)]
pub struct SecretValues(BTreeMap<String, usize>);

impl SecretValues {
    /// Records the values in `text`, which is written into a secret file.
    ///
    /// Only values that mix letters and digits count. A plain word such as `production` is also
    /// part of the user's rules, which redacting it would damage.
    pub fn collect_from(&mut self, text: &str) {
        let text = text.replace("\\n", "\n");
        let is_value = |word: &&str| {
            word.len() >= MIN_VALUE_LENGTH
                && word.contains(|c: char| c.is_ascii_digit())
                && word.contains(|c: char| c.is_ascii_alphabetic())
        };
        // With its name, any value is unambiguous.
        let is_assignment = |word: &&str| {
            word.split_once('=').is_some_and(|(name, value)| {
                !value.is_empty() && name.starts_with(|c: char| c.is_ascii_uppercase())
            })
        };
        let words = text.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';']));
        let words = words.map(|word| parse_sed_replacement(word).unwrap_or(word));
        // In a `sed` expression, a slash follows the value.
        let values = split_words(&text).map(|word| word.trim_end_matches("/g").trim_matches('/'));
        let secrets = values.filter(is_value).chain(words.filter(is_assignment));
        let remaining_count = MAX_VALUE_COUNT.saturating_sub(self.0.len());
        for secret in secrets.take(remaining_count) {
            let name_length = secret.find('=').map_or(0, |offset| offset + 1);
            self.0.entry(secret.to_owned()).or_insert(name_length);
        }
    }

    /// Records the secrets in `prompt`, except those that could also be a word or a number.
    pub fn collect_from_prompt(&mut self, prompt: &str) {
        let is_distinctive = |value: &&str| {
            value.len() >= MIN_PROMPT_VALUE_LENGTH
                && value.contains(|c: char| c.is_ascii_alphabetic())
                && value.contains(|c: char| c.is_ascii_digit() || "!@#$%^&*".contains(c))
        };
        let values = find_secrets("", prompt).into_iter().map(|finding| &prompt[finding.range]);
        let remaining_count = MAX_VALUE_COUNT.saturating_sub(self.0.len());
        for value in values.filter(is_distinctive).take(remaining_count) {
            // A finding may include the punctuation that ends its sentence.
            let stem = value.trim_end_matches(['!', '?', '.']);
            self.0.insert(value.to_owned(), 0);
            if is_distinctive(&stem) {
                self.0.insert(stem.to_owned(), 0);
            }
        }
    }

    /// Returns the values, without the assignments whose value alone may be an ordinary word.
    pub fn iter_values(&self) -> impl Iterator<Item = &str> {
        let values = self.0.iter().filter(|(_, name_length)| **name_length == 0);
        values.map(|(value, _)| value.as_str())
    }

    pub fn occurs_in(&self, text: &str) -> bool {
        self.0.keys().any(|secret| text.contains(secret))
    }

    pub fn redact(&self, text: &mut String) {
        // In descending order, a string precedes its prefixes.
        for (secret, name_length) in self.0.iter().rev() {
            if text.contains(secret) {
                *text = text.replace(secret, &format!("{}{MASK}", &secret[..*name_length]));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redacts_assignment_from_sed_replacement() {
        let mut values = SecretValues::default();
        values.collect_from("sed -i 's/^STRIPE=.*/STRIPE=plumotter/' .env");
        let mut reply = "I added STRIPE=plumotter.".to_owned();
        values.redact(&mut reply);
        assert_eq!(reply, "I added STRIPE=[masked].");
    }
}

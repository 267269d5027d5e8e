//! Recognizes a lasting rule or a correction in a user's message, in English or Chinese.
//!
//! "Never" and "以后" are common in descriptions of bugs, so most phrases count only at the start of
//! a clause, where they address the agent. Each phrase list is separated by `|`.

use crate::text::{collapse_whitespace, take_prefix};
use crate::tokenizer::{list_prose_lines, split_sentences};

/// The user's own text is in this many lines at each end of a long message.
const EXAMINED_LINE_COUNT: usize = 12;
const MAX_LINE_CHARS: usize = 2_000;
const CLAUSE_SEPARATORS: [char; 7] = [',', '，', ';', ':', '：', '—', '('];
const QUOTATION_MARKS: [char; 6] = ['`', '"', '“', '”', '「', '」'];

/// Words that may precede a phrase in its clause.
const LEADING_WORDS: &str = "please |and |also |but |so |oh |ok |okay |no |just |btw |then |\
    you should |you must |we should |we must |make sure to |make sure you |be sure to |\
    note that |for this project |in this project |in this repo |\
    remember to |记得|请|麻烦|你|您|给我|帮我|另外|还有|而且|但是|对了|注意|我们|咱们|这个项目里|这个项目|\
    本项目|项目里|一定要|务必|要";
/// Phrases that mark a rule at any position.
const RULE_PHRASES: &str = "from now on|from here on|for future reference|don't ever|do not ever|\
    never ever|从现在起|从现在开始|从今以后|从今往后|从今天起|从今天开始|永远不要|永远别|千万不要|\
    千万别|绝对不要|绝对不能|任何时候都不|以后都|今后都|以后一律";
/// Phrases that mark a rule at the start of a clause.
const RULE_PREFIXES: &str = "going forward |in future |in the future |next time |as a rule |\
    remember that |remember this |remember we |remember i |remember to use |keep in mind |\
    i prefer |i always |we prefer |we always |we never |we only use |we don't use |we do not use |\
    our convention |our rule |our policy |the convention is |the rule is |\
    记住|牢记|切记|记一下|记下来|严禁|禁止使用|禁止直接|一律|始终使用|始终用|总是使用|总是用|永远用|永远使用|\
    绝不要|不许|不准再|我习惯|我喜欢用|我更喜欢|我偏好";
/// Clauses that mark the rest of their sentence as a rule.
const RULE_CLAUSES: &str = "remember |rule |new rule |convention ";
/// Clause starts that resemble a rule prefix, and name a product feature.
const FEATURE_PREFIXES: &str = "记住密码|记住登录|记住用户|记住上次|记住账号|记住我功能|记住我选项";
/// These start a rule if their clause also has one of [`DIRECTIVE_WORDS`].
const FUTURE_PREFIXES: &str = "以后|今后|往后|下次|下回";
const DIRECTIVE_WORDS: &str = "都|要|别|请|必须|统一|记得|用|先|不许|不准|不能";
const POSTPONEMENT_WORDS: &str = "再说|再做|再看|再改|再加|可能|也许";
/// The words after "never" or "always" that are not imperative verbs, despite their ending.
const NON_IMPERATIVE_WORDS: &str = "mind|been|seen|had|was|got|heard|thought|knew|saw|did|done|\
    a|an|the|on|in|at|to|true|false|null|empty|zero|same";
const IMPERATIVE_WORDS_IN_ED: &str = "embed|proceed|exceed|seed|feed";

/// Phrases that refer to an earlier instruction.
const REPETITION_PHRASES: &str = "i told you|i already told you|i've told you|i have told you|\
    how many times do i|how many times have i|you keep forgetting|you did it again|\
    跟你说过|和你说过|告诉过你|我说过|不是说过|不是说了|说了多少|说过多少|你怎么又";
const CORRECTION_PREFIXES: &str = "don't use |do not use |stop using |stop adding |stop doing |\
    stop writing |stop asking |stop running |you keep |you shouldn't |you should not |\
    不要用|不要使用|别用|不要再|别再|不要总|别总|别老";
/// These start a correction if their sentence also has one of [`ALTERNATIVE_WORDS`].
const REJECTION_CLAUSES: &str = "no |nope |wrong |that's wrong |that is wrong |actually |\
    不对|不是|不|错了|不是这样";
const ALTERNATIVE_WORDS: &str = " use | uses | instead | don't | do not |用|应该";

/// Returns whether `message` states a lasting rule or corrects the agent. `turn_number` is 1-based;
/// in the first turn there is nothing to correct.
pub fn has_lasting_statement(message: &str, turn_number: usize) -> bool {
    let mut lines = list_prose_lines(message);
    lines.retain(|line| !line.trim().is_empty() && !line.trim_start().starts_with('>'));
    if lines.len() > 2 * EXAMINED_LINE_COUNT {
        lines.drain(EXAMINED_LINE_COUNT..lines.len() - EXAMINED_LINE_COUNT);
    }
    lines.into_iter().map(normalize_line).any(|line| {
        split_sentences(&line)
            .any(|sentence| is_rule(sentence) || (turn_number > 1 && is_correction(sentence)))
    })
}

/// Converts `line` to lowercase, and replaces each quotation or code span by a placeholder.
fn normalize_line(line: &str) -> String {
    let unquoted_parts = take_prefix(line, MAX_LINE_CHARS).split(QUOTATION_MARKS).step_by(2);
    let text = unquoted_parts.collect::<Vec<_>>().join("x").to_lowercase();
    text.replace('’', "'").replace(" - ", " — ").replace('*', "")
}

/// Returns the clauses of `sentence`. Each ends with a space, so that a phrase matches whole words.
fn list_clauses(sentence: &str) -> Vec<String> {
    let trim_clause = |clause: &str| {
        let text = clause.trim_start_matches(|first: char| !first.is_alphabetic());
        collapse_whitespace(text.trim_end_matches(|last: char| !last.is_alphanumeric())) + " "
    };
    sentence.split(CLAUSE_SEPARATORS).map(trim_clause).collect()
}

fn is_rule(sentence: &str) -> bool {
    let is_question = sentence.trim_end().ends_with(['?', '？', '吗']);
    if contains_phrase(sentence, RULE_PHRASES) {
        return true;
    }
    !is_question && list_clauses(sentence).iter().any(|clause| is_rule_clause(clause))
}

fn is_rule_clause(clause: &str) -> bool {
    list_clause_starts(clause).any(|text| {
        is_listed(text, RULE_CLAUSES)
            || is_absolute_imperative(text)
            || is_future_directive(text)
            || (strip_phrase(text, RULE_PREFIXES).is_some()
                && strip_phrase(text, FEATURE_PREFIXES).is_none())
    })
}

/// Returns `clause`, and what remains of it after each of its leading words.
fn list_clause_starts(clause: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(clause), |text| strip_phrase(text, LEADING_WORDS))
}

/// Accepts "never push", but not "never returns" or "always failed".
fn is_absolute_imperative(clause: &str) -> bool {
    let Some(rest) = strip_phrase(clause, "never |always ") else { return false };
    let Some(verb) = rest.split_whitespace().next() else { return false };
    let is_third_person = verb.ends_with('s') && !verb.ends_with("ss") && !verb.ends_with("us");
    let is_past = verb.ends_with("ed") && !is_listed(verb, IMPERATIVE_WORDS_IN_ED);
    let is_participle = verb.ends_with("ing") && verb.len() > "bring".len();
    !(is_third_person || is_past || is_participle || is_listed(verb, NON_IMPERATIVE_WORDS))
}

fn is_future_directive(clause: &str) -> bool {
    let Some(rest) = strip_phrase(clause, FUTURE_PREFIXES) else { return false };
    // In "以后，请……" the directive is the next clause.
    rest.trim().is_empty()
        || (contains_phrase(rest, DIRECTIVE_WORDS) && !contains_phrase(rest, POSTPONEMENT_WORDS))
}

fn is_correction(sentence: &str) -> bool {
    if contains_phrase(sentence, REPETITION_PHRASES) {
        return true;
    }
    let clauses = list_clauses(sentence);
    let has_prefix = |text: &str| strip_phrase(text, CORRECTION_PREFIXES).is_some();
    if clauses.iter().any(|clause| list_clause_starts(clause).any(has_prefix)) {
        return true;
    }
    if clauses.iter().any(|clause| is_lasting_prohibition(clause)) {
        return true;
    }
    let Some((first_clause, later_clauses)) = clauses.split_first() else { return false };
    let is_replacement = list_clause_starts(first_clause)
        .any(|text| strip_phrase(text, "use |we use |actually we use |用|使用|项目用").is_some())
        && contains_phrase(sentence, " not |不用|而不是|不是");
    let is_rejection = is_listed(first_clause, REJECTION_CLAUSES)
        && contains_phrase(&format!(" {}", later_clauses.concat()), ALTERNATIVE_WORDS);
    is_replacement || is_rejection
}

/// Accepts "don't add comments anymore".
fn is_lasting_prohibition(clause: &str) -> bool {
    contains_phrase(clause, " anymore | any more | again ")
        && list_clause_starts(clause).any(|text| strip_phrase(text, "don't |do not ").is_some())
}

fn contains_phrase(text: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| text.contains(phrase))
}

fn strip_phrase<'a>(text: &'a str, phrases: &str) -> Option<&'a str> {
    phrases.split('|').find_map(|phrase| text.strip_prefix(phrase))
}

fn is_listed(text: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| phrase.trim_end() == text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::has_lasting_statement;

    #[test]
    fn accepts_rules() {
        for message in [
            "Never push to main.",
            "Fix the build. And please always use pnpm here",
            "Use tabs from now on",
            "- **Never** edit `dist/` by hand",
            "Remember: the staging database is read-only",
            "Don’t ever mock the database",
            "In this repo, we never squash commits.",
            "记住，提交信息用中文",
            "帮我记住测试库端口是 6543",
            "好了。以后提交前先跑测试",
            "这个项目一律用 pnpm",
            "千万别动 vendor 目录",
        ] {
            assert!(has_lasting_statement(message, 1), "{message}");
        }
    }

    #[test]
    fn accepts_corrections_only_after_first_turn() {
        for message in [
            "No, use pnpm.",
            "Use tabs, not spaces",
            "I told you not to touch the lockfile",
            "stop adding comments",
            "Please don't reformat the imports again",
            "不对，应该用 pnpm",
            "别再改 lock 文件了",
        ] {
            assert!(has_lasting_statement(message, 2), "{message}");
            assert!(!has_lasting_statement(message, 1), "{message}");
        }
    }

    #[test]
    fn rejects_ordinary_messages() {
        for message in [
            "Never mind, go on",
            "The callback never fires, and the test always fails",
            "It compiles, but never returns.",
            "Never seen this before. Always the same error.",
            "No, it still fails",
            "Do you remember that function?",
            "Add a remember me checkbox",
            "Change the label to \"Never show this again\"",
            "Why?\n```\nAlways pass a callback\n```",
            "Stop the server and use port 3000",
            "记住密码功能坏了",
            "登录以后页面要刷新",
            "以后再说，先修这个",
            "不对，还是报错",
        ] {
            assert!(!has_lasting_statement(message, 2), "{message}");
        }
    }
}

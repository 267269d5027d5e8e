//! Splits a query's runs in scripts without spaces into content words and function words.

use super::runs::{is_hangul, is_hiragana, is_katakana};
use super::word_lists::{is_japanese_stop_word, is_korean_stop_word, is_stop_word};
use agent_events::text::is_han;
use jieba_rs::Jieba;
use std::sync::LazyLock;

const MAX_JAPANESE_STOP_WORD_LENGTH: usize = 5;
/// The particles that follow a noun, with each one before those that are a suffix of it.
const KOREAN_PARTICLES: &str = "에서는 에서도 으로는 에서 에게 에는 으로 부터 까지 보다 처럼 이랑 이야 예요 \
    은 는 이 가 을 를 의 에 로 와 과 도 만 랑";
/// The starts of the forms of 하다, 되다 and 이다, which turn a noun into a predicate.
const KOREAN_PREDICATE_STARTS: &str = "하 합 해 했 할 한 되 됩 돼 됐 된 될 입니 인가 인지 이에";
/// A shorter word would be mistaken for a stem with a predicate ending: 제한, 이해.
const MIN_KOREAN_NOUN_LENGTH: usize = 2;

/// Loading takes about 100 ms, so only a message in Chinese triggers it.
static SEGMENTER: LazyLock<Jieba> = LazyLock::new(Jieba::new);

pub struct Word<'a> {
    pub text: &'a str,
    /// `false` for a stop word, a particle or an inflection.
    pub is_content: bool,
}

/// The writing system to which the Han characters of a sentence belong.
#[derive(Clone, Copy)]
pub enum Script {
    Chinese,
    Japanese,
}

impl Script {
    pub fn detect(sentence: &str) -> Self {
        let kana_count = sentence.chars().filter(|&c| is_hiragana(c) || is_katakana(c)).count();
        let han_count = sentence.chars().filter(|&character| is_han(character)).count();
        // Chinese can quote a Japanese name.
        if kana_count * 5 > han_count { Self::Japanese } else { Self::Chinese }
    }
}

/// Returns the words of the unspaced `run`, whose concatenation is `run`.
pub fn segment_words(run: &str, script: Script) -> Vec<Word<'_>> {
    if run.starts_with(is_hangul) {
        return segment_korean_word(run);
    }
    match script {
        Script::Japanese => segment_japanese_run(run),
        Script::Chinese if run.contains(is_han) => {
            let tokens = SEGMENTER.cut(run, false).into_iter();
            tokens
                .map(|token| Word { text: token.word, is_content: !is_stop_word(token.word) })
                .collect()
        }
        Script::Chinese => vec![Word { text: run, is_content: true }],
    }
}

/// Splits `run` at stop words and at changes of script. Hiragana after a word in another script is
/// its inflection or a particle.
fn segment_japanese_run(mut run: &str) -> Vec<Word<'_>> {
    let mut words: Vec<Word> = Vec::new();
    while let Some(first) = run.chars().next() {
        let word = match find_japanese_stop_word(run) {
            Some(text) => Word { text, is_content: false },
            None if is_hiragana(first) => {
                let text = take_hiragana_word(run);
                let is_suffix = words.last().is_some_and(|previous| previous.is_content);
                Word { text, is_content: !is_suffix && text.chars().count() > 2 }
            }
            None => {
                let end = run.find(|c| is_hiragana(c) || is_katakana(c) != is_katakana(first));
                let text = &run[..end.unwrap_or(run.len())];
                Word { text, is_content: !is_japanese_stop_word(text) }
            }
        };
        run = &run[word.text.len()..];
        words.push(word);
    }
    words
}

/// Returns the longest stop word of several characters at the start of `text`. The stop words of
/// one character are also syllables of other words.
fn find_japanese_stop_word(text: &str) -> Option<&str> {
    let prefixes = text.char_indices().map(|(offset, last)| &text[..offset + last.len_utf8()]);
    let prefixes = prefixes.take(MAX_JAPANESE_STOP_WORD_LENGTH).skip(1);
    prefixes.filter(|prefix| is_japanese_stop_word(prefix)).last()
}

/// Returns the hiragana at the start of `text`, up to the next stop word.
fn take_hiragana_word(text: &str) -> &str {
    let boundary = text.char_indices().skip(1).find(|&(offset, character)| {
        !is_hiragana(character) || find_japanese_stop_word(&text[offset..]).is_some()
    });
    boundary.map_or(text, |(offset, _)| &text[..offset])
}

/// Splits `word` into its stem and its particle or predicate ending.
fn segment_korean_word(word: &str) -> Vec<Word<'_>> {
    // A particle stands alone after a word in Latin script: `Redis는`.
    if is_korean_stop_word(word) || KOREAN_PARTICLES.split_whitespace().any(|other| other == word) {
        return vec![Word { text: word, is_content: false }];
    }
    let mut offsets = word.char_indices().map(|(offset, _)| offset).skip(MIN_KOREAN_NOUN_LENGTH);
    let predicate_offset = offsets.find(|&offset| {
        KOREAN_PREDICATE_STARTS.split_whitespace().any(|start| word[offset..].starts_with(start))
    });
    let strip_particle =
        || KOREAN_PARTICLES.split_whitespace().find_map(|particle| word.strip_suffix(particle));
    let stem =
        predicate_offset.map(|offset| &word[..offset]).or_else(strip_particle).unwrap_or(word);
    vec![
        Word { text: stem, is_content: !is_korean_stop_word(stem) },
        Word { text: &word[stem.len()..], is_content: false },
    ]
}

#[cfg(test)]
mod tests {
    use super::{Script, segment_words};

    #[test]
    fn separates_content_words_from_particles_and_fillers() {
        for (run, expected) in [
            ("本番サーバーの場所を教えてください", vec!["本番", "サーバー", "場所"]),
            ("はいお願いします", vec![]),
            ("데이터베이스에서는", vec!["데이터베이스"]),
            ("배포합니까", vec!["배포"]),
            ("제한은", vec!["제한"]),
            ("감사합니다", vec![]),
        ] {
            let words = segment_words(run, Script::detect(run));
            let content_words: Vec<&str> =
                words.iter().filter(|word| word.is_content).map(|word| word.text).collect();
            assert_eq!(content_words, expected, "{run}");
        }
    }
}

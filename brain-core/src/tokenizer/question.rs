//! Distinguishes a request for information from a request for work.

/// The first words of a question in English, German, Portuguese or Russian.
const OPENING_WORDS: &str = "what which who whom whose when where why how is are was were does did \
    explain know recall remember remind tell \
    wer wann warum wo wie welche welcher welches qual quais quem onde quando quanto quantos como \
    что кто где когда почему как какой какая какое какие сколько";
/// Interrogatives in Chinese, Japanese and Korean, which can be anywhere in a sentence.
const INTERROGATIVES: &str = "什么 怎么 怎样 如何 为何 哪 谁 多少 多久 是否 是不是 有没有 吗 啥 几 \
    ですか ますか 教えて どこ いつ なぜ 무엇 뭐 어디 언제 누가 어떻게 얼마 알려";
/// The words that can precede the first word of a question.
const LEADING_WORDS: &str = "also and btw but hey now ok okay please so";
/// Work is often requested politely, in the form of a question: "could you".
const MODAL_VERBS: &str = "can could would will";

pub fn is_question(sentence: &str) -> bool {
    let sentence = sentence.trim().to_lowercase();
    let mut words = sentence
        .split(|character: char| !character.is_alphabetic())
        .filter(|word| !word.is_empty() && !contains_word(LEADING_WORDS, word));
    let first_word = words.next().unwrap_or_default();
    if contains_word(MODAL_VERBS, first_word) && words.next() == Some("you") {
        return words.next().is_some_and(|verb| contains_word(OPENING_WORDS, verb));
    }
    sentence.ends_with(['?', '？'])
        || contains_word(OPENING_WORDS, first_word)
        || INTERROGATIVES.split_whitespace().any(|word| sentence.contains(word))
}

fn contains_word(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

#[cfg(test)]
mod tests {
    use super::is_question;

    #[test]
    fn recognizes_questions_without_a_question_mark_and_requests_with_one() {
        for sentence in
            ["ok, so what's the port", "端口是多少", "Can you tell me the port?", "the port? "]
        {
            assert!(is_question(sentence), "{sentence}");
        }
        for sentence in ["change the port", "Could you change the port?", "修改端口"] {
            assert!(!is_question(sentence), "{sentence}");
        }
    }
}

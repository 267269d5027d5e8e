//! Stop words, and the irregular English forms that the stemmer does not reduce.
//!
//! The `stop-words` crate supplies the function words of five languages. It has no conversational
//! fillers, so those are listed here, with the English and Chinese lists.

use super::latin_language::LatinLanguage;
use super::normalization::remove_diacritics;
use foldhash::{HashMap, HashSet};
use std::sync::LazyLock;
use stop_words::Language;

const ENGLISH_STOP_WORDS: &str = "a about above after again against all also am an and any anyone anything \
    are aren as at be because been before being below between both but by can cannot could couldn \
    d did didn do does doesn doing don done down during each either else ever few for from further \
    had hadn has hasn have haven having he her here hers herself him himself his how however i if \
    in into is isn it its itself just let ll m many me might more most much must my myself neither no \
    nor not now of off on once only onto or other ought our ours ourselves out over own re really s same \
    shall she should shouldn so some someone something such t than that the their theirs them themselves \
    then there these they this those through to too under until up upon us ve very via was wasn we \
    were weren what when where whether which while who whom whose why will with would wouldn yet \
    you your yours yourself";

/// Greetings and acknowledgements, which occur in prompts on any topic.
const ENGLISH_FILLER_WORDS: &str = "ahead alright continue fine good great hello hey hi hmm nope oh ok \
    okay please proceed sorry still sure thank thanks wait well yeah yep yes";

const CHINESE_STOP_WORDS: &str = "的 地 得 了 着 过 是 在 有 和 与 及 或 或者 也 都 就 还 又 再 才 很 太 更 最 不 没 没有 别 \
    把 被 给 让 对 对于 从 到 向 于 为 为了 以 因为 所以 但 但是 而 而且 并 并且 如果 虽然 然后 之 其 其中 所 等 \
    我 我们 咱们 你 你们 您 他 他们 她 她们 它 它们 自己 这 那 这个 那个 这些 那些 这里 那里 这样 那样 这么 那么 这是 那是 \
    什么 怎么 怎样 怎么样 如何 为什么 为何 哪 哪个 哪些 哪里 哪儿 哪位 哪种 哪一 哪年 哪一年 谁 何 何时 多少 几 是否 是不是 有没有 能不能 \
    吗 呢 吧 啊 呀 嘛 哦 嗯 个 一个 一下 一些 一点 一种 会 能 可以 可能 要 应该 已经 还是 就是 不是 不要 时候 时 中 里 上 下 来 去 做 叫";

const CHINESE_FILLER_WORDS: &str = "好 好的 好吧 很好 行 不行 对的 不对 继续 接着 谢谢 多谢 请 请问 帮 帮忙 帮我 麻烦 你好 您好 \
    不好意思 抱歉 没问题 等等 看 看看 看一下 看起来 收到 明白";

/// Words that phrase a message more often than they name its topic: "which editor do I use?",
/// "add a fee".
const GENERIC_WORDS: &str = "add another call called change chore create explain feat find fix get go goes \
    implement improve keep kept kind know live lives located make need needs new often possible prefer put \
    remember remind say set store stored tell update use used uses using usually want way \
    用 使用 放 放在 存 存放 地方 告诉 知道 记得 需要 添加 增加 新增 修改 修复 实现";

const RUSSIAN_FILLER_WORDS: &str = "это эта какие какое каком какую каких каков почему сколько откуда \
    нам наш наша наше наши нужно пожалуйста спасибо привет ладно ок окей ага давай давайте дальше \
    продолжай продолжи понятно отлично готово верно сделай скажи подскажи ещё её всё";
const GERMAN_FILLER_WORDS: &str = "wer wen wem wann warum wieso wohin woher gibt bitte danke hallo ja \
    nein oft gut genau klar mach mal passt prima schon stimmt";
const PORTUGUESE_FILLER_WORDS: &str = "onde quais quanto quantos quanta quantas porque obrigado \
    obrigada favor olá oi sim bom boa bem certo beleza valeu pode faz faça fazer continua continuar então tudo";
const JAPANESE_FILLER_WORDS: &str = "ください 下さい お願い おねがい 教えて おしえて 続けて つづけて 進めて \
    ありがとう ございます すみません こんにちは よろしく はい いいえ いい うん 了解 大丈夫 わかり 分かり \
    ました ません ましょう でした でしょう して やって そう どう どれ どちら いつ いくつ いくら なぜ \
    じゃあ もう ちょっと 誰";
const KOREAN_FILLER_WORDS: &str = "주세요 줘 알려 알려줘 알려주세요 해줘 해주세요 부탁 감사 고마워 고마워요 \
    고맙습니다 안녕 계속 진행 좋아요 좋습니다 알겠습니다 알겠어요 그렇게 이렇게 그거 이거 그것 뭐 뭐야 뭐예요 \
    뭔가요 언제야 어디야 누구야 며칠 있나요 있어 있어요 있습니다 없나요 하나요 합니까 합니다 해야 해 되나요 돼 돼요 수 안";

/// Comma-separated groups, each a base form followed by its irregular forms.
const IRREGULAR_FORMS: &str = "begin began begun,break broke broken,bring brought,build built,buy bought,\
    catch caught,child children,choose chose chosen,come came,draw drew drawn,drive drove driven,\
    eat ate eaten,fall fell fallen,feel felt,find found,fly flew flown,forget forgot forgotten,\
    get got gotten,give gave given,go went gone goes,grow grew grown,hear heard,hide hid hidden,hold held,\
    keep kept,know knew known,lead led,lose lost,make made,man men,mean meant,meet met,pay paid,\
    ride rode ridden,run ran,say said,see saw seen,sell sold,send sent,sing sang sung,sit sat,sleep slept,\
    speak spoke spoken,spend spent,stand stood,take took taken,teach taught,tell told,think thought,\
    throw threw thrown,wear wore worn,win won,woman women,write wrote written";

static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    [ENGLISH_STOP_WORDS, ENGLISH_FILLER_WORDS, CHINESE_STOP_WORDS, CHINESE_FILLER_WORDS]
        .iter()
        .flat_map(|list| list.split_whitespace())
        .chain(list_stop_words(Language::Russian, RUSSIAN_FILLER_WORDS))
        .collect()
});
static GENERIC_WORD_SET: LazyLock<HashSet<&str>> =
    LazyLock::new(|| GENERIC_WORDS.split_whitespace().collect());
static GERMAN_STOP_WORDS: LazyLock<HashSet<String>> =
    LazyLock::new(|| collect_latin_stop_words(Language::German, GERMAN_FILLER_WORDS));
static PORTUGUESE_STOP_WORDS: LazyLock<HashSet<String>> =
    LazyLock::new(|| collect_latin_stop_words(Language::Portuguese, PORTUGUESE_FILLER_WORDS));
static JAPANESE_STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| list_stop_words(Language::Japanese, JAPANESE_FILLER_WORDS).collect());
static KOREAN_STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| list_stop_words(Language::Korean, KOREAN_FILLER_WORDS).collect());

static BASE_FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let groups = IRREGULAR_FORMS.split(',').filter_map(|group| group.split_once(' '));
    groups.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

fn list_stop_words(
    language: Language,
    fillers: &'static str,
) -> impl Iterator<Item = &'static str> {
    let library_words = stop_words::lookup(language).unwrap_or_default();
    library_words.iter().copied().chain(fillers.split_whitespace())
}

/// Returns the stop words of `language` with and without diacritics, which users often omit.
fn collect_latin_stop_words(language: Language, fillers: &'static str) -> HashSet<String> {
    let words = list_stop_words(language, fillers);
    words.flat_map(|word| [word.to_owned(), remove_diacritics(word)]).collect()
}

/// Returns whether `lowercase_word` is an English, Chinese or Russian stop word. These are dropped
/// from a text in any language.
pub fn is_stop_word(lowercase_word: &str) -> bool {
    STOP_WORDS.contains(lowercase_word)
}

pub fn is_generic_word(lowercase_word: &str) -> bool {
    GENERIC_WORD_SET.contains(lowercase_word)
}

pub fn is_latin_stop_word(lowercase_word: &str, language: LatinLanguage) -> bool {
    match language {
        LatinLanguage::English => is_stop_word(lowercase_word),
        LatinLanguage::German => GERMAN_STOP_WORDS.contains(lowercase_word),
        LatinLanguage::Portuguese => PORTUGUESE_STOP_WORDS.contains(lowercase_word),
    }
}

pub fn is_japanese_stop_word(word: &str) -> bool {
    JAPANESE_STOP_WORDS.contains(word)
}

pub fn is_korean_stop_word(word: &str) -> bool {
    KOREAN_STOP_WORDS.contains(word)
}

/// Returns the base form of an irregular `word`, and any other `word` unchanged.
pub fn get_base_form(word: &str) -> &str {
    BASE_FORMS.get(word).copied().unwrap_or(word)
}

/// Returns every `(irregular form, base form)` pair.
pub fn list_irregular_forms() -> impl Iterator<Item = (&'static str, &'static str)> {
    BASE_FORMS.iter().map(|(form, base)| (*form, *base))
}

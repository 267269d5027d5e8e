//! Decides whether a prompt is about a defect. `phrases` defines the list syntax.

use crate::hashing::hash_text;
use crate::phrases::{contains_any_phrase, split_clauses, starts_with_any_phrase};
use agent_events::text::is_han;
use std::collections::BTreeSet;

/// Verbs that ask for new work.
const INSTRUCTION_PREFIXES: &str = "add,make,change,use,set,create,write,build,implement,remove,delete,rename,move,update,put,\
    replace,convert,extract,split,refactor,design,port,migrate,upgrade,bump,document,translate,show,hide,run,commit,push,deploy,\
    revert,undo,go back,switch,keep,give,support,i want,i need,we need,i'd like,\
    加,添加,增加,新增,改成,改为,改回,换成,换回,把,给,写,做,实现,创建,新建,删掉,去掉,重命名,重构,设计,升级,迁移,翻译,提交一,部署,撤销,支持,我想,我要";

const PROBLEM_PHRASES: &str = "fix,bug,debug,error,errors,exception,fail,fails,failed,failing,failure,broken,breaks,crash,crashes,wrong,\
    green,pass,passes,passing,compile,compiles,not work,not working,doesn't,won't,can't,cannot,\
    修复,修一下,修好,报错,错误,异常,失败,崩溃,挂了,不对,不了,不通,不过,无法,通过,跑通";

/// Phrases that contain one of [`PROBLEM_PHRASES`], but ask for a feature.
const FEATURE_PHRASES: &str = "add*error,implement*error,加*错误,加*异常";

/// Phrases that tell the agent to leave a known failure alone.
const DISMISSAL_PHRASES: &str = "ignore,unrelated,pre-existing,already fails,already failing,already broken,known failure,known to fail,不用管,别管,无关,本来就";

/// Phrases that say that an earlier problem remains.
const PERSISTENCE_PHRASES: &str = "still,^same,as before,like before,as last time,exactly the same,exact same,the same way,keeps,yet again,continues to,same error,same issue,same problem,same thing,same result,\
    no change,no difference,no effect,no luck,no good,no better,no dice,nothing changed,nothing*changed,nothing happens,hasn't changed,unchanged,persists,\
    didn't work,didn't help,didn't fix,didn't change,didn't do,did not work,did not help,did not fix,did nothing,not fixed,isn't fixed,not solved,\
    ^it doesn't work,^that doesn't work,^doesn't work,^does not work,^not working,^it's not working,^nope,again,it's back,is back,\
    还是,之前一样,刚才一样,原来一样,并没有,也没,还在,还没,还有问题,依然,仍然,依旧,仍旧,照旧,照样,\
    没用,没有用,没效果,没有效果,没生效,不管用,不起作用,没解决,没有解决,没变,没有变,没修好,没好,不行,一模一样,同样的,老样子,又*了";

/// Phrases that contain one of [`PERSISTENCE_PHRASES`] in another sense.
const PERSISTENCE_EXCEPTIONS: &str = "still need,still needs,still want,still have to,still works,still work,still pass,still passes,still fine,\
    should still,must still,same for,same thing for,same with,again for the,do*again,try again,thanks again,^again,should*again,works again,working again,\
    没用的,没用到,行不行,还是*吧,还是用,还是改,还是先,还是要,是*还是,又*想";

/// Phrases that report that the problem is solved or has changed.
const PROGRESS_PHRASES: &str = "that fixed,fixed it,that worked,that works,it works,works now,working now,is fixed,further,progress,\
    different error,new error,another error,different problem,new problem,other error,\
    好了,可以了,解决了,修好了,正常了,新的错,新的报错,另一个错,不一样了,报错变了";

/// Phrases that start another topic, express approval or adjust a result.
const TOPIC_CHANGE_PHRASES: &str = "next,also,another,too,as well,one more,last one,thanks,thank you,nice,perfect,great,better,a bit,a little,slightly,more,less,\
    bigger,smaller,darker,lighter,should,needs,what about,应该,需要,另外,还有,接下来,下一个,顺便,谢谢,不错,很好,一点,一些,稍微,有点,多了";

/// Clause prefixes that deny a result without naming a new subject.
const DENIAL_PREFIXES: &str = "no,not,nothing,nah,it's not,it is not,it isn't,it doesn't,it does not,it won't,it didn't,that's not,that isn't,\
    i don't see,i can't see,i see no,doesn't,didn't,没有,没反应,没看到,不对,不是";

const STOP_WORDS: &str = "the and but for with that this when not are was has have does doesn don isn work working broken fails fix can you please its there";
const MAX_TOPIC_TERMS: usize = 48;

/// Returns whether `prose` asks for new work and mentions no defect to repair.
pub fn is_new_work(prose: &str) -> bool {
    has_instruction(prose)
        && (!mentions_problem(prose) || contains_any_phrase(prose, DISMISSAL_PHRASES))
}

/// A statement such as "The modal is behind the header" describes a defect without naming one.
pub fn describes_defect(prose: &str) -> bool {
    mentions_problem(prose) || !(has_instruction(prose) || changes_topic(prose))
}

pub fn mentions_problem(prose: &str) -> bool {
    split_clauses(prose).any(|clause| {
        contains_any_phrase(clause, PROBLEM_PHRASES)
            && !contains_any_phrase(clause, FEATURE_PHRASES)
    })
}

/// Reads two clauses, since the first can be a greeting or an acknowledgement.
pub fn has_instruction(prose: &str) -> bool {
    split_clauses(prose).take(2).any(is_instruction)
}

fn is_instruction(clause: &str) -> bool {
    starts_with_any_phrase(clause, INSTRUCTION_PREFIXES)
}

pub fn reports_persistence(prose: &str) -> bool {
    contains_any_phrase(prose, PERSISTENCE_PHRASES)
        && split_clauses(prose).any(|clause| {
            contains_any_phrase(clause, PERSISTENCE_PHRASES)
                && !contains_any_phrase(clause, PERSISTENCE_EXCEPTIONS)
                && !is_instruction(clause)
        })
}

pub fn reports_progress(prose: &str) -> bool {
    const NEGATIONS: &str = "not,no,hasn't,didn't,don't,said,没,不是,你说";
    contains_any_phrase(prose, PROGRESS_PHRASES)
        && split_clauses(prose).any(|clause| {
            contains_any_phrase(clause, PROGRESS_PHRASES) && !contains_any_phrase(clause, NEGATIONS)
        })
}

pub fn denies_result(prose: &str) -> bool {
    split_clauses(prose).take(2).any(|clause| starts_with_any_phrase(clause, DENIAL_PREFIXES))
}

pub fn changes_topic(prose: &str) -> bool {
    contains_any_phrase(prose, TOPIC_CHANGE_PHRASES)
}

/// Hashes the first content words and pairs of Han characters. The hashes are stored on disk, and
/// 12 bits are too few to identify a word.
pub fn hash_topic_terms(prose: &str) -> BTreeSet<u16> {
    let words = prose.split(|character: char| !character.is_ascii_alphanumeric());
    let content_words = words.filter(|word| {
        word.len() >= 3 && !STOP_WORDS.split(' ').any(|stop_word| stop_word == *word)
    });
    let han_runs = prose.split(|character| !is_han(character));
    let han_pairs = han_runs.flat_map(|run| {
        let pair_ends =
            run.char_indices().skip(1).map(|(offset, second)| offset + second.len_utf8());
        run.char_indices().zip(pair_ends).map(|((start, _), end)| &run[start..end])
    });
    let terms = han_pairs.chain(content_words.map(strip_inflection)).take(MAX_TOPIC_TERMS);
    terms.map(|term| (hash_text(term) & 0xfff) as u16).collect()
}

fn strip_inflection(word: &str) -> &str {
    let suffixes = ["ing", "ed", "es", "s", "e"];
    suffixes.iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word)
}

//! Decides whether a prompt leaves the approach to the agent. `phrases` defines the list syntax.

use crate::phrases::{
    contains_any_phrase, contains_phrase, may_contain_phrase, split_clauses,
    starts_with_any_phrase, starts_with_phrase,
};
use agent_events::text::is_han;

/// The default value of the `keywords` setting. In each language, the groups are: verbs of
/// invention, requests for a method, requests for an opinion, delegation, and goals of quality.
pub const DEFAULT_KEYWORDS: &str = "\
    ^design,^redesign,^architect,^rearchitect,^prototype,^refactor,^restructure,^rework,^overhaul,^revamp,^plan the,^plan a,^plan out,^plan how,^propose,\
    ^suggest,^recommend,^invent,^devise,^conceive,^sketch,^explore,^brainstorm,^pick,^choose,^decide,^weigh,^name these,^name this,^name our,^modernise,^modernize,\
    ^rethink,^reimagine,^think,come up with,dream up,work out how,figure out how,figure out a,flesh*out,a design for,good design,\
    an architecture,a plan for,a plan to,a strategy,a roadmap,an rfc,a dsl,an algorithm,a name for,good name,better name,\
    ^build*from scratch,^write*from scratch,^create*from scratch,^rewrite*from scratch,\
    how should,how would,how might,how could,how best,how can we,how do we make,how to approach,how to build,how to implement,how to structure,\
    how*should work,a way to,a way of,some way,best way,better way,good way,right way,another way,other ways,few ways,cleanest,smarter,sensible,\
    what approach,which approach,an approach,another approach,different approach,current approach,approaches,an alternative,some alternatives,\
    alternatives to,our options,the options for,trade-off,trade-offs,tradeoff,tradeoffs,pros*cons,somehow,\
    what should we,what should i use,what would you,what would a,where would you,should*look like,should we*or,should i*or,which*best,which*better,\
    what's best,the right abstraction,do you recommend,do you think,do you suggest,your take,your opinion,^thoughts,any ideas,some ideas,ideas for,\
    any suggestions,torn between,\
    up to you,you decide,your call,you see fit,as you like,however you,whatever way,open to,surprise me,be creative,your favourite,your favorite,\
    more elegant,nicer,do better,something better,something more,something different,fresh look,feel less,feel more,^make*more delightful,\
    ^make*more intuitive,^make*more engaging,^make*more maintainable,too generic,too ordinary,boring,\
    设计,架构,构思,规划,选型,取舍,重构,取名,起名,起个名,起*名字,给*命名,头脑风暴,调研,探索,琢磨,权衡,改造,重做,推倒重来,从零写,从零做,从零搭,从零实现,\
    从零开始写,从零开始做,从零开始搭,做*原型,出*方案,写*方案,个*方案,套*方案,什么方案,哪*方案,制定,路线图,拟*计划,数据模型,建模,^想一,想个,想想,\
    怎么做,如何做,怎么实现,如何实现,该怎么,该如何,该怎样,会怎么,还能怎么,怎么才能,怎样才能,如何才能,怎样让,如何让,怎么*比较好,怎么*最,\
    办法,思路,点子,主意,几种,更好的,别的做法,有没有别的,有没有更,能不能更,替代做法,最佳实践,从哪*入手,\
    什么*好,哪*好,哪*合适,还是*好,比较合适,比较合理,什么样,你怎么看,你觉得,有什么推荐,^推荐,给*点建议,你的建议,有什么建议,纠结,\
    你来定,你决定,你说了算,你看着,随你,自由发挥,不限,\
    有创意,点创意,有意思,有趣,优雅,清爽,新风格,太普通,太土,太无聊";

/// Phrases that, in any statement of a prompt, show that the approach is already decided.
const DECISION_PHRASES: &str = "follow this,follow that,follow the plan,follow the design,follow your,follow my,go with,go ahead with,proceed with,\
    stick to the plan,as planned,as agreed,as discussed,as designed,as proposed,we agreed,the following plan,the approved,implement this plan,\
    implement the plan,implement that plan,implement this design,implement that design,implement the design,use this approach,use that approach,\
    就按,就这么,就照,按这个,按那个,按此,按上面,按照上面,按照这个,按你的,按照你的,按刚才,照这个,按方案,按照方案,按计划,按设计,按照设计,\
    采用方案,就用方案,就用这个,执行方案,用第,选第,定好的,说好的,已经定了,已定,we discussed,讨论的方案,讨论过的,按*方案,照*方案";

/// Clause prefixes that mark mechanical work, a prohibition or approval.
const CLOSED_CLAUSE_PREFIXES: &str = "rename,reformat,format,bump,revert,delete,remove,move,translate,fix,update,commit,\
    don't,do not,no need,no,never,good,great,nice,\
    重命名,改名,格式化,回滚,删除,删掉,翻译,修复,更新,提交,不要,不用,无需,不需要,别,把命名,用方案,选方案";

/// Phrases that use a keyword for an existing thing, or for a change whose result is specified.
const KEYWORD_EXCEPTIONS: &str = "\
    design doc,design system,design tokens,refactor:,refactor*to use,refactor*into,restructure*into,rework*to use,pick up,\
    重命名,命名空间,命名为,设计稿,设计图,设计文档,设计师,设计系统,设计规范,架构文档,架构图,架构下,动态规划,路径规划,\
    重构之后,重构后,重构成,重构为,重构：,没办法,思路.";

/// Prefixes with which a short prompt tells the agent to continue.
const ACKNOWLEDGEMENT_PREFIXES: &str = "ok,okay,yes,yeah,yep,sure,fine,good,great,alright,thanks,go,do it,continue,proceed,sounds,looks,lgtm,\
    好,嗯,行,可以,是的,对,同意,继续,开始,没问题";

/// Maximum word count of a prompt that starts with one of [`ACKNOWLEDGEMENT_PREFIXES`].
const MAX_ACKNOWLEDGEMENT_WORDS: usize = 7;
/// Maximum word count of any other acknowledgement, such as the answer to a question.
const MAX_SHORT_ANSWER_WORDS: usize = 2;

/// Returns whether `prose` has a clause with one of `keywords` and leaves the approach undecided.
pub fn is_open_ended(prose: &str, keywords: &[String]) -> bool {
    let mut keywords: Vec<String> = keywords.iter().map(|keyword| keyword.to_lowercase()).collect();
    keywords.retain(|keyword| may_contain_phrase(prose, keyword));
    split_clauses(prose).any(|clause| is_open_ended_clause(clause, &keywords))
        && !contains_decision(prose)
}

/// Returns whether `prose` only tells the agent to continue, or is a short answer to it.
pub fn is_acknowledgement(prose: &str) -> bool {
    let max_word_count = if starts_with_acknowledgement(prose) {
        MAX_ACKNOWLEDGEMENT_WORDS
    } else {
        MAX_SHORT_ANSWER_WORDS
    };
    count_words(prose) <= max_word_count
        && !contains_decision(prose)
        && !split_clauses(prose).any(is_new_instruction)
}

pub fn starts_with_acknowledgement(prose: &str) -> bool {
    starts_with_any_phrase(prose, ACKNOWLEDGEMENT_PREFIXES)
}

fn is_open_ended_clause(clause: &str, keywords: &[String]) -> bool {
    // A configured keyword overrides the same phrase in a built-in list.
    let is_not_keyword = |phrase: &&str| !keywords.iter().any(|keyword| keyword == phrase);
    let is_active = |keyword: &String| {
        let mut exceptions = KEYWORD_EXCEPTIONS.split(',').filter(is_not_keyword);
        let last_literal = keyword.rsplit(['^', '*']).next().unwrap_or_default();
        !exceptions
            .any(|exception| exception.contains(last_literal) && contains_phrase(clause, exception))
    };
    let mut closed_prefixes = CLOSED_CLAUSE_PREFIXES.split(',').filter(is_not_keyword);
    keywords.iter().any(|keyword| contains_phrase(clause, keyword) && is_active(keyword))
        && !closed_prefixes.any(|prefix| starts_with_phrase(clause, prefix))
}

fn is_new_instruction(clause: &str) -> bool {
    starts_with_any_phrase(clause, CLOSED_CLAUSE_PREFIXES) && !starts_with_acknowledgement(clause)
}

/// Skips questions, because "Which design should we go with?" is not a decision.
fn contains_decision(prose: &str) -> bool {
    let sentences = prose.split_inclusive(['\n', '.', '?', '。', '？']);
    let mut statements = sentences.filter(|sentence| !sentence.ends_with(['?', '？']));
    statements.any(|statement| contains_any_phrase(statement, DECISION_PHRASES))
}

/// Counts two Han characters as one word.
pub fn count_words(prose: &str) -> usize {
    let han_count = prose.chars().filter(|character| is_han(*character)).count();
    let ascii_runs = prose.split(|character: char| !character.is_ascii_graphic());
    han_count.div_ceil(2) + ascii_runs.filter(|run| !run.is_empty()).count()
}

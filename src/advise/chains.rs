//! What worked: the next few calls of the episodes that went well.

use super::lesson::{Content, Lesson, Link};
use super::run::Run;
use crate::calls::{Call, Wording};

/// The most calls in a chain, replies aside.
const CALLS: usize = 4;
/// How many of them are shown of each chain after the best, if that tells it from the others.
const FEW_CALLS: usize = 2;
/// The least overlap of the words of two replies that say the same.
const SAME_REPLY: f32 = 0.5;

/// The distinct chains of `runs`, the best first. `rejected` is the tool that has just rejected the agent's call.
pub(super) fn chains<'r, 'a>(runs: &'r [Run<'a>], rejected: Option<&str>) -> Vec<Lesson<'r, 'a>> {
    let mut lessons = Vec::<Lesson>::new();
    for run in runs.iter().filter(|run| !run.episode.failed()) {
        let last = run.calls[..run.behind].iter().rposition(|call| Some(call.exchange.tool) == rejected);
        // What followed the tool's success is of no use yet, but the call that succeeded is.
        let chain = chain(&run.calls[last.unwrap_or(run.behind)..]);
        let Some(&Link { call, .. }) = chain.first() else { continue };
        let ending = |run: &Run| (run.episode.is_finished(), run.episode.outcome());
        match lessons.iter_mut().find(|lesson| is_repeat(chain_of(lesson), &chain)) {
            Some(lesson) => lesson.count += usize::from(ending(lesson.run) == ending(run)),
            None => lessons.push(Lesson { run, call, count: 1, content: Content::Chain(chain) }),
        }
    }
    // After the best, a chain that opens with a call not yet shown tells most.
    let (mut novel, mut others) = (Vec::<Lesson>::new(), Vec::new());
    for mut lesson in lessons {
        let is_shown = |call: &Call| {
            novel.iter().flat_map(|shown| calls(chain_of(shown))).any(|shown| shown.agrees(call))
        };
        let is_novel =
            novel.is_empty() || calls(chain_of(&lesson)).next().is_some_and(|first| !is_shown(first));
        if let Content::Chain(chain) = &mut lesson.content
            && is_novel
            && !novel.is_empty()
        {
            chain.truncate(FEW_CALLS + usize::from(chain[0].call.is_reply()));
        }
        if is_novel { novel.push(lesson) } else { others.push(lesson) }
    }
    novel.into_iter().chain(others).collect()
}

fn chain<'r, 'a>(ahead: &'r [Call<'a>]) -> Vec<Link<'r, 'a>> {
    let (mut chain, mut resumes) = (Vec::<Link>::new(), 0);
    for (index, call) in ahead.iter().enumerate() {
        if index < resumes {
            continue;
        }
        let length = calls(&chain).count();
        match chain.last_mut() {
            // The way from a rejection to the corrected call is a detour. Only a retry needed what came between.
            _ if call.was_rejected() => {
                let mended =
                    (index..ahead.len()).find(|&at| ahead[at].was_accepted() && ahead[at].is_like(call));
                resumes = mended.filter(|&at| ahead[at].exchange.text != call.exchange.text).unwrap_or(0);
                if mended.is_none() && length > 0 {
                    break;
                }
            }
            // A reply that comes first says what to ask. Later ones are long, and only marked.
            _ if !call.was_accepted() || call.is_reply() && index > 0 => {}
            Some(last) if last.call.agrees(call) => last.repeats += 1,
            _ if length == CALLS => break,
            last => {
                let since =
                    last.filter(|last| !last.call.is_reply()).map_or(usize::MAX, |last| last.call.position);
                let follows_reply =
                    ahead[..index].iter().any(|earlier| earlier.is_reply() && earlier.position > since);
                chain.push(Link { call, repeats: 0, follows_reply });
            }
        }
    }
    chain
}

fn chain_of<'l, 'r, 'a>(lesson: &'l Lesson<'r, 'a>) -> &'l [Link<'r, 'a>] {
    if let Content::Chain(chain) = &lesson.content { chain } else { &[] }
}

fn calls<'c, 'r, 'a>(chain: &'c [Link<'r, 'a>]) -> impl Iterator<Item = &'r Call<'a>> + 'c {
    chain.iter().map(|link| link.call).filter(|call| !call.is_reply())
}

fn is_repeat(shown: &[Link], chain: &[Link]) -> bool {
    let said = |chain: &[Link]| Wording::of(chain[0].call.exchange.text);
    match [shown, chain].map(|chain| calls(chain).next().is_some()) {
        [true, true] => calls(shown).zip(calls(chain)).all(|(one, other)| one.agrees(other)),
        [_, false] => shown[0].call.is_reply() && said(shown).overlap(&said(chain)) >= SAME_REPLY,
        [false, true] => false,
    }
}

//! What worked: the next few calls of the episodes that went well.

use super::lesson::{Content, Lesson, Link};
use super::likeness::Wording;
use super::run::{Call, Run};

/// The most calls in the best chain, replies aside, and in each of the others.
const CALLS: [usize; 2] = [4, 2];
/// Two chains are near-identical if this many of their first calls are.
const COMPARED: usize = 2;
/// The least overlap of the words of two replies that say the same.
const SAME_REPLY: f32 = 0.5;

/// The distinct chains of `runs`, the best first. `rejected` is the tool that has just rejected the agent's call.
pub(super) fn chains<'r, 'a>(runs: &'r [Run<'a>], rejected: Option<&str>) -> Vec<Lesson<'r, 'a>> {
    let mut lessons = Vec::<Lesson>::new();
    for run in runs.iter().filter(|run| !run.episode.failed()) {
        let last = run.calls[..run.behind].iter().rposition(|call| Some(call.exchange.tool) == rejected);
        // What followed the tool's success is of no use yet, but the call that succeeded is.
        let chain = chain(&run.calls[last.unwrap_or(run.behind)..], CALLS[lessons.len().min(1)]);
        let Some(&(call, _)) = chain.first() else { continue };
        let ending = |run: &Run| (run.episode.is_finished(), run.episode.outcome());
        match lessons.iter_mut().find(|lesson| is_repeat(chain_of(lesson), &chain)) {
            Some(lesson) => lesson.count += usize::from(ending(lesson.run) == ending(run)),
            None => lessons.push(Lesson { run, call, count: 1, content: Content::Chain(chain) }),
        }
    }
    // After the best, a chain that opens with a call not yet shown tells most.
    let is_new = |index: usize| {
        let shown = || lessons[..index].iter().flat_map(|lesson| calls(chain_of(lesson)));
        index == 0
            || calls(chain_of(&lessons[index]))
                .next()
                .is_some_and(|first| !shown().any(|call| call.is_like(first)))
    };
    let mut ranked = Vec::from_iter(Vec::from_iter((0..lessons.len()).map(is_new)).into_iter().zip(lessons));
    ranked.sort_by_key(|&(is_new, _)| !is_new);
    ranked.into_iter().map(|(_, lesson)| lesson).collect()
}

fn chain<'r, 'a>(ahead: &'r [Call<'a>], most: usize) -> Vec<Link<'r, 'a>> {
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
            // A reply that comes first says to ask before acting. Later ones are long, and say little.
            _ if !call.was_accepted() || call.is_reply() && index > 0 => {}
            Some((last, times)) if last.is_like(call) => *times += 1,
            _ if length == most => break,
            _ => chain.push((call, 1)),
        }
    }
    chain
}

fn chain_of<'l, 'r, 'a>(lesson: &'l Lesson<'r, 'a>) -> &'l [Link<'r, 'a>] {
    if let Content::Chain(chain) = &lesson.content { chain } else { &[] }
}

fn calls<'c, 'r, 'a>(chain: &'c [Link<'r, 'a>]) -> impl Iterator<Item = &'r Call<'a>> + 'c {
    chain.iter().map(|&(call, _)| call).filter(|call| !call.is_reply())
}

fn is_repeat(shown: &[Link], chain: &[Link]) -> bool {
    let said = |chain: &[Link]| Wording::of(chain[0].0.exchange.text);
    match [shown, chain].map(|chain| calls(chain).next().is_some()) {
        [true, true] => calls(shown).zip(calls(chain)).take(COMPARED).all(|(one, other)| one.is_like(other)),
        [_, false] => shown[0].0.is_reply() && said(shown).overlap(&said(chain)) >= SAME_REPLY,
        [false, true] => false,
    }
}

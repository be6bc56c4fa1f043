//! Hits and whole episodes as text for a language model, within a budget.

use super::gist::{Gist, NOTHING};
use crate::conversation::exchange::Exchange;
use crate::error::{Error, Result};
use crate::text::quoted;
use crate::{EpisodeView, Secrets, StepView, TextHit};

const TASK_BYTES: usize = 160;
const NARROWEST: usize = 40;
/// The steps that a page of an episode tries to show, at the least.
const STEPS: usize = 12;
/// Room for the line that says how to go on.
const FOOTER_BYTES: usize = 64;

/// Renders the hits of a [search](crate::Snapshot::search_text) in at most `budget` bytes: where each is, what
/// matched, and what was done next. It needs the feature `import`.
///
/// Stored text is quoted and its secrets are masked, as in a [briefing](crate::Snapshot::advise). There are no
/// placeholders.
pub fn render_hits(hits: &[TextHit], budget: usize) -> Result<String> {
    let (mut page, mut gist) = (String::new(), Gist { placeholders: None });
    let width = (budget / hits.len().max(1) / 3).max(NARROWEST);
    for hit in hits {
        // A snippet may begin inside a secret.
        let (masked, snippet) = (Secrets::new().mask(hit.text()), hit.snippet().text);
        let found = if masked.contains(snippet.trim_matches('…')) { &snippet } else { &*masked };
        let step = hit.step().map_or(0, StepView::position);
        let mut entry =
            format!("- {}, step {step}\n", heading(&mut gist, hit.episode(), width.min(TASK_BYTES)));
        entry += &format!("  {}: {}\n", hit.field().name(), gist.text(found, width * 3 / 2));
        for call in Exchange::of(&hit.next_action()?.unwrap_or_default(), None).iter().take(1) {
            entry += &format!("  then: {}\n", gist.call(call, width, NOTHING));
        }
        if page.len() + entry.len() > budget {
            break;
        }
        page += &entry;
    }
    Ok(page)
}

/// Renders an episode's steps from position `first` on, in at most `budget` bytes, as [`render_hits`] does. If more
/// steps follow, the last line says where to go on.
pub fn render_episode(episode: &EpisodeView, first: usize, budget: usize) -> Result<String> {
    let (count, mut gist) = (episode.step_count(), Gist { placeholders: None });
    if first >= count.max(1) {
        let problem = format!("it has {count} steps, numbered from 0");
        return Err(Error::Invalid { place: format!("episode {:?}, step {first}", episode.id()), problem });
    }
    let mut width = (budget / (count - first).clamp(1, STEPS) / 2).max(NARROWEST);
    let mut page = format!("{}, {count} steps\n", heading(&mut gist, episode, budget / 8));
    let mut position = first;
    while let Some(step) = episode.steps_in(position..position + 1)?.pop() {
        let entry = step_entry(&mut gist, &step, width);
        if page.len() + entry.len() + FOOTER_BYTES <= budget {
            page += &entry;
            position += 1;
        } else if position == first && width > NARROWEST {
            width /= 2;
        } else {
            page += &format!("It goes on from step {}.\n", position.max(first + 1).min(count - 1));
            break;
        }
    }
    page.truncate(page[..page.floor_char_boundary(budget)].rfind('\n').map_or(0, |end| end + 1));
    Ok(page)
}

fn heading(gist: &mut Gist, episode: &EpisodeView, width: usize) -> String {
    let ending = match (episode.is_finished(), episode.outcome()) {
        (false, _) => " (unfinished)".into(),
        (_, Some(_)) if episode.failed() => " (failed)".into(),
        (_, outcome) => outcome.map(|outcome| format!(" (outcome {outcome})")).unwrap_or_default(),
    };
    let id = quoted(&Secrets::new().mask(episode.id()));
    format!("Episode {id}{ending}, task {}", gist.text(episode.task().unwrap_or_default(), width))
}

fn step_entry(gist: &mut Gist, step: &StepView, width: usize) -> String {
    let mut entry = format!("Step {}\n", step.position());
    entry.extend(step.observation().map(|seen| format!("  saw: {}\n", gist.result(seen, width, NOTHING))));
    let calls = Exchange::of(step.action().unwrap_or_default(), None);
    for call in calls.iter().take(STEPS) {
        entry += &format!("  did: {}\n", gist.call(call, width / calls.len().min(3), NOTHING));
    }
    entry.extend((calls.len() > STEPS).then(|| format!("  and {} more calls\n", calls.len() - STEPS)));
    entry
}

//! Keeps many tools out of each request. The tools of the largest sources are hidden, until the model
//! finds them.

use std::collections::BTreeMap;

use super::{Catalogue, OfferedTool, Target};
use crate::contract::chat::Tool;

/// The most that a request holds of tools that nobody searched for: about 10,000 tokens.
const MAX_SHOWN_BYTES: usize = 32 << 10;
/// With the found tools and the planner's own, this stays within the 128 that OpenAI takes.
const MAX_SHOWN_TOOLS: usize = 64;
const MAX_FOUND_TOOLS: usize = 40;
const MAX_NAMES_BYTES: usize = 4 << 10;
/// A word in a tool's name counts this many times one in its description.
const NAME_WEIGHT: f64 = 3.0;

impl Catalogue {
    /// The tools of the next request. Found ones come last, so that the others keep their places.
    pub fn current(&self) -> Vec<Tool> {
        let shown = self.tools.iter().filter(|tool| !tool.is_hidden);
        let found =
            (self.found.iter()).filter_map(|name| self.tool(name).filter(|it| it.is_hidden));
        shown.chain(found).map(OfferedTool::definition).collect()
    }

    pub fn hidden_count(&self) -> usize {
        let is_left_out =
            |tool: &&OfferedTool| tool.is_hidden && !self.found.contains(&tool.name.offered);
        self.tools.iter().filter(is_left_out).count()
    }

    /// Adds the tools that best fit `query` to [`Self::current`], and returns them.
    pub fn find(&mut self, query: &str, limit: usize) -> Vec<Tool> {
        let best = ranked(&self.tools, query)
            .into_iter()
            .take(limit.min(MAX_FOUND_TOOLS));
        let best = Vec::from_iter(best.map(OfferedTool::definition));
        best.iter().for_each(|tool| self.reveal(&tool.name));
        best
    }

    /// Adds a hidden tool to [`Self::current`]. Past a limit, the one that was found first makes room.
    pub fn reveal(&mut self, name: &str) {
        if self.tool(name).is_some_and(|it| it.is_hidden) && !self.found.iter().any(|it| it == name)
        {
            self.found.push(name.to_owned());
            self.found
                .drain(..self.found.len().saturating_sub(MAX_FOUND_TOOLS));
        }
    }

    /// Hides whole sources, and names their tools in the guidance.
    pub(super) fn hide_excess(&mut self) {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        let tools = self.tools.iter_mut();
        for tool in tools.filter(|tool| !matches!(tool.target, Target::Skills)) {
            sources.entry(tool.source).or_default().push(tool);
        }
        let size = |tool: &&mut OfferedTool| {
            tool.name.offered.len() + tool.description.len() + tool.schema.to_string().len()
        };
        let sized = |(source, tools): (usize, Vec<_>)| {
            (tools.iter().map(size).sum::<usize>(), source, tools)
        };
        let mut sources = Vec::from_iter(sources.into_iter().map(sized));
        sources.sort_by_key(|(size, ..)| *size);
        let (mut bytes, mut count) = (0, 0);
        sources.retain(|(size, _, tools)| {
            let fits = bytes + size <= MAX_SHOWN_BYTES && count + tools.len() <= MAX_SHOWN_TOOLS;
            if fits {
                (bytes, count) = (bytes + size, count + tools.len());
            }
            !fits
        });
        let room = MAX_NAMES_BYTES / sources.len().max(1);
        for (_, source, tools) in &mut sources {
            tools.iter_mut().for_each(|tool| tool.is_hidden = true);
            let mut names =
                Vec::from_iter(tools.iter().map(|it| it.name.offered.as_str())).join(", ");
            if names.len() > room {
                names.replace_range(names[..room].rfind(' ').unwrap_or(0).., " …");
            }
            let (title, count) = (&self.sources[*source].title, tools.len());
            self.guidance += &format!("\nThere are {count} tools of {title}: {names}\n");
        }
    }
}

/// The tools that share a word with `query`, the best first. A rare word counts for more.
fn ranked<'a>(tools: &'a [OfferedTool], query: &str) -> Vec<&'a OfferedTool> {
    let texts = tools
        .iter()
        .map(|it| (stems(&it.name.full), stems(&it.description)));
    let texts = Vec::from_iter(texts);
    let named = Vec::from_iter(
        query
            .split([' ', ',', ':', '`'])
            .filter(|it| !it.is_empty()),
    );
    let mut scores = Vec::from_iter(tools.iter().map(|tool| {
        let name = &tool.name.offered;
        let is_named = |word: &&str| {
            name == word || (word.contains(['_', '-']) && name.ends_with(&format!("__{word}")))
        };
        (named.iter().any(is_named), 0.0, tool)
    }));
    for stem in stems(query).iter().take(MAX_FOUND_TOOLS) {
        let weights = Vec::from_iter(texts.iter().map(|(name, description)| {
            f64::from(name.contains(stem)) * NAME_WEIGHT + f64::from(description.contains(stem))
        }));
        let holders = weights.iter().filter(|it| **it > 0.0).count();
        let rarity = (1.0 + tools.len() as f64 / holders.max(1) as f64).ln();
        (scores.iter_mut().zip(weights)).for_each(|(it, weight)| it.1 += weight * rarity);
    }
    scores.retain(|(is_named, score, _)| *is_named || *score > 0.0);
    scores.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    scores.into_iter().map(|(.., tool)| tool).collect()
}

/// The words of prose or of a name in any case, without the endings of English.
fn stems(text: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for letter in text.chars() {
        spaced.extend((was_lower && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        was_lower = letter.is_lowercase();
    }
    let stem = |word: &str| {
        let endings = ["ies", "ing", "es", "ed", "s", "e", "y"].into_iter();
        let mut stems = endings.filter_map(|ending| word.strip_suffix(ending));
        stems
            .find(|stem| stem.len() >= 3)
            .unwrap_or(word)
            .to_owned()
    };
    let words = spaced.split(|it: char| !it.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_and_a_sentence_give_the_same_stems() {
        assert_eq!(stems("listRepositories"), stems("Lists repository"));
        assert_eq!(stems("create_issue"), stems("creating issues."));
    }
}

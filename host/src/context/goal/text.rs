//! Sorts the lines of a goal, often an issue, by how much they say about the code to change.

pub struct GoalText {
    /// The whole goal, without the HTML comments in which issue templates leave their instructions.
    pub whole: String,
    pub title: String,
    /// Everything below the title. The next three fields divide it between them.
    pub body: String,
    pub prose: String,
    /// Fenced code and output, most of which is only background.
    pub pasted: String,
    /// The headings, check boxes and versions that a template asks of every report.
    pub form: String,
}

impl GoalText {
    pub fn new(goal: &str) -> Self {
        let whole = without_comments(goal).trim().to_owned();
        let (title, body) = whole.split_once('\n').unwrap_or((&whole, ""));
        let (mut prose, mut pasted, mut form) = Default::default();
        let mut is_fenced = false;
        for line in body.split_inclusive('\n') {
            is_fenced ^= line.matches("```").count() % 2 == 1;
            let part: &mut String = match is_fenced {
                _ if is_form(line.trim()) => &mut form,
                true => &mut pasted,
                false => &mut prose,
            };
            part.push_str(line);
        }
        Self {
            title: title.to_owned(),
            body: body.to_owned(),
            prose,
            pasted,
            form,
            whole,
        }
    }
}

/// The words that hyphens or underscores join, such as `--dry-run` and `prefer-const`.
pub fn joined_words(text: &str) -> impl Iterator<Item = &str> {
    let joins = |character: char| matches!(character, '-' | '_');
    text.split(move |character: char| !character.is_alphanumeric() && !joins(character))
        .filter(move |word| word.contains(joins) && word.contains(char::is_alphabetic))
}

fn is_form(line: &str) -> bool {
    const SHORTEST_SENTENCE: usize = 6;
    let is_bold =
        |mark: &&str| line.starts_with(mark) && line.trim_end_matches(':').ends_with(mark);
    let is_marked = ["##", "- [x]", "- [X]", "- [ ]"]
        .iter()
        .any(|mark| line.starts_with(mark));
    let words = (line.split_whitespace()).filter(|word| word.chars().all(char::is_alphabetic));
    // A path with a version in it is a line of a trace.
    let is_label = words.count() < SHORTEST_SENTENCE && !line.contains('/');
    is_marked || ["**", "__"].iter().any(is_bold) || (is_label && gives_version(line))
}

fn gives_version(line: &str) -> bool {
    let numbers = line.split(|character: char| !character.is_ascii_digit() && character != '.');
    let parts = numbers.map(|number| number.split('.').filter(|part| !part.is_empty()).count());
    let enough = if line.to_lowercase().contains("version") {
        1
    } else {
        3
    };
    parts.max().is_some_and(|parts| parts >= enough)
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once("<!--")
        && let Some((_, after)) = rest.split_once("-->")
    {
        kept.push_str(before);
        text = after;
    }
    kept + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issue_is_sorted_into_prose_pasted_text_and_form() {
        let text = GoalText::new(
            "Totals are off\n<!-- be brief -->### Steps\n- [x] I searched\nNode 20.1.0\n\
             It rounds 1.5 down.\n```\ntotal()\n```\n**Expected:**\n",
        );
        assert_eq!(text.title, "Totals are off");
        assert_eq!(text.prose, "It rounds 1.5 down.\n```\n");
        assert_eq!(text.pasted, "```\ntotal()\n");
        assert_eq!(
            text.form,
            "### Steps\n- [x] I searched\nNode 20.1.0\n**Expected:**"
        );
    }
}

//! Reads the `NEED: path` lines by which a model asks for files.

/// This exceeds a round's room, so a whole file is limited by bytes and not by lines.
const WHOLE_FILE_LINES: u32 = 2000;
const EDIT_MARKERS: [&str; 4] = ["+++ ", "diff --git ", "<<<<<<<", "*** Begin Patch"];
/// Markdown that models wrap around a line or a path.
const DECORATION: [char; 5] = [' ', '\t', '`', '*', '"'];

#[derive(Debug, PartialEq)]
pub struct Need<'a> {
    pub path: &'a str,
    pub first_line: u32,
    pub lines: u32,
}

/// The files that a reply asks for. A reply that holds an edit asks for none, whatever its lines say.
pub fn read(reply: &str) -> Vec<Need<'_>> {
    let mut needs = Vec::new();
    for line in reply.lines() {
        if EDIT_MARKERS
            .iter()
            .any(|marker| line.trim_start().starts_with(marker))
        {
            return Vec::new();
        }
        let line = line.trim_start_matches('-').trim_matches(DECORATION);
        let asked = line.strip_prefix("NEED:").unwrap_or_default();
        for need in asked.split(", ").filter_map(need) {
            if !needs.contains(&need) {
                needs.push(need);
            }
        }
    }
    needs
}

fn need(text: &str) -> Option<Need<'_>> {
    let text = text.trim_matches(DECORATION);
    let whole = Need {
        path: text,
        first_line: 1,
        lines: WHOLE_FILE_LINES,
    };
    (!text.is_empty()).then(|| range(text).unwrap_or(whole))
}

fn range(text: &str) -> Option<Need<'_>> {
    let (path, range) = text.rsplit_once(':')?;
    let (first, last) = range.split_once('-').unwrap_or((range, ""));
    let first_line = first.trim().parse::<u32>().ok()?.max(1);
    let lines = match last.trim().parse::<u32>() {
        Ok(last) => last.saturating_sub(first_line) + 1,
        Err(_) => WHOLE_FILE_LINES,
    };
    Some(Need {
        path: path.trim_matches(DECORATION),
        first_line,
        lines,
    })
}

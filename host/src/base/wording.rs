//! Phrases that many messages share.

use std::time::Duration;

/// Lists names in the form "a, b and 3 more".
pub fn first_few<T: ToString>(names: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(limit).map(|name| name.to_string()));
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        1..60 => format!("{:.1} s", duration.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_past_the_limit_are_counted() {
        let lists = [0, 2, 5].map(|count| first_few(0..count, 2));
        assert_eq!(lists, ["", "0, 1", "0, 1 and 3 more"]);
    }
}

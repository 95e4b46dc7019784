//! Phrases that many messages share.

/// Lists names in the form "a, b and 3 more".
pub fn first_few<T: ToString>(names: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(limit).map(|name| name.to_string()));
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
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

//! Tool names that every vendor takes: at most 64 letters, digits, `_` and `-`, with a letter or
//! `_` first.

use std::collections::HashSet;

use crate::base::stored::sha256;

const MAX_BYTES: usize = 64;
const DIGEST_BYTES: usize = 8;

/// Returns a distinct name for each of `wanted`. A name that is already acceptable is kept.
pub fn acceptable(wanted: &[&str]) -> Vec<String> {
    let plain: Vec<_> = wanted.iter().map(|name| plain(name)).collect();
    let untouched: HashSet<_> = (wanted.iter().zip(&plain))
        .filter_map(|(wanted, plain)| (wanted == plain).then_some(*wanted))
        .collect();
    let mut taken = HashSet::new();
    let choose = |(wanted, plain): (&&str, &String)| {
        let is_anothers = plain != wanted && untouched.contains(plain.as_str());
        let (mut name, mut digest) = (plain.clone(), (*wanted).to_owned());
        let mut needs_digest = is_anothers || name.len() > MAX_BYTES;
        while needs_digest || !taken.insert(name.clone()) {
            digest = sha256(digest.as_bytes());
            let start = &plain[..plain.len().min(MAX_BYTES - DIGEST_BYTES - 1)];
            name = format!("{start}_{}", &digest[..DIGEST_BYTES]);
            needs_digest = untouched.contains(name.as_str());
        }
        name
    };
    wanted.iter().zip(&plain).map(choose).collect()
}

fn plain(name: &str) -> String {
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
    if name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_') {
        name
    } else {
        format!("_{name}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_plain_short_and_distinct() {
        let long = ["x".repeat(70) + "a", "x".repeat(70) + "b"];
        let wanted = [
            "a.b", "a_b", "a/b", "a_b", "get-sum", "é", "9", &long[0], &long[1],
        ];
        let names = acceptable(&wanted);
        assert_eq!([&names[1], &names[4], &names[6]], ["a_b", "get-sum", "_9"]);
        assert_eq!(names.iter().collect::<HashSet<_>>().len(), wanted.len());
        let rule = regex::Regex::new("^[A-Za-z_][A-Za-z0-9_-]{0,63}$").unwrap();
        assert!(names.iter().all(|name| rule.is_match(name)), "{names:?}");
    }
}

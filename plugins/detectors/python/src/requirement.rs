//! One line of requirements, such as `Django[argon2] >=5.1, <6`.

use std::cmp::Ordering;

/// The package that a line names, normalised for comparison. It is empty for an option line.
pub fn name(line: &str) -> String {
    split(line).0.to_ascii_lowercase().replace(['_', '.'], "-")
}

/// Whether the line requires a package by name on every system. An option, a path or a line with a
/// marker does not.
pub fn is_unconditional(line: &str) -> bool {
    let (name, rest) = split(line);
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && !rest.starts_with(['+', ':', '/'])
        && ![".whl", ".gz", ".zip"]
            .iter()
            .any(|ending| name.ends_with(ending))
        && !rest.contains(';')
}

/// Whether `version` is outside the line's bounds. Only versions of plain numbers are compared.
pub fn excludes(line: &str, version: &str) -> bool {
    let rest = split(line).1;
    let bounds = rest.rsplit(']').next().unwrap_or(rest);
    let bounds = bounds.split(['#', '\\']).next().unwrap_or(bounds);
    bounds
        .split(',')
        .any(|bound| admits(bound.trim(), version) == Some(false))
}

fn split(line: &str) -> (&str, &str) {
    let line = line.trim();
    let is_beyond =
        |character: char| !character.is_ascii_alphanumeric() && !"-_.".contains(character);
    line.split_at(line.find(is_beyond).unwrap_or(line.len()))
}

fn admits(bound: &str, version: &str) -> Option<bool> {
    let (operator, limit) = bound.split_at(bound.find(|first: char| first.is_ascii_digit())?);
    let numbers = |text: &str| {
        text.split('.')
            .map(|part| part.parse().ok())
            .collect::<Option<Vec<u64>>>()
    };
    let (mut version, mut limit) = (numbers(version)?, numbers(limit)?);
    let series = limit.len() - 1;
    let length = version.len().max(limit.len());
    version.resize(length, 0);
    limit.resize(length, 0);
    let order: Ordering = version.cmp(&limit);
    Some(match operator.trim() {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        ">=" => order.is_ge(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        "<" => order.is_lt(),
        "~=" => order.is_ge() && version[..series] == limit[..series],
        _ => return None,
    })
}

//! Finds the packages of a workspace that a change to one package can break.

/// The folders of the packages that depend on the one in `changed`, nearest first. `packages` maps
/// each package's folder to the folders of its direct dependencies.
pub fn dependents(changed: &str, packages: &[(String, Vec<String>)]) -> Vec<String> {
    let mut reached = vec![changed.to_owned()];
    let mut next = 0;
    while let Some(used) = reached.get(next).cloned() {
        for (folder, uses) in packages {
            if uses.contains(&used) && !reached.contains(folder) {
                reached.push(folder.clone());
            }
        }
        next += 1;
    }
    reached.split_off(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::owned;

    #[test]
    fn dependents_are_followed_through_others_and_around_a_circle() {
        let packages = [
            ("app", owned(&["ui"])),
            ("ui", owned(&["core"])),
            ("core", owned(&["app"])),
            ("alone", owned(&[])),
        ]
        .map(|(folder, uses)| (folder.to_owned(), uses));
        assert_eq!(dependents("core", &packages), ["ui", "app"]);
        assert!(dependents("alone", &packages).is_empty());
    }
}

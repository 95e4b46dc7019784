use super::*;

#[test]
fn system_prompt() {
    insta::assert_snapshot!(planning::system_prompt::<Pipeline>());
}

#[test]
fn needs_are_read_through_markdown() {
    let reply = "I must see:\r\n- **NEED:** `a b.js`, c.rs:20-29\r\nNEED: d.py:0\nNEED: a b.js\nNEED:\nI NEED: x";
    let needs = needs::read(reply);
    let read: Vec<_> = needs
        .iter()
        .map(|need| (need.path, need.first_line, need.lines))
        .collect();
    assert_eq!(
        read,
        [("a b.js", 1, 2000), ("c.rs", 20, 10), ("d.py", 1, 2000)]
    );
}

#[test]
fn a_line_of_a_patch_asks_for_nothing() {
    let reply = "--- a/notes\n+++ b/notes\n@@ -1 +1 @@\n-NEED: milk\n+NEED: tea\n";
    assert_eq!(needs::read(reply), []);
}

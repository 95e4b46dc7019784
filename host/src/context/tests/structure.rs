//! Recognising definitions, and cutting files into blocks.

use crate::context::syntax::blocks::blocks;
use crate::context::syntax::definitions::definition;

#[test]
fn definitions_are_recognised_across_languages() {
    for line in [
        "    async def total(self, items):",
        "class total(Base):",
        "total = 3",
        "export default async function total(items) {",
        "export const total = 3;",
        "  const total = (items) => {",
        "Cart.prototype.total = function (items) {",
        "  private total<T>(items: T[]): number {",
        "export interface total {",
        "    pub(crate) const fn total(&self) -> u32 {",
        "pub static total: u32 = 3;",
        "func (c *Cart) total(items []Item) int {",
        "type total struct {",
        "    public static int total(List<Item> items) {",
        "static int total(struct item *items)",
    ] {
        assert_eq!(
            definition(line).map(|found| found.name),
            Some("total"),
            "{line}"
        );
    }
}

#[test]
fn uses_are_not_definitions() {
    for line in [
        "  if (total(items)) {",
        "  } else if (ready) {",
        "    total(items, {",
        "    total = 3",
        "  items.forEach(function (item) {",
        "const total = require('./total');",
        "    class of the item that is counted",
        "mod total;",
    ] {
        assert_eq!(definition(line), None, "{line}");
    }
}

#[test]
fn blocks_cover_a_file_and_keep_a_function_with_its_comments() {
    let method = "    @cached\n    def total(\n        self,\n    ):\n        \"\"\"Sum.\n\ndef inside():\n\"\"\"\n        return 1\n\n";
    let function = "/// Sums.\nfn total<T>()\nwhere\n    T: Add,\n{\n    let add = || {};\n}\n\n";
    for (before, wanted, after) in [
        ("class Cart:\n", method, "x = 1"),
        ("use a;\n", function, "fn b() {}\n"),
    ] {
        let text = [before, wanted, after].concat();
        let pieces: Vec<&str> = blocks(&text)
            .into_iter()
            .map(|block| &text[block.bytes])
            .collect();
        assert_eq!(pieces, [before, wanted, after]);
    }
}

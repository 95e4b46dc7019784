// Offers tools to a model. The `programs`, `proposals` and `web` interfaces offer the other
// effects, and each works only if `describe` declares it.

import { read } from "brass:agent/files@1.2.0";

const schema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };

/** @type {typeof import("brass:agent/plugin@1.2.0")} */
export const plugin = {
  identify: () => ({ name: "{{name}}", version: "0.1.0", summary: "Counts the lines of a file" }),
};

/** @type {typeof import("brass:agent/tool@1.2.0")} */
export const tool = {
  describe: () => ({ readsRepository: true, commandPatterns: [], proposesEdits: false, hosts: [] }),
  definitions: () => [{ name: "count_lines", description: "Counts a file's lines.", schema: JSON.stringify(schema) }],
  call(_name, json) {
    const { path } = JSON.parse(json);
    if (typeof path !== "string") throw "`path` is missing";
    try {
      return `${read(path, 1, 1).totalLines} lines`;
    } catch (error) {
      // A refusal arrives as `payload`, and a thrown string becomes this function's own error.
      const { payload } = /** @type {Record<string, any>} */ (error);
      throw payload?.val ?? String(error);
    }
  },
};

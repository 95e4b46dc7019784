// Recognises a kind of project and names the commands that validate it.

import { exists } from "brass:agent/repository@1.2.0";

/** The file that marks a project of this kind. */
const MANIFEST = "{{name}}.toml";

/** @type {typeof import("brass:agent/plugin@1.2.0")} */
export const plugin = {
  identify: () => ({ name: "{{name}}", version: "0.1.0", summary: `Projects with a ${MANIFEST}` }),
};

/** @type {typeof import("brass:agent/detector@1.2.0")} */
export const detector = {
  markers: () => [MANIFEST],
  commandPatterns: () => ["{{name}} test"],

  detect({ directory }) {
    const path = directory === "." ? MANIFEST : `${directory}/${MANIFEST}`;
    if (!exists(path)) return [];
    return [
      {
        stack: "{{name}}",
        root: directory,
        evidence: [path],
        commands: [{ kind: "test", argv: ["{{name}}", "test"], directory, reason: `the tests of ${path}` }],
        sources: [],
        members: [],
        warnings: [],
      },
    ];
  },
};

// PHP projects whose composer.json has a test, analysis or lint script.

import { exists, readText } from "brass:agent/repository@1.2.0";

/** @import { Command, CommandKind } from "brass:agent/project@1.2.0" */

const MANIFEST = "composer.json";

/** @type {[string, CommandKind][]} */
const SCRIPTS = [
  ["test", "test"],
  ["check", "health"],
  ["analyse", "typecheck"],
  ["phpstan", "typecheck"],
  ["lint", "lint"],
];

/** @type {typeof import("brass:agent/plugin@1.2.0")} */
export const plugin = {
  identify: () => ({ name: "composer", version: "0.1.0", summary: "PHP projects under Composer" }),
};

/** @type {typeof import("brass:agent/detector@1.2.0")} */
export const detector = {
  markers: () => [MANIFEST],
  commandPatterns: () => SCRIPTS.map(([name]) => `composer run-script ${name}`),

  detect({ directory }) {
    const path = directory === "." ? MANIFEST : `${directory}/${MANIFEST}`;
    if (!exists(path)) return [];
    const scripts = readScripts(path);
    /** @type {Command[]} */
    const commands = SCRIPTS.filter(([name]) => scripts[name]).map(([name, kind]) => ({
      kind,
      argv: ["composer", "run-script", name],
      directory,
      reason: `the "${name}" script of ${path}`,
      definition: [scripts[name]].flat().join("\n"),
    }));
    return [
      {
        stack: "php",
        root: directory,
        packageManager: "composer",
        evidence: [path],
        commands,
        sources: ["**/*.php"],
        members: [],
        warnings: [],
      },
    ];
  },
};

/**
 * @param {string} path
 * @returns {Record<string, string | string[]>}
 */
function readScripts(path) {
  try {
    return JSON.parse(readText(path)).scripts ?? {};
  } catch (error) {
    // A thrown string becomes the error that `detect` returns. Anything else would trap.
    throw `${path} does not parse: ${error}`;
  }
}

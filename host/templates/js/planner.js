// Decides what a run does. The `files`, `commands` and `patches` interfaces offer the other steps.

import { complete } from "brass:agent/model@1.2.0";
import { goal } from "brass:agent/task@1.2.0";

/** @type {typeof import("brass:agent/plugin@1.2.0")} */
export const plugin = {
  identify: () => ({ name: "{{name}}", version: "0.1.0", summary: "Passes the goal to the model and changes nothing" }),
};

/** @type {typeof import("brass:agent/planner@1.2.0")} */
export const planner = {
  plan() {
    try {
      const messages = [{ tag: /** @type {const} */ ("user"), val: goal() }];
      return complete("explain", { system: "Answer briefly.", messages, tools: [] }).turn.text;
    } catch (error) {
      // A WIT error arrives as `payload`, and a thrown string becomes this function's own.
      const { payload } = /** @type {Record<string, unknown>} */ (error);
      throw JSON.stringify(payload ?? String(error));
    }
  },
};

// Translates between the host's chat types and one vendor's wire format.
//
// As it stands it answers without the network. To call a service, give its address in `describe`,
// return a request from `request`, and read the response in `head` and `feed`.

/** @import { Conversation, Delta, Reply, Service, Settings } from "brass:agent/provider@1.2.0" */

/** @type {typeof import("brass:agent/plugin@1.2.0")} */
export const plugin = {
  identify: () => ({ name: "{{name}}", version: "0.1.0", summary: "Counts the messages that it is sent" }),
};

/** One attempt at one request. */
class Exchange {
  messages = 0;

  /**
   * @param {Settings} _settings
   * @param {Conversation} conversation
   */
  static start(_settings, conversation) {
    const exchange = new Exchange();
    exchange.messages = conversation.messages.length;
    return exchange;
  }

  request() {
    return undefined;
  }

  head() {}

  /** @returns {Delta} */
  feed() {
    return { text: "", reasoning: "", done: false };
  }

  /** @returns {Reply} */
  finish() {
    return { turn: { text: `Messages received: ${this.messages}`, toolCalls: [] }, stop: "complete" };
  }
}

export const provider = {
  /** @returns {Service} */
  describe: () => ({ auth: { tag: "none" }, keyVariables: [] }),
  Exchange,
};

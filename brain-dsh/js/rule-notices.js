// Shows the user the rules that the agent pins, and the addon's warnings: on standard error, and in the web UI until they are dismissed.

export class RuleNotices {
  /** @type {Set<string>} */
  #notices = new Set();

  /** @param {import('./addon-client.js').AddonClient} client */
  constructor(client) {
    this.client = client;
  }

  /** Fetches the notices of `session` from the addon. @param {import('./bridge.js').Session} session */
  async collectNotices(session) {
    for (const notice of await this.client.sendRequest(session, { op: 'takeRuleNotices' })) this.showNotice(notice);
  }

  /** @param {string} notice */
  showNotice(notice) {
    console.error(notice);
    this.#notices.add(notice);
  }

  listNotices() {
    return [...this.#notices];
  }

  /** @param {string} notice */
  dismissNotice(notice) {
    this.#notices.delete(notice);
  }
}

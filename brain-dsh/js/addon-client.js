// Serializes requests to the native addon.
import { toJson } from './bridge.js';
import { getHostState } from './session.js';

/**
 * @typedef {import('./bridge.js').Session} Session
 * @typedef {import('./bridge.js').Plugin & { ask(request: string): Promise<string>,
 *   panel(request: string): Promise<string>, getToolDefinitions(): string, getPromptSection(): string,
 *   close(): void }} Addon
 * @typedef {{ op: string, [member: string]: unknown }} Operation
 */

export class AddonClient {
  /** @param {import('./bridge.js').Bridge} bridge @param {Addon} addon */
  constructor(bridge, addon) {
    this.bridge = bridge;
    this.addon = addon;
  }

  /**
   * Runs `operation` after the queued events of `session`. Rejects with a message for the user or the model.
   * @param {Session} session
   * @param {Operation} operation
   * @param {object} [extraState] Additional members of `HostSessionState`.
   * @returns {Promise<any>}
   */
  async sendRequest(session, operation, extraState) {
    await this.bridge.waitForQueue(session);
    return JSON.parse(await this.addon.ask(this.#serializeRequest(session, operation, extraState)));
  }

  /** Resolves to the response as JSON text. @param {Session | undefined} session @param {Operation} operation */
  sendPanelRequest(session, operation) {
    return this.addon.panel(session ? this.#serializeRequest(session, operation) : toJson({ question: operation }));
  }

  /** @param {Session} session @param {Operation} operation @param {object} [extraState] */
  #serializeRequest(session, operation, extraState) {
    const hostState = { ...getHostState(this.bridge.ctx, session), ...extraState };
    return toJson({ session: this.bridge.describeSession(session), facts: hostState, question: operation });
  }
}

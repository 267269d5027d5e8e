// Collects the tool results that a step sends to the addon, where they can trigger a passage.
import { readSessionLog } from './log.js';

/** @typedef {import('./bridge.js').Session} Session */

export class StepResultReader {
  /** The log position of the turn's previous step. @type {WeakMap<Session, number>} */
  #positions = new WeakMap();

  /** @param {import('./bridge.js').Bridge} bridge */
  constructor(bridge) {
    bridge.listen('session/event', (/** @type {Session} */ session, /** @type {{ type: string }} */ { type }) => {
      if (type === 'turn/end') this.#positions.delete(session);
    });
  }

  /** Returns the log entries of the tool results since the turn's previous step. @param {Session} session */
  takeResults(session) {
    const position = this.#positions.get(session);
    this.#positions.set(session, session.seq);
    if (position === undefined) return [];
    return readSessionLog(session, position).flatMap((/** @type {{ event: string, data: any }} */ entry) => {
      if (entry.event !== 'tools/post-execute') return [];
      const { callId, text } = entry.data;
      return [entry, { event: 'tools/result', data: { callId, text } }];
    });
  }
}

// Reports each step's tool results to the addon, and sends the log when the addon requests a checkpoint.
import { readSessionLog } from './log.js';

/** @typedef {import('./bridge.js').Session} Session */

/** @param {import('./addon-client.js').AddonClient} client */
export function registerProgressListener(client) {
  const { bridge } = client;
  /** The log position at which the current step started. @type {WeakMap<Session, number>} */
  const stepPositions = new WeakMap();

  /** @param {Session} session @param {object} operation @param {object[]} log */
  const reportProgress = async (session, operation, log) => {
    const isDue = await client.sendRequest(session, { op: 'recordProgress', ...operation }, { log });
    if (isDue) await client.sendRequest(session, { op: 'writeCheckpoint' }, { log: readSessionLog(session) });
  };

  /** @param {Session} session @param {import('./bridge.js').SessionEvent} event */
  const handleEvent = (session, { type }) => {
    if (session.header.origin === 'subagent') return;
    if (type === 'step/start') stepPositions.set(session, session.seq);
    if (type !== 'step/end' && type !== 'turn/end') return;
    const position = stepPositions.get(session);
    stepPositions.delete(session);
    const entries = position === undefined ? [] : readSessionLog(session, position);
    const results = entries.filter(({ event }) => event === 'tools/post-execute');
    const isTurnEnding = type === 'turn/end';
    if (isTurnEnding || results.length > 0)
      void bridge.finishBeforeExit(() => reportProgress(session, { isTurnEnding }, results));
  };
  bridge.listen('session/event', handleEvent);
}

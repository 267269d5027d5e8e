// Reports the active session to the server, and opens its successor after a handoff.
import { sendRequest } from './api.js';

/**
 * @typedef {{ from: string, to: string, account: string, title: string, tokensBefore: number }} HandOff
 * @typedef {{ offer?: { trigger: string, secondsLeft: number }, failure?: string, rule?: string, follow?: HandOff & { isLeaving?: boolean }, done?: HandOff }} HandoffState
 */

const POLL_MS = 1000;

export class HandoffMonitor {
  /** @type {HandoffState} */
  #state = {};
  /** @type {Set<() => void>} */
  #listeners = new Set();
  #tab = String(Math.random());
  #isPolling = false;
  /** The last active session. Archiving deselects it before a hidden tab has polled. @type {string | undefined} */
  #lastSessionId;
  /** The last recorded composer draft, by session ID. @type {Map<string, string>} */
  #drafts = new Map();

  /** @param {any} ctx */
  constructor(ctx) {
    this.ctx = ctx;
  }

  /** Starts polling, and returns a function that stops it. */
  start() {
    const poll = () => void this.poll();
    const timer = setInterval(() => document.hidden || poll(), POLL_MS);
    const recordDraft = () => void this.#recordDraft();
    document.addEventListener('visibilitychange', poll);
    // A click may leave the session before the next poll has recorded its draft.
    document.addEventListener('pointerdown', recordDraft, true);
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', poll);
      document.removeEventListener('pointerdown', recordDraft, true);
    };
  }

  getState = () => this.#state;

  /** @param {() => void} listener */
  subscribeToState = (listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  /** @returns {string | undefined} */
  getActiveSession = () => {
    const { ids, byId } = this.ctx.sessions.list.getSnapshot();
    return ids.find((/** @type {string} */ id) => byId[id].retainedBy?.mainView);
  };

  /** @param {() => void} listener @returns {() => void} */
  subscribeToActiveSession = (listener) => this.ctx.sessions.list.subscribe(listener);

  /** @param {HandOff} handOff */
  openSuccessor({ from, to }) {
    this.#switchSession(from, to);
  }

  /** @param {HandOff} handOff */
  async goBack({ from, to }) {
    await sendRequest(from, 'goBack');
    // The client deselects a session that its cache still marks as archived.
    await this.ctx.uiWorkspace.unarchiveSession(from);
    this.#switchSession(to, from);
    await this.poll();
  }

  async poll() {
    if (this.#isPolling) return;
    this.#isPolling = true;
    try {
      const { isTyping } = this.#recordDraft();
      const id = this.#lastSessionId;
      const state = await sendRequest(id, 'watch', {
        tab: this.#tab,
        isLooking: !document.hidden && id === this.getActiveSession(),
        isTyping,
      });
      this.#recordDraft();
      if (id !== this.#lastSessionId) return;
      this.#state = state;
      for (const listener of this.#listeners) listener();
      // A user who reopens the old session later is not redirected.
      if (state.follow && (state.follow.isLeaving || !this.getActiveSession())) this.openSuccessor(state.follow);
    } catch {
      // The server is unreachable, or the client has not loaded the successor. The next poll retries.
    } finally {
      this.#isPolling = false;
    }
  }

  #recordDraft() {
    const id = this.getActiveSession();
    if (!id) return { isTyping: false };
    const { draft, attachmentIds = [] } = this.#getComposer(id).snapshot;
    this.#lastSessionId = id;
    this.#drafts.set(id, draft);
    return { isTyping: draft.trim() !== '' || attachmentIds.length > 0 };
  }

  /** Opens session `to`, and transfers the composer draft of session `from`. @param {string} from @param {string} to */
  #switchSession(from, to) {
    this.#recordDraft();
    this.ctx.uiWorkspace.openSession(to);
    const composer = this.#getComposer(to);
    const draft = this.#drafts.get(from);
    const targetDraft = composer.snapshot.draft;
    this.#drafts.delete(from);
    // The command that started a hand-off is still in the composer while it runs.
    const shouldTransfer = draft && !/^\s*\/brain\b/.test(draft) && !targetDraft.includes(draft);
    if (shouldTransfer) composer.setDraft(draft.includes(targetDraft) ? draft : `${targetDraft}\n${draft}`);
    this.#recordDraft();
  }

  /** @param {string} id */
  #getComposer(id) {
    return this.ctx.conversation.input.shell(id);
  }
}

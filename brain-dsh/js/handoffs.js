// Schedules and runs handoffs. The addon decides when one is due, and writes the task card.
import { getErrorMessage, printWarning } from './bridge.js';
import { readSessionLog } from './log.js';
import { canSwitch, hasInputSince, isBusy, resolveAgent } from './session.js';
import { transferTask } from './transfer.js';

/**
 * @typedef {import('./bridge.js').Agent} Agent
 * @typedef {import('./bridge.js').Session} Session
 * @typedef {import('./successor.js').HandoffError} HandoffError
 * @typedef {import('./transfer.js').HandoffRecord} HandoffRecord
 * @typedef {{ trigger: string, endsAt: number, timer: NodeJS.Timeout }} Countdown
 * @typedef {{ turnEndReason?: string, sealSequence?: number, isSwitching?: boolean, isMeasured?: boolean,
 *   countdown?: Countdown, failure?: string }} SessionState
 */

const COUNTDOWN_MS = 10_000;
const COUNTDOWN_TICK_MS = 250;
/** The number of handoffs that are retained for tabs that have not navigated to the successor. */
const MAX_RECENT_HANDOFFS = 20;

/** Module-level, so that a pending seal survives a reload of the plugin. @type {WeakMap<Session, SessionState>} */
const sessionStates = new WeakMap();

export class HandoffController {
  /** Newest first. @type {(HandoffRecord & { isLeaving?: boolean, isDismissed?: boolean })[]} */
  #recentHandoffs = [];
  #isClosed = false;

  /**
   * @param {import('./bridge.js').Bridge} bridge
   * @param {import('./addon-client.js').AddonClient} client
   * @param {import('./tabs.js').TabTracker} tabs
   */
  constructor(bridge, client, tabs) {
    this.bridge = bridge;
    this.ctx = bridge.ctx;
    this.client = client;
    this.tabs = tabs;
    this.ctx.effect(() => () => {
      this.#isClosed = true;
    });
    bridge.listen('session/event', (session, event) => this.#handleSessionEvent(session, event));
    bridge.listen('agent/status', ({ agent, status }) => {
      cancelCountdown(agent.session);
      if (status === 'idle') bridge.finishBeforeExit(() => this.#handleIdleAgent(agent));
    });
  }

  /**
   * Schedules a handoff for the end of the turn in which `task_seal` ran. Returns whether the profile supports it.
   * @param {Agent} agent
   */
  scheduleHandoff({ session }) {
    if (!canSwitch(this.ctx)) return false;
    getSessionState(session).sealSequence = session.seq;
    return true;
  }

  /**
   * Hands off immediately, or only seals if the profile cannot create sessions. Rejects with the reason for a failure.
   * @param {Agent} agent
   * @param {string} trigger
   */
  async startHandoff(agent, trigger) {
    cancelCountdown(agent.session);
    if (canSwitch(this.ctx)) return this.#switchSession(agent, trigger);
    const omissions = await this.#sealTask(agent, trigger);
    const description = await this.#recordFailure(agent.session, { kind: 'noSessions' });
    return { account: omissions ? `${description} ${omissions}` : description };
  }

  /** @param {Session} session */
  async declineHandoff(session) {
    cancelCountdown(session);
    await this.client.sendRequest(session, { op: 'declineHandoff' });
  }

  /** Restores the predecessor `sessionId`. Its successor is not deleted. @param {string} sessionId */
  async undoHandoff(sessionId) {
    this.#removeRecentHandoffs(sessionId);
    await this.ctx.get('workspaceRegistry').unarchiveSession(sessionId);
    const { session } = await resolveAgent(this.ctx, sessionId);
    await this.client.sendRequest(session, { op: 'undoHandoff' });
  }

  /** Returns the notifications for a tab that displays `sessionId`. @param {string | undefined} sessionId */
  getNotifications(sessionId) {
    const session = sessionId && this.ctx.get('agents').get(sessionId)?.session;
    const { countdown, failure } = session ? getSessionState(session) : /** @type {SessionState} */ ({});
    const secondsLeft = countdown && Math.max(0, Math.ceil((countdown.endsAt - performance.now()) / 1000));
    return {
      offer: countdown && { trigger: countdown.trigger, secondsLeft },
      failure,
      follow: this.#recentHandoffs.find(({ from }) => from === sessionId),
      // dsh does not list an empty session, so the link to a successor is displayed until it is dismissed.
      done: this.#recentHandoffs.find(({ isDismissed }) => !isDismissed),
    };
  }

  /** @param {string} sessionId A successor, or a session whose handoff failed. */
  dismissNotifications(sessionId) {
    for (const record of this.#recentHandoffs) record.isDismissed ||= record.to === sessionId;
    const session = this.ctx.get('agents').get(sessionId)?.session;
    if (session) getSessionState(session).failure = undefined;
  }

  /** @param {string} predecessorId */
  #removeRecentHandoffs(predecessorId) {
    this.#recentHandoffs = this.#recentHandoffs.filter(({ from }) => from !== predecessorId);
  }

  /** @param {Session} session @param {import('./bridge.js').SessionEvent} event */
  #handleSessionEvent(session, { type, data }) {
    const state = getSessionState(session);
    if (type === 'turn/start') {
      this.dismissNotifications(session.id);
      this.#removeRecentHandoffs(session.id);
    }
    if (type === 'turn/end') state.turnEndReason = data.reason.kind;
    // Every request to the addon records the context size, and the first one is the baseline of a new session.
    if (type === 'assistant/message' && !state.isMeasured) {
      state.isMeasured = true;
      this.bridge.finishBeforeExit(() => this.client.sendRequest(session, { op: 'getDueTrigger' }));
    }
  }

  /** @param {Agent} agent */
  async #handleIdleAgent(agent) {
    const { session } = agent;
    const state = getSessionState(session);
    const isTurnCompleted = state.turnEndReason === 'completed';
    const { sealSequence } = state;
    state.turnEndReason = undefined;
    state.sealSequence = undefined;
    if (sealSequence === undefined) {
      if (isTurnCompleted) await this.#startHandoffIfDue(agent);
    } else if (!isTurnCompleted || hasInputSince(session, sealSequence)) {
      this.#reportFailure(session, await this.#recordFailure(session, { kind: 'overtaken' }));
    } else {
      await this.#switchSession(agent, 'seal', sealSequence).catch((error) =>
        this.#reportFailure(session, getErrorMessage(error)),
      );
    }
  }

  /** @param {Agent} agent */
  async #startHandoffIfDue(agent) {
    const trigger = await this.#getDueTrigger(agent);
    if (!trigger) return;
    if (this.tabs.listTabs(agent.session.id).length > 0) this.#startCountdown(agent, trigger);
    else await this.#runAutomaticHandoff(agent, trigger);
  }

  /** @param {Agent} agent @returns {Promise<string | undefined>} */
  async #getDueTrigger(agent) {
    const extraState = { isBusy: await isBusy(this.ctx, agent) };
    const trigger = await this.client.sendRequest(agent.session, { op: 'getDueTrigger' }, extraState);
    return agent.status === 'idle' ? trigger : undefined;
  }

  /** @param {Agent} agent @param {string} trigger */
  #startCountdown(agent, trigger) {
    cancelCountdown(agent.session);
    const handleTick = () => this.bridge.finishBeforeExit(() => this.#updateCountdown(agent, trigger));
    const timer = setInterval(handleTick, COUNTDOWN_TICK_MS).unref();
    getSessionState(agent.session).countdown = { trigger, endsAt: performance.now() + COUNTDOWN_MS, timer };
  }

  /**
   * Restarts the countdown while the user types, and hands off when it expires.
   * @param {Agent} agent
   * @param {string} trigger
   */
  async #updateCountdown(agent, trigger) {
    const { countdown } = getSessionState(agent.session);
    if (!countdown) return;
    if (this.tabs.listTabs(agent.id).some(({ isTyping }) => isTyping)) {
      countdown.endsAt = performance.now() + COUNTDOWN_MS;
    }
    if (performance.now() < countdown.endsAt && !this.#isClosed) return;
    cancelCountdown(agent.session);
    // The settings may have changed during the countdown.
    if (!this.#isClosed && (await this.#getDueTrigger(agent))) await this.#runAutomaticHandoff(agent, trigger);
  }

  /** @param {Agent} agent @param {string} trigger */
  async #runAutomaticHandoff(agent, trigger) {
    try {
      const { account: description } = await this.startHandoff(agent, trigger);
      if (!canSwitch(this.ctx)) this.#reportFailure(agent.session, description);
    } catch (error) {
      this.#reportFailure(agent.session, getErrorMessage(error));
    }
  }

  /**
   * Writes the task card from the log, and resolves to a description of its omissions.
   * @param {Agent} agent
   * @param {string} trigger
   * @returns {Promise<string | null>}
   */
  async #sealTask(agent, trigger) {
    const extraState = {
      isBusy: agent.status !== 'idle' || (await isBusy(this.ctx, agent)),
      log: readSessionLog(agent.session),
    };
    return this.client.sendRequest(agent.session, { op: 'seal', trigger }, extraState).catch(async (error) => {
      throw new Error(await this.#recordFailure(agent.session, { kind: 'failed', detail: getErrorMessage(error) }));
    });
  }

  /**
   * @param {Agent} agent
   * @param {string} trigger
   * @param {number} [sealSequence] The sequence number of the log at which the task card was written, if it exists.
   */
  async #switchSession(agent, trigger, sealSequence) {
    const { session } = agent;
    const state = getSessionState(session);
    if (state.isSwitching) throw new Error('a hand-off is under way');
    state.isSwitching = true;
    try {
      const sequence = sealSequence ?? session.seq;
      if (sealSequence === undefined) await this.#sealTask(agent, trigger);
      const result = await transferTask(this.client, agent, trigger, sequence).catch((error) => ({
        kind: 'failed',
        detail: getErrorMessage(error),
      }));
      if ('kind' in result) throw new Error(await this.#recordFailure(session, result));
      return await this.#archivePredecessor(session, result);
    } finally {
      state.isSwitching = false;
    }
  }

  /**
   * Redirects the tabs that display `predecessor` to its successor, then archives it.
   * @param {Session} predecessor
   * @param {HandoffRecord & { isLeaving?: boolean }} record
   */
  async #archivePredecessor(predecessor, record) {
    record.isLeaving = true;
    this.#recentHandoffs = [record, ...this.#recentHandoffs].slice(0, MAX_RECENT_HANDOFFS);
    await this.tabs.waitForNavigation(predecessor.id);
    record.isLeaving = false;
    // The user may have undone the handoff during the wait.
    if (!this.#recentHandoffs.includes(record)) return record;
    try {
      await this.ctx.get('workspaceRegistry').archiveSession(predecessor.id);
    } catch (error) {
      const warning = { kind: 'notArchived', detail: getErrorMessage(error) };
      Object.assign(record, await this.client.sendRequest(predecessor, { op: 'addWarning', warning }));
    }
    return record;
  }

  /**
   * Delays the next automatic handoff, and resolves to the localized description of `failure`.
   * @param {Session} session
   * @param {HandoffError} failure
   */
  #recordFailure(session, failure) {
    // The user gets a description even if the state cannot be written.
    return this.client
      .sendRequest(session, { op: 'recordFailure', failure })
      .catch(() => failure.detail ?? failure.kind);
  }

  /** @param {Session} session @param {string} description */
  #reportFailure(session, description) {
    getSessionState(session).failure = description;
    printWarning(this.bridge.name, description);
  }
}

/** @param {Session} session */
function getSessionState(session) {
  const state = sessionStates.get(session) ?? {};
  sessionStates.set(session, state);
  return state;
}

/** @param {Session} session */
function cancelCountdown(session) {
  const state = getSessionState(session);
  clearInterval(state.countdown?.timer);
  state.countdown = undefined;
}

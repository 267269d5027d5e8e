// The bridge between DeepSeek Harness and a native addon. xtask copies this file into each bundle.
//
// It forwards events to the addon and applies its reactions. An exception in a listener fails the
// user's turn, so every listener catches errors. Standard output may carry a protocol, so this file
// never writes to it.
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import path from 'node:path';

/**
 * @typedef {{ id: string, cwd?: string, origin?: string, parentSession?: string, isSeeded?: boolean }} Header
 * @typedef {{ type: string, time: number, data: any }} SessionEvent
 * @typedef {{ id: string, header: Header, inheritedEventCount?: number,
 *   snapshotEvents(from?: number, to?: number): SessionEvent[], [member: string]: any }} Session
 * @typedef {{ id: string, session: Session, [member: string]: any }} Agent
 * @typedef {{ type: string, text?: string }} Block
 * @typedef {{ id: string, role: string, content: Block[], source: { kind: string, [member: string]: any } }} Message
 * @typedef {{ callId: string, name: string, arguments: unknown, agent?: Agent, parent?: unknown }} Call
 * @typedef {{ isError: boolean, content: Block[], value?: any }} Result
 * @typedef {{ on(event: string, listener: (...args: any[]) => unknown, options?: object): unknown,
 *   get(service: string): any, inject(services: string[], ready: (ctx: any) => void): unknown,
 *   effect(start: () => () => unknown): unknown, [member: string]: any }} Context
 * @typedef {{ message?: string, refusal?: string, summary?: string, warnings?: string[] }} Reaction
 * @typedef {{ handle(payload: string): Promise<string> | string | null, logError(text: string): void }} Plugin
 * @typedef {{ queue: Promise<unknown>, pendingCreation?: object, hasStopped?: boolean, pendingMessageId?: string,
 *   topSession?: string, settledJobs: Set<string> }} SessionState
 */

/** The maximum time for which an addon call, such as blocked disk I/O, can delay a turn. */
const ADDON_TIMEOUT_MS = 15_000;

/** @param {unknown} error */
export const getErrorMessage = (error) => (error instanceof Error ? error.message : String(error));

/** Builds the step event for a user message or a `/goal` objective. @param {string} text */
export const buildPromptEvent = (text) => ({ event: 'agent/pre-step', data: { messages: [{ kind: 'user', text }] } });

/** @param {string} name @param {string} text */
export function printWarning(name, text) {
  console.error(`${name}: ${text}`);
}

/**
 * Loads this platform's addon. On failure, prints a warning and returns `undefined`.
 * @param {string} name
 * @returns {any}
 */
export function loadAddon(name) {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url)(`./prebuilt/${platform}/addon.node`);
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    const reason = code === 'MODULE_NOT_FOUND' ? `this bundle was not built for ${platform}` : message;
    printWarning(name, `turned off, because ${reason}. Build one here with \`cargo xtask bundle\`.`);
    return undefined;
  }
}

export function getDshHome() {
  const configuredPath = process.env.DSH_HOME?.trim();
  if (!configuredPath) return path.join(homedir(), '.dsh');
  return path.resolve(configuredPath.replace(/^~(?=$|[\\/])/, homedir()));
}

/** Serializes `value` without lone surrogates, which the addon's parser rejects. @param {unknown} value */
export function toJson(value) {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return JSON.stringify(value, (_, item) => (typeof item === 'string' ? item.toWellFormed() : item));
}

/** @param {Block[]} [blocks] */
export function extractText(blocks = []) {
  return blocks.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}

export class Bridge {
  /** @type {WeakMap<Session, SessionState>} */
  #sessionStates = new WeakMap();
  /** @type {Set<Promise<unknown>>} */
  #pendingTasks = new Set();
  /** Shows the user a warning of the addon. A plugin with a UI replaces it. @type {(warning: string) => void} */
  showWarning = (warning) => console.error(warning);

  /**
   * @param {Context} ctx
   * @param {string} name The kind of this plugin's messages.
   * @param {Plugin} plugin
   * @param {() => void} [close] Runs at exit and at reload, after the last event.
   */
  constructor(ctx, name, plugin, close) {
    this.ctx = ctx;
    this.name = name;
    this.plugin = plugin;
    ctx.effect(() => () => this.runAndLogError(() => Promise.all(this.#pendingTasks).then(close)));
  }

  /**
   * Runs `task`. If it throws, logs the error and returns `undefined`.
   * @template T
   * @param {() => T} task
   * @returns {Promise<Awaited<T> | undefined>}
   */
  async runAndLogError(task) {
    try {
      return await task();
    } catch (error) {
      try {
        this.plugin.logError(String(error));
      } catch {
        // Logging failed too, and no other error channel exists.
      }
      return undefined;
    }
  }

  /** @param {string} event @param {(...args: any[]) => unknown} listener */
  listen(event, listener) {
    this.ctx.on(event, (...args) => void this.runAndLogError(() => listener(...args)));
  }

  /**
   * Like `runAndLogError`, and delays an exit or a reload until `task` has settled.
   * @template T
   * @param {() => T} task
   */
  finishBeforeExit(task) {
    const promise = this.runAndLogError(task);
    this.#pendingTasks.add(promise);
    void promise.then(() => this.#pendingTasks.delete(promise));
    return promise;
  }

  /** Resolves when the addon has handled every queued event of `session`. @param {Session} session */
  waitForQueue(session) {
    return this.#getSessionState(session).queue;
  }

  /**
   * Calls `callback` when the host provides `service`. Some profiles never provide it.
   * @param {string} service
   * @param {(service: any, ctx: Context) => unknown} callback
   */
  withService(service, callback) {
    this.ctx.inject([service], (ctx) => void this.runAndLogError(() => callback(ctx[service], ctx)));
  }

  /**
   * Registers a slash command, whose output is shown to the user and not to the model.
   * @param {{ name: string, description: string, input: { hint: string } }} command
   * @param {(agent: Agent, line: string) => Promise<string>} runCommand
   */
  registerCommand(command, runCommand) {
    /** @param {{ agent: Agent, rawInput: string }} invocation */
    const handler = async ({ agent, rawInput }) => {
      try {
        await this.waitForQueue(agent.session);
        return { kind: 'success', text: await runCommand(agent, rawInput.trim().toWellFormed()) };
      } catch (error) {
        return { kind: 'error', text: getErrorMessage(error) };
      }
    };
    this.withService('commands', (commands) => commands.register({ ...command, handler }));
  }

  /** Returns the addon's representation of `session`. @param {Session} session */
  describeSession(session) {
    const { id, cwd: root = process.cwd(), origin, parentSession } = session.header;
    const cwd = this.ctx.get('workingDirectory')?.get(session) ?? root;
    return { id, root, origin, parentSession, topSession: this.#getTopSessionId(session), cwd };
  }

  /**
   * Returns the ID of a subagent's nearest non-subagent ancestor. It is cached, because ancestors may end first.
   * @param {Session} session
   * @returns {string | undefined}
   */
  #getTopSessionId(session) {
    const { origin, parentSession } = session.header;
    if (origin !== 'subagent') return undefined;
    const parent = this.ctx.get('agents')?.get(parentSession)?.session;
    const state = this.#getSessionState(session);
    state.topSession ??= (parent && this.#getTopSessionId(parent)) ?? parentSession;
    return state.topSession;
  }

  /**
   * Forwards each step and context lifecycle event, and appends the reaction's message.
   * @param {(session: Session) => object} [getFacts] Returns additional host state to send with each step.
   */
  forwardSteps(getFacts) {
    this.listen('agent/created', (/** @type {{ agent: Agent, source: string }} */ { agent, source }) => {
      const { session } = agent;
      const inheritedCount = source === 'resume' ? 0 : (session.inheritedEventCount ?? 0);
      const seededUpTo = inheritedCount
        ? session.snapshotEvents(inheritedCount - 1, inheritedCount)[0]?.time
        : undefined;
      // The web UI creates unused sessions, so creation is deferred, except for a fork: its parent's state changes.
      if (seededUpTo) void this.send(session, 'agent/created', { source, seededUpTo });
      else this.#getSessionState(session).pendingCreation = { source };
    });
    this.listen('agent/turn-stopping', (/** @type {{ agent: Agent }} */ { agent }) => {
      this.#getSessionState(agent.session).hasStopped = true;
    });
    this.listen('agent/disposed', (/** @type {{ agent: Agent }} */ { agent }) => {
      if (!this.#getSessionState(agent.session).pendingCreation) void this.send(agent.session, 'agent/disposed');
    });
    this.listen('session/event', (/** @type {Session} */ session, /** @type {SessionEvent} */ { type, data }) => {
      if (type === 'compaction/summary' || type === 'compaction/prune') void this.send(session, type);
      // A cancelled step discards its messages, so only the log confirms delivery.
      if (type === 'user/message' && data.id === this.#sessionStates.get(session)?.pendingMessageId)
        void this.send(session, 'message/kept');
    });
    // As the outermost listener, this receives the step after any compaction and any rejection.
    this.#interceptDecision('agent/pre-step', (payload, decision) => this.#handleStep(payload, decision, getFacts));
  }

  /** Forwards each tool call before it runs, and denies it if the reaction has a refusal. */
  forwardCalls() {
    this.#interceptDecision('tools/pre-execute', async (/** @type {Call} */ call, decision) => {
      if (!call.agent || decision.kind === 'deny' || decision.kind === 'cancel') return decision;
      const { refusal } = await this.send(call.agent.session, 'tools/pre-execute', describeCall(call));
      if (!refusal) return decision;
      // A script may catch the error.
      if (call.parent) await this.send(call.agent.session, 'message/lost');
      return { kind: 'deny', reason: refusal };
    });
  }

  /**
   * Forwards each tool's result, and adds the reaction's message after it.
   * @param {(result: any) => object} [selectFields] Omits the fields that the addon does not use.
   */
  forwardResults(selectFields = (result) => result) {
    this.#interceptDecision(
      'tools/post-execute',
      async (/** @type {Call} */ call, /** @type {Result} */ result, decision) => {
        if (!call.agent) return decision;
        const { session } = call.agent;
        const { isError, value } = result;
        const text = extractText(decision.feedback ?? decision.content ?? result.content);
        const isBlocked = decision.kind === 'block';
        const data = selectFields({ ...describeCall(call), isError, isBlocked, value, text });
        const reaction = await this.send(session, 'tools/post-execute', data);
        // A short job can terminate before its call returns.
        if (this.#getSessionState(session).settledJobs.delete(value?.jobId))
          await this.send(session, 'job/settled', { id: value.jobId });
        if (!reaction.message) return decision;
        return {
          ...decision,
          additionalContexts: [this.#buildMessage(reaction), ...(decision.additionalContexts ?? [])],
        };
      },
    );
  }

  /** Forwards the final text of each tool result that another plugin has replaced. */
  forwardReplacedResults() {
    /** @type {WeakMap<Call, string>} */
    const originalTexts = new WeakMap();
    this.#interceptDecision(
      'tools/post-execute',
      async (/** @type {Call} */ call, /** @type {Result} */ result, decision) => {
        originalTexts.set(call, extractText(result.content));
        return decision;
      },
    );
    this.listen('tools/result', (/** @type {Call} */ call, /** @type {Result} */ result) => {
      const text = extractText(result.content);
      if (!call.agent || text === originalTexts.get(call)) return;
      void this.send(call.agent.session, 'tools/result', { callId: call.callId, text });
    });
  }

  /** Forwards the end of each job. */
  forwardJobs() {
    /** @param {{ type: string, job?: { id: string, owner?: string } }} event */
    const forwardJobEvent = ({ type, job }) => {
      const session = type === 'settled' && job?.owner && this.ctx.get('agents')?.get(job.owner)?.session;
      if (!session) return;
      this.#getSessionState(session).settledJobs.add(job.id);
      void this.send(session, 'job/settled', { id: job.id });
    };
    this.withService('jobs', (jobs, ctx) =>
      ctx.effect(() =>
        jobs.events.subscribe(
          { owners: 'all' },
          (/** @type {any} */ event) => void this.runAndLogError(() => forwardJobEvent(event)),
        ),
      ),
    );
  }

  /**
   * Sends an event to the addon, after every earlier event of `session`. The promise never rejects.
   * @param {Session} session
   * @param {string} event
   * @param {object} [data]
   * @param {object} [facts]
   * @returns {Promise<Reaction>}
   */
  send(session, event, data, facts) {
    const state = this.#getSessionState(session);
    const { pendingCreation } = state;
    state.pendingCreation = undefined;
    if (pendingCreation) void this.send(session, 'agent/created', pendingCreation);

    const callAddon = async () => {
      const response = await applyTimeout(
        this.plugin.handle(toJson({ session: this.describeSession(session), event, data, facts })),
      );
      /** @type {Reaction} */
      const reaction = response ? JSON.parse(response) : {};
      for (const warning of reaction.warnings ?? []) this.showWarning(warning);
      return reaction;
    };
    const reaction = this.finishBeforeExit(() => state.queue.then(callAddon)).then((result) => result ?? {});
    state.queue = reaction;
    return reaction;
  }

  /**
   * @param {{ agent: Agent, turn: number, step: number }} payload
   * @param {{ kind: string, messages: Message[] }} decision
   * @param {(session: Session) => object} [getFacts]
   */
  async #handleStep({ agent: { session }, turn, step }, decision, getFacts) {
    const state = this.#getSessionState(session);
    const isIdle = step === 1 || state.hasStopped;
    state.hasStopped = false;
    state.settledJobs.clear();
    // An idle host makes no request without a message, and the plugin's message must not cause one.
    if (decision.kind !== 'enter' || (isIdle && decision.messages.length === 0)) return decision;
    const messages = decision.messages.map(({ source, content }) => ({
      kind: source.kind,
      text: source.kind === 'user' ? extractText(content) : undefined,
    }));
    const reaction = await this.send(session, 'agent/pre-step', { turn, messages }, getFacts?.(session));
    if (!reaction.message) return decision;
    const message = this.#buildMessage(reaction);
    state.pendingMessageId = message.id;
    return { ...decision, messages: [...decision.messages, message] };
  }

  /** Queues a turn that starts with this plugin's message. @param {Agent} agent @param {Reaction} reaction */
  startTurn(agent, reaction) {
    agent.followup(this.#buildMessage(reaction));
  }

  /** @param {Reaction} reaction @returns {Message} */
  #buildMessage({ message, summary }) {
    // The kind `plugin` fails the whole turn.
    const source = { kind: this.name, form: 'notice', summary: summary ?? this.name };
    return { id: randomUUID(), role: 'user', content: [{ type: 'text', text: message }], source };
  }

  /** @param {Session} session */
  #getSessionState(session) {
    // After a reload, any event can be the first one of a session.
    const state = this.#sessionStates.get(session) ?? { queue: Promise.resolve(), settledJobs: new Set() };
    this.#sessionStates.set(session, state);
    return state;
  }

  /**
   * Passes the other listeners' decision through `transform`. If that throws, the decision is unchanged.
   * @param {string} event
   * @param {(...argsAndDecision: any[]) => Promise<object>} transform
   */
  #interceptDecision(event, transform) {
    /** @param {any[]} args */
    const listener = async (...args) => {
      const next = args.pop();
      const decision = await next();
      return (await this.runAndLogError(() => transform(...args, decision))) ?? decision;
    };
    this.ctx.on(event, listener, { prepend: true });
  }
}

/** @param {Call} call */
function describeCall(call) {
  return { callId: call.callId, name: call.name, arguments: call.arguments, nested: Boolean(call.parent) };
}

/** @param {Promise<string> | string | null} response */
function applyTimeout(response) {
  if (!(response instanceof Promise)) return response;
  return /** @type {Promise<string>} */ (
    new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new Error(`the addon timed out after ${ADDON_TIMEOUT_MS} ms`)),
        ADDON_TIMEOUT_MS,
      ).unref();
      response.then(resolve, reject).finally(() => clearTimeout(timer));
    })
  );
}

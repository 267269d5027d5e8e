// drift's plugin for opencode. `drift install --host opencode` writes this file, and replaces any change to it.
//
// An exception in a handler aborts the run or replaces a tool's result, so only two are thrown: the write guard's
// refusal, and the one that ends a slash command before its model request.
import { execFile } from 'node:child_process';

const BINARY = 'DRIFT_BINARY';
const HOOK_TIMEOUT_MS = 20_000;
const TOAST_DURATION_MS = 15_000;
const COMMAND_NAME = 'bright-drift';
const GUARDED_TOOLS = ['write', 'edit', 'bash', 'apply_patch'];

/**
 * @typedef {{ message?: string, refusal?: string, warnings?: string[], output?: string }} Reaction
 * @typedef {object} Session
 * @property {Promise<unknown>} queue Settles when drift has handled every earlier event.
 * @property {Set<string>} runningCalls
 * @property {Set<string>} finishedCalls The calls that succeeded since the last request.
 * @property {string[]} removedMessages The IDs of the messages that an undo removed since the last request.
 * @property {Map<string, string>} appendedTexts The notices that opencode does not store, by part ID.
 * @property {'created' | 'resumed'} [startReason] Set until the first message in this process.
 * @property {'requested' | 'completed'} [compaction]
 * @property {string} [turn]
 * @property {string} [topSessionId]
 */

/** @param {object} payload @returns {Promise<Reaction>} */
async function runHook(payload) {
  const input = JSON.stringify(payload, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value));
  const output = await new Promise((resolve, reject) => {
    const options = { timeout: HOOK_TIMEOUT_MS, windowsHide: true };
    const child = execFile(BINARY, ['hook', '--host', 'opencode'], options, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    child.stdin?.on('error', reject);
    child.stdin?.end(input);
  });
  return JSON.parse(output || '{}');
}

/** @template {unknown[]} A @template T @param {(...args: A) => Promise<T>} handler */
function ignoreErrors(handler) {
  return (/** @type {A} */ ...args) => handler(...args).catch(() => undefined);
}

/** @param {any} part */
function isSentToModel({ type, state, ignored }) {
  if (type === 'tool') return ['completed', 'error'].includes(state.status);
  return type === 'text' && !ignored;
}

/** @param {any} part @param {string} text */
function appendText(part, text) {
  if (part.type === 'text') part.text += text;
  else if (part.state.status === 'error') part.state.error += text;
  else part.state.output += text;
}

/**
 * Returns the stored results of `session.finishedCalls`, which another plugin may have redacted, and clears that set.
 * @param {Session} session @param {any[]} parts
 */
function takeShownResults(session, parts) {
  // A provider may reuse call IDs, so the last part with an ID replaces earlier ones.
  const texts = new Map();
  for (const { callID, state } of parts) {
    if (session.finishedCalls.has(callID)) texts.set(callID, state.output ?? '');
  }
  session.finishedCalls.clear();
  return Array.from(texts, ([call, text]) => ({ call, text }));
}

/** @param {{ directory: string, client: any }} host */
export const BrightDrift = async ({ directory, client }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();

  /** @param {string} id */
  function getSession(id) {
    /** @type {Session} */
    const session = sessions.get(id) ?? {
      queue: Promise.resolve(),
      runningCalls: new Set(),
      finishedCalls: new Set(),
      removedMessages: [],
      appendedTexts: new Map(),
      startReason: 'resumed',
    };
    sessions.set(id, session);
    return session;
  }

  /** Returns the ID of the session's ancestor that has no parent. @param {string} id @returns {Promise<string>} */
  async function getTopSessionId(id) {
    const session = getSession(id);
    if (session.topSessionId === undefined) {
      const parentId = (await client.session.get({ path: { id } })).data?.parentID;
      session.topSessionId = parentId ? await getTopSessionId(parentId) : id;
    }
    return session.topSessionId;
  }

  /** @param {string} message */
  async function showWarning(message) {
    await client.tui.showToast({ body: { message, variant: 'warning', duration: TOAST_DURATION_MS } });
  }

  /** Runs drift after the session's earlier events. @param {string} id @param {string} event @param {object} [fields] */
  function sendEvent(id, event, fields) {
    const session = getSession(id);
    const { turn } = session;
    const removedMessages = event.startsWith('chat.') ? session.removedMessages.splice(0) : undefined;
    const pendingReaction = session.queue.then(async () => {
      const topSessionId = await getTopSessionId(id);
      const agent = { session: topSessionId, subagent: topSessionId === id ? null : id };
      const reaction = await runHook({ event, agent, root: directory, turn, removedMessages, ...fields });
      // A toast replaces the previous one, so all warnings share one.
      if (reaction.warnings?.length) void ignoreErrors(showWarning)(reaction.warnings.join('\n'));
      return reaction;
    });
    session.queue = pendingReaction.catch(() => {});
    return pendingReaction;
  }

  /** Returns the stored results of the last step. No request follows an interrupted one. @param {string} id */
  async function fetchLastResults(id) {
    /** @type {{ data: { parts: any[] }[] }} */
    const { data: messages } = await client.session.messages({ path: { id }, query: { limit: 2 } });
    const toolParts = messages.flatMap((message) => message.parts).filter((part) => part.type === 'tool');
    return toolParts.map(({ callID, state }) => ({ call: callID, text: state.output ?? '' }));
  }

  /** @param {any} input @param {{ message: any, parts: any[] }} output */
  async function handleMessage({ sessionID }, { message, parts }) {
    // The output of a slash command is no prompt.
    if (parts.every((part) => part.ignored)) return;
    const session = getSession(sessionID);
    const { startReason } = session;
    session.startReason = undefined;
    session.turn ??= message.id;
    const userParts = parts.filter((part) => part.type === 'text' && !part.synthetic);
    const text = userParts.map((part) => part.text).join('\n');
    const mayBeInterrupted = startReason === 'resumed' || session.finishedCalls.size > 0;
    const results = mayBeInterrupted ? await ignoreErrors(fetchLastResults)(sessionID) : undefined;
    const reaction = await sendEvent(sessionID, 'chat.message', { opening: startReason, text, results });
    if (!reaction.message) return;
    // Parts are stored in the order of their IDs.
    const id = `${parts.at(-1).id}drift`;
    parts.push({ id, sessionID, messageID: message.id, type: 'text', text: reaction.message, synthetic: true });
  }

  /** Returns the reason if drift refuses the call. @param {any} input @param {any} output */
  async function handleToolStart({ sessionID, callID, tool }, { args }) {
    getSession(sessionID).runningCalls.add(callID);
    if (!GUARDED_TOOLS.includes(tool)) return undefined;
    const { refusal } = await sendEvent(sessionID, 'tool.execute.before', { call: callID, tool, args });
    return refusal;
  }

  /** @param {any} input @param {any} result */
  async function handleToolResult({ sessionID, callID, tool, args }, result) {
    const { runningCalls, finishedCalls } = getSession(sessionID);
    runningCalls.delete(callID);
    finishedCalls.add(callID);
    const isMcp = Array.isArray(result.content);
    const isLast = runningCalls.size === 0;
    const fields = { call: callID, tool, args, text: result.output, metadata: result.metadata, isMcp, isLast };
    const { message } = await sendEvent(sessionID, 'tool.execute.after', fields);
    if (!message) return;
    if (isMcp) result.content.push({ type: 'text', text: message });
    else result.output += `\n\n${message}`;
  }

  /** @param {any} input */
  async function handleCompaction({ sessionID }) {
    getSession(sessionID).compaction = 'requested';
  }

  /**
   * Runs before each request, and appends the notices that no tool result carried. opencode does not store these
   * changes, so every request repeats them.
   * @param {unknown} _input @param {{ messages: any[] }} output
   */
  async function handleRequest(_input, { messages }) {
    const { sessionID } = messages.at(-1).info;
    const session = getSession(sessionID);
    const { appendedTexts } = session;
    const parts = messages.flatMap((message) => message.parts).filter(isSentToModel);
    session.runningCalls.clear();
    if (session.compaction === 'requested') {
      // This request generates the summary, so it gets no new notice.
      session.compaction = 'completed';
    } else {
      const fields = { wasCompacted: session.compaction === 'completed', results: takeShownResults(session, parts) };
      session.compaction = undefined;
      const reaction = await ignoreErrors(sendEvent)(sessionID, 'chat.request', fields);
      if (reaction?.message) {
        const { id } = parts.at(-1);
        appendedTexts.set(id, `${appendedTexts.get(id) ?? ''}\n\n${reaction.message}`);
      }
    }
    for (const part of parts) {
      const text = appendedTexts.get(part.id);
      if (text) appendText(part, text);
    }
  }

  /** @param {any} input */
  async function handleBusEvent({ event: { type, properties } }) {
    const { sessionID, part } = properties;
    if (type === 'session.created') getSession(sessionID).startReason = 'created';
    if (type === 'message.removed') getSession(sessionID).removedMessages.push(properties.messageID);
    if (type === 'session.deleted') sessions.delete(sessionID);
    if (type === 'session.idle') {
      getSession(sessionID).turn = undefined;
      await sendEvent(sessionID, type);
    }
    if (part?.state?.status === 'error') {
      const wasRunning = getSession(part.sessionID).runningCalls.delete(part.callID);
      if (wasRunning) await sendEvent(part.sessionID, 'tool.error', { call: part.callID, tool: part.tool });
    }
  }

  /** Adds the slash command. Its template reaches a model only if the plugin fails. @param {any} config */
  async function registerCommand(config) {
    config.command ??= {};
    config.command[COMMAND_NAME] ??= {
      description: 'status | diff [path] | restore [path] [--diff] | nodiff [pattern] | pause | resume',
      template: 'The drift plugin did not answer this command. Tell the user to run `drift doctor --host opencode`.',
    };
  }

  /** Runs the slash command, and shows its output to the user only. Returns whether it did. @param {any} input */
  async function handleCommand({ command, sessionID, arguments: text }) {
    if (command !== COMMAND_NAME) return false;
    const { output } = await sendEvent(sessionID, 'command.execute.before', { text });
    if (output === undefined) return false;
    const parts = [{ type: 'text', text: output, ignored: true }];
    await client.session.prompt({ path: { id: sessionID }, body: { noReply: true, parts } });
    return true;
  }

  return {
    config: ignoreErrors(registerCommand),
    'command.execute.before': async (/** @type {unknown} */ input) => {
      if (await ignoreErrors(handleCommand)(input)) throw new Error('drift answered the command; no request is needed');
    },
    'chat.message': ignoreErrors(handleMessage),
    'tool.execute.before': async (/** @type {unknown} */ input, /** @type {unknown} */ output) => {
      const refusal = await ignoreErrors(handleToolStart)(input, output);
      if (refusal) throw new Error(refusal);
    },
    'tool.execute.after': ignoreErrors(handleToolResult),
    'experimental.session.compacting': ignoreErrors(handleCompaction),
    'experimental.chat.messages.transform': ignoreErrors(handleRequest),
    event: ignoreErrors(handleBusEvent),
  };
};

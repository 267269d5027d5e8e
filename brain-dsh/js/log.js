// Converts a session's complete log, including compacted entries, to the bridge's event format.
import { buildPromptEvent, extractText } from './bridge.js';

/** @typedef {{ event: string, data: object }} LogEntry */

/**
 * @param {{ name: string, arguments: any }} call
 * @param {{ isError?: boolean, content?: import('./bridge.js').Block[] }} result
 * @returns {LogEntry}
 */
function buildToolResultEvent({ name, arguments: input }, { isError, content }) {
  const text = extractText(content);
  if (name === 'ask_user_question' && !isError)
    return { event: 'agreed', data: { text: `Asked: ${JSON.stringify(input?.questions)}\nResult: ${text}` } };
  return { event: 'tools/post-execute', data: { callId: '', name, arguments: input, isError, text } };
}

/** @param {import('./bridge.js').Session} session @param {number} [position] The first entry to read. */
export function readSessionLog(session, position) {
  /** @type {Map<string, { name: string, arguments: unknown }>} */
  const calls = new Map();
  return session.snapshotEvents(position).flatMap(({ type, data }) => {
    if (type === 'user/message' && data.source?.kind === 'user') return buildPromptEvent(extractText(data.content));
    if (type === 'goal/change' && ['create', 'edit'].includes(data.operation))
      return buildPromptEvent(data.goal.objective);
    if (type === 'assistant/message') return { event: type, data: { text: extractText(data.message.content) } };
    if (type === 'tool/ptc-dispatch') return buildToolResultEvent(data, data);
    if (type === 'tool/call') calls.set(data.callId, { name: data.name, arguments: parseArguments(data.arguments) });
    const call = type === 'tool/result' && calls.get(data.message.toolCallId);
    if (!call) return [];
    // dsh logs a result again when it prunes it.
    calls.delete(data.message.toolCallId);
    return buildToolResultEvent(call, data.message);
  });
}

/** Returns an empty object if the model generated invalid JSON. @param {string} json */
function parseArguments(json) {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
}

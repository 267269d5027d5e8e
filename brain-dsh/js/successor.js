// Creates a session with another session's workspace, permissions and model.
import { isDeepStrictEqual } from 'node:util';
import { getErrorMessage } from './bridge.js';
import { resolveAgent, getSandboxMode } from './session.js';

/**
 * @typedef {import('./bridge.js').Agent} Agent
 * @typedef {import('./bridge.js').Context} Context
 * @typedef {import('./bridge.js').Session} Session
 * @typedef {{ kind: string, detail?: string }} HandoffError
 * @typedef {{ provider: string, model: string, reasoningEffort?: string }} Selection
 */

/**
 * Creates an empty session in the workspace, preset and working directory of `predecessor`.
 * @param {Context} ctx
 * @param {Session} predecessor
 */
export async function createSuccessor(ctx, predecessor) {
  const { cwd } = predecessor.header;
  const workspace = await ctx.get('workspaceRegistry').resolveByPath(cwd);
  const agentPreset = ctx.get('sessionProjections').stateOf(predecessor, 'agentPreset') ?? undefined;
  const location = workspace ? { workspaceId: workspace.id } : { cwd };
  const { sessionId } = await ctx.get('sessionController').create({ ...location, agentPreset });
  const successor = await resolveAgent(ctx, sessionId);
  const directories = ctx.get('workingDirectory');
  const directory = directories?.get(predecessor);
  // If the directory was deleted, the successor stays in the root, as its predecessor would.
  if (directory !== directories?.get(successor.session)) await directories.set(successor, directory).catch(() => {});
  return successor;
}

/** Returns every setting that restricts the agent. @param {Context} ctx @param {Session} session */
function getPermissions(ctx, session) {
  return {
    preset: ctx.get('permissionPresets')?.current(session),
    mode: getSandboxMode(ctx, session),
    policy: ctx.get('approval')?.overrideOf(session),
    isPlanning: session.snapshotEvents().findLast(({ type }) => type === 'plan/mode')?.data.active === true,
  };
}

/**
 * Copies the permissions of `predecessor`, and returns whether those of `successor` equal them.
 * @param {Context} ctx
 * @param {Session} predecessor
 * @param {Session} successor
 */
export function copyPermissions(ctx, predecessor, successor) {
  const expected = getPermissions(ctx, predecessor);
  if (expected.preset && expected.preset !== 'custom') ctx.get('permissionPresets').set(successor, expected.preset);
  const initial = getPermissions(ctx, successor);
  if (initial.mode !== expected.mode) successor.append('sandbox/mode', { mode: expected.mode });
  if (expected.policy && initial.policy !== expected.policy)
    successor.append('approval/policy', { policy: expected.policy });
  if (expected.isPlanning) successor.append('plan/mode', { active: true });
  const { policy, ...actual } = getPermissions(ctx, successor);
  return isDeepStrictEqual({ ...actual, policy: expected.policy && policy }, expected);
}

/**
 * Returns the model of the next request.
 * @param {Context} ctx
 * @param {Session} session
 * @returns {Selection | undefined}
 */
function getModelSelection(ctx, session) {
  const pendingSelection = ctx.get('sessionProjections').stateOf(session, 'modelSelection')?.pending;
  const header = session.requestHeader();
  if (pendingSelection || !header) return pendingSelection ?? undefined;
  const { provider, model, reasoningEffort } = header.config;
  const isExplicitEffort = reasoningEffort !== undefined && !header.adapterDefaults?.reasoningEffort;
  return { provider, model, ...(isExplicitEffort && { reasoningEffort }) };
}

/**
 * Copies the model and reasoning effort of `predecessor` to `successor`, and resolves to any warnings.
 * @param {Context} ctx
 * @param {Session} predecessor
 * @param {Session} successor
 * @returns {Promise<HandoffError[]>}
 */
export async function copyModel(ctx, predecessor, successor) {
  const defaults = ctx.get('agentDefaultModel');
  const expected = getModelSelection(ctx, predecessor);
  const defaultSelection = defaults.currentSelection();
  if (!expected || isDeepStrictEqual({ ...expected }, { ...defaultSelection })) return [];
  try {
    await ctx.get('sessionController').selectModel({ sessionId: successor.id, ...expected });
  } catch (error) {
    return [{ kind: 'modelNotCopied', detail: getErrorMessage(error) }];
  }
  // Selecting a model also saves it as the user's default.
  return defaults.saveSelection(defaultSelection).then(
    () => [],
    () => [{ kind: 'defaultModelChanged', detail: expected.model }],
  );
}

// nudge's entry point in DeepSeek Harness.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { Bridge, getDshHome, loadAddon, buildPromptEvent, toJson, printWarning } from './bridge.js';

/**
 * @typedef {object} Nudge The addon's class. Payloads and results are JSON strings.
 * @property {(payload: string) => string | null} handle
 * @property {(message: string) => void} recordError
 * @property {() => string} getConfig
 * @property {() => string} getStatus
 * @property {(session: string) => string} formatStatus
 * @property {() => string} getSkill
 * @property {(prompt: string) => boolean} isOpenEnded
 */

export const name = 'creativity-nudge';

/**
 * Throws if `settings` is invalid. dsh reports the error and continues without the plugin.
 * @param {import('./bridge.js').Context} ctx
 * @param {unknown} [settings]
 */
export function apply(ctx, settings) {
  const addon = loadAddon(name);
  if (!addon) return;
  /** @type {Nudge} */
  const nudge = new addon.Nudge(toJson(settings ?? null));
  const service = createService(nudge);
  ctx.provide('creativityNudge', service);
  const { enabled, dryRun } = service.config();
  const bridge = createBridge(ctx, nudge);
  registerStatusCommand(bridge, nudge);
  if (!enabled && !dryRun) return;

  forwardEvents(bridge);
  if (!dryRun) registerSkill(bridge, nudge);
  ctx.logger.info(`${name}: 已接管 tools/post-execute`);
}

/**
 * Creates the `creativityNudge` service. Other plugins depend on its method names.
 * @param {Nudge} nudge
 */
function createService(nudge) {
  const getConfig = () => JSON.parse(nudge.getConfig());
  return {
    config: getConfig,
    isOpenEnded: (/** @type {unknown} */ prompt) => typeof prompt === 'string' && nudge.isOpenEnded(prompt),
    status() {
      const config = getConfig();
      return { ...config, keywordCount: config.keywords.length, ...JSON.parse(nudge.getStatus()) };
    },
  };
}

/**
 * Creates a bridge to `nudge` that logs each reaction's summary and each error.
 * @param {import('./bridge.js').Context} ctx
 * @param {Nudge} nudge
 */
function createBridge(ctx, nudge) {
  return new Bridge(ctx, name, {
    handle(payload) {
      const reactionJson = nudge.handle(payload);
      const summary = reactionJson && JSON.parse(reactionJson).summary;
      if (summary) ctx.logger.info(`${name}: ${summary}`);
      return reactionJson;
    },
    logError(message) {
      nudge.recordError(message);
      printWarning(name, message);
    },
  });
}

/**
 * Registers `/nudge status`, which also reports that the plugin is off.
 * @param {Bridge} bridge
 * @param {Nudge} nudge
 */
function registerStatusCommand(bridge, nudge) {
  const command = { name: 'nudge', description: 'Whether a nudge was sent, and why', input: { hint: 'status' } };
  bridge.registerCommand(command, async (agent, commandArguments) => {
    if (!['', 'status'].includes(commandArguments)) throw new Error('usage: /nudge status');
    return nudge.formatStatus(agent.session.id);
  });
}

/**
 * Forwards steps and tool results, and each new goal as a prompt.
 * @param {Bridge} bridge
 */
function forwardEvents(bridge) {
  bridge.forwardSteps();
  bridge.forwardResults(stripFileContent);
  bridge.listen('session/event', (session, { type, data }) => {
    if (type !== 'goal/change' || data.operation !== 'create') return;
    const step = buildPromptEvent(data.goal.objective);
    void bridge.send(session, step.event, step.data);
  });
}

/**
 * Registers the bundled skill unless the user has one of that name, which it would override.
 * @param {Bridge} bridge
 * @param {Nudge} nudge
 */
function registerSkill(bridge, nudge) {
  const skill = { ...JSON.parse(nudge.getSkill()), source: 'runtime' };
  const userSkillPath = path.join(getDshHome(), 'skills', skill.name, 'SKILL.md');
  if (existsSync(userSkillPath)) return;
  bridge.withService('skills', (skills) => skills.register(skill));
}

/**
 * Keeps a result's path, exit code, error and command output. The rest can contain a whole file twice.
 * @param {{ isError: boolean, value?: any, text: string }} result
 */
function stripFileContent({ isError, value, text, ...call }) {
  const { exitCode, jobId } = value ?? {};
  const hasOutput = isError || typeof value === 'string' || exitCode !== undefined;
  return {
    ...call,
    // A command's output counts even if a script hid it from the model.
    nested: false,
    isError,
    value: { path: value?.path, exitCode, jobId },
    text: hasOutput ? text : '',
  };
}

// drift's entry point in DeepSeek Harness.
import { Bridge, getDshHome, loadAddon, toJson } from './bridge.js';

/**
 * @typedef {import('./bridge.js').Plugin & { getOverview(): string | null, close(): void,
 *   command(sessionJson: string, commandArguments: string): Promise<string> }} Drift
 */

export const name = 'bright-drift';

/** Sorts the section after the persona and before the tool instructions. */
const SECTION_ORDER = 800;

/**
 * @param {import('./bridge.js').Context} ctx
 * @param {unknown} [config]
 */
export function apply(ctx, config) {
  const addon = loadAddon(name);
  if (!addon) return;
  /** @type {Drift} */
  const drift = new addon.Drift(getDshHome(), toJson(config ?? null));
  const bridge = new Bridge(ctx, name, drift, () => drift.close());
  bridge.forwardSteps();
  bridge.forwardCalls();
  bridge.forwardResults();
  bridge.forwardReplacedResults();
  bridge.forwardJobs();

  bridge.withService('systemPrompt', (prompt) => {
    const text = drift.getOverview();
    if (text) prompt.section({ name, order: SECTION_ORDER, text, interpolate: false });
  });
  const hint = 'status | diff [path] | restore [path] [--diff] | nodiff add|remove|list [pattern] | pause | resume';
  bridge.registerCommand(
    { name, description: 'What changed in the workspace, and what the agent was told', input: { hint } },
    (agent, commandArguments) => drift.command(toJson(bridge.describeSession(agent.session)), commandArguments),
  );
}

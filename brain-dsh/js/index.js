// brain's entry in DeepSeek Harness.
import { AddonClient } from './addon-client.js';
import { Bridge, loadAddon } from './bridge.js';
import { registerProgressListener } from './checkpoints.js';
import { HandoffController } from './handoffs.js';
import { readSessionLog } from './log.js';
import { registerPanelRoute } from './routes.js';
import { RuleNotices } from './rule-notices.js';
import { getHostState, isBusy } from './session.js';
import { StepResultReader } from './step-results.js';
import { TabTracker } from './tabs.js';

/** @typedef {import('./bridge.js').Agent} Agent */

export const name = 'dsh-brain';

/** Sorts the prompt section after the persona and before the tool instructions. */
const SECTION_ORDER = 810;

/** @param {import('./bridge.js').Context} ctx */
export function apply(ctx) {
  const addon = loadAddon(name);
  if (!addon) return;
  /** @type {import('./addon-client.js').Addon} */
  const brain = new addon.Brain();
  const bridge = new Bridge(ctx, name, brain, () => brain.close());
  const results = new StepResultReader(bridge);
  bridge.forwardSteps((session) => ({ ...getHostState(ctx, session), log: results.takeResults(session) }));
  const client = new AddonClient(bridge, brain);
  const handoffs = new HandoffController(bridge, client, new TabTracker());
  const rules = new RuleNotices(client);
  bridge.showWarning = (warning) => rules.showNotice(warning);
  registerPanelRoute(bridge, client, handoffs, rules);
  registerTaskLockListeners(bridge);
  registerCheckpointListener(bridge);
  registerProgressListener(client);

  bridge.withService('systemPrompt', (prompt) =>
    prompt.section({ name, order: SECTION_ORDER, text: brain.getPromptSection(), interpolate: false }),
  );
  bridge.withService('tools', (tools) => {
    for (const tool of JSON.parse(brain.getToolDefinitions()))
      tools.register(buildHostTool(tool, client, handoffs, rules));
  });
  const hint =
    'status | why | remember [--always] <text> | forget <id> | restore <id> | import [directory] | init | seal | handoff';
  bridge.registerCommand(
    { name: 'brain', description: 'Memory cards, and hand-off to a fresh session', input: { hint } },
    async (agent, line) => {
      const { text, trigger, request } = await client.sendRequest(agent.session, { op: 'command', line });
      if (request) bridge.startTurn(agent, { message: request, summary: 'brain: init' });
      return text ?? (await handoffs.startHandoff(agent, trigger)).account;
    },
  );
}

/**
 * @param {{ name: string, description: string, parameters: object, writes: boolean }} tool
 * @param {AddonClient} client
 * @param {HandoffController} handoffs
 * @param {RuleNotices} rules
 */
function buildHostTool({ writes, ...tool }, client, handoffs, rules) {
  const { ctx } = client.bridge;
  /** @param {unknown} args @param {{ agent?: Agent, concludeTurn(): void }} call */
  const execute = async (args, call) => {
    const { agent } = call;
    if (!agent) throw new Error(`${tool.name} works only within a session`);
    const operation = { op: 'tool', name: tool.name, arguments: args };
    if (tool.name === 'memory_digest' || tool.name === 'memory_write') {
      const reply = await client.sendRequest(agent.session, operation, { log: readSessionLog(agent.session) });
      await client.bridge.runAndLogError(() => rules.collectNotices(agent.session));
      return reply;
    }
    if (tool.name !== 'task_seal') return client.sendRequest(agent.session, operation);
    const text = await client.sendRequest(agent.session, operation, {
      isBusy: await isBusy(ctx, agent),
      log: readSessionLog(agent.session),
    });
    if (handoffs.scheduleHandoff(agent)) call.concludeTurn();
    return text;
  };
  const render = (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: 'text', text }];
  return { ...tool, output: { schema: { type: 'string' }, render }, isConcurrencySafe: () => !writes, execute };
}

/** @param {Bridge} bridge */
function registerTaskLockListeners(bridge) {
  const { ctx } = bridge;
  const listArchivedIds = () => ctx.get('workspaceRegistry')?.archivedSessionIds ?? [];
  /** @returns {Agent[]} */
  const listLiveAgents = () => ctx.get('agents')?.roots() ?? [];
  // A reload releases every task lock, so live sessions reacquire theirs.
  void bridge.runAndLogError(() => {
    for (const { id, session } of listLiveAgents())
      if (!listArchivedIds().includes(id)) void bridge.send(session, 'agent/created', { source: 'resume' });
  });
  // dsh keeps an archived session's agent alive, and a new session may need its task lock.
  bridge.listen('agent/created', () => {
    for (const { id, session } of listLiveAgents())
      if (listArchivedIds().includes(id)) void bridge.send(session, 'agent/disposed');
  });
}

/**
 * Sends the log at each compaction. The bridge delivers it before the next step, which reinjects the task card.
 * @param {Bridge} bridge
 */
function registerCheckpointListener(bridge) {
  /** @param {import('./bridge.js').Session} session @param {import('./bridge.js').SessionEvent} event */
  const sendLog = (session, { type }) => {
    if (type !== 'compaction/summary') return;
    void bridge.send(
      session,
      'brain/checkpoint',
      {},
      { ...getHostState(bridge.ctx, session), log: readSessionLog(session) },
    );
  };
  bridge.listen('session/event', sendLog);
}

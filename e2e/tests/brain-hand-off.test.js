// Seals and hand-offs in the real DeepSeek Harness, without a browser.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIVE, followHandOff, callPanel, extractInjections, openWithBrain } from '../harness/brain.js';
import { DshWeb } from '../harness/dsh.js';
import { waitUntil, callTools } from '../harness/environment.js';
import { HANDOFF_MESSAGES, assertContainsInOrder } from './brain-scenarios.js';

const defineTest = (name, body, settings) =>
  test(`brain hand-off: ${name}`, async (t) => body(await openWithBrain(DshWeb, t, settings)));

const sealing = (host, task) => callTools(host.buildBrainCall('task_seal', { task, next: [`finish ${task}`] }));
const failure = (host) => waitUntil(async () => (await callPanel(host, 'watch', { tab: 'test' })).failure);

async function assertNoHandOff(host) {
  await sleep(700);
  assert.deepEqual(await host.callRemote('archived'), []);
  assert.deepEqual((await callPanel(host, 'session')).handOffs, []);
}

defineTest('a seal in the first turn keeps model, effort, preset and permissions over a restart', async (host) => {
  host.preset = 'minimal';
  const sessionId = await host.getOrCreateSession();
  const usual = await host.callRemote('service', 'agentDefaultModel', 'currentSelection');
  const chosen = { provider: usual.provider, model: 'deepseek-v4-pro', reasoningEffort: 'max' };
  await host.callRemote('service', 'sessionController', 'selectModel', { sessionId, ...chosen });
  await host.callRemote('service', 'agentDefaultModel', 'saveSelection', usual);
  await host.runSlashCommand('permission', 'danger-full-access');

  const old = await host.runTurn('Port it', sealing(host, 'the exporter'));
  await followHandOff(host);
  assert.equal(host.model.requests.length, 1);
  await host.quit();

  const [first] = await host.runTurn('go');
  assert.match(extractInjections(first.fresh), /finish the exporter/);
  const setup = ({ body }) => [body.model, body.thinking, body.output_config, body.tools.map(({ name }) => name)];
  assert.deepEqual(setup(first), setup(old[0]));
  assert.equal(first.body.model, chosen.model);
  assert.match(await host.runSlashCommand('permission', ''), /current preset danger-full-access/);
  assert.deepEqual(await host.callRemote('service', 'agentDefaultModel', 'currentSelection'), usual);
});

defineTest('the successor works in the same directory, and in plan mode', async (host) => {
  host.writeFile('sub/a.txt', 'one');
  await host.runTurn('Port the exporter', callTools(['working_directory', { cd: 'sub' }]));
  await host.runSlashCommand('plan', '');
  await host.runTurn('Plan the decimals');
  assert.match(await host.runSlashCommand('brain', 'handoff'), /because you asked/);
  await followHandOff(host);
  assert.equal(
    await host.callRemote('service', 'workingDirectory', 'get', { session: host.session }),
    host.resolvePath('sub'),
  );
  const events = await host.callRemote('events', host.session);
  assert.equal(events.findLast(({ type }) => type === 'plan/mode').data.active, true);
});

defineTest("the user's messages survive a chain of seals and going back", async (host) => {
  const sealAndFollow = async () => {
    await host.runSlashCommand('brain', 'seal');
    await followHandOff(host);
  };
  for (const message of HANDOFF_MESSAGES) await host.runTurn(message);
  await sealAndFollow();
  assertContainsInOrder(extractInjections((await host.runTurn('Keep the old URLs.'))[0].fresh), HANDOFF_MESSAGES);
  const second = host.session;
  await sealAndFollow();
  await host.runTurn('Try Cloudflare instead.');
  host.session = second;
  await callPanel(host, 'goBack');
  await host.runTurn('Resize them too.');
  await sealAndFollow();
  const text = extractInjections((await host.runTurn('go'))[0].fresh);
  assertContainsInOrder(text, [...HANDOFF_MESSAGES, 'Keep the old URLs.', 'Resize them too.']);
  assert.doesNotMatch(text, /Cloudflare/);
});

defineTest('closing a task files every sealed rule, and only in the session that has the task', async (host) => {
  const decisions = Array.from({ length: 10 }, (_, index) => `Never touch table ${index} of the billing schema.`);
  const seal = host.buildBrainCall('task_seal', { task: 'Move the avatars to Backblaze', decisions });
  await host.runTurn('My manager is impatient', callTools(seal));
  const { to: successor } = await followHandOff(host);
  host.session = undefined;
  await host.runTurn('Write a poem');
  assert.equal(await callPanel(host, 'digest'), null);
  const unrelated = host.session;
  host.session = successor;
  await host.runTurn('go');
  const { filedIn } = await callPanel(host, 'digest');
  assert.doesNotMatch((await callPanel(host, 'card', { id: filedIn })).text, /impatient/);
  host.session = unrelated;
  assertContainsInOrder(
    extractInjections((await host.runTurn('What did we decide for the avatars?'))[0].fresh),
    decisions,
  );
});

defineTest('two sessions of one workspace each transfer their own task', async (host) => {
  const successors = {};
  for (const task of ['apples', 'bananas']) {
    host.session = undefined;
    await host.runTurn(`Count the ${task}`, sealing(host, task));
    successors[task] = (await followHandOff(host)).to;
  }
  for (const [task, session] of Object.entries(successors)) {
    host.session = session;
    assert.deepEqual([...new Set((await host.runTurn('go on'))[0].all.match(/apples|bananas/g))], [task]);
  }
});

defineTest(
  'a long history transfers its goal, an early rule and the open to-dos',
  async (host) => {
    const size = (request) =>
      Math.round(JSON.stringify([request.body.messages, request.body.tools, request.system]).length / 4);
    const todos = [
      { content: 'write the reader', status: 'completed' },
      { content: 'round the decimals', status: 'pending' },
    ];
    await host.runTurn('Move the invoice export from CSV to Parquet.');
    await host.runTurn(
      'Never touch the billing tables.',
      callTools(['todo_write', { todos }]),
      callTools(host.buildWriteCall('export.rs', 'x')),
    );
    for (let part = 0; part < 24; part++)
      await host.runTurn(`Look at part ${part} of the schema`, { text: `Column ${part} is fine. `.repeat(3300) });
    await callPanel(host, 'settings', { changes: { autopilot: true } });
    const [last] = await host.runTurn('ok', { text: 'Only the decimals are left.' });
    assert.ok(size(last) > 360_000);
    assert.match(extractInjections(last.fresh), /record the goal, constraints and next steps/);

    const { trigger, sealed } = await followHandOff(host);
    assert.equal(trigger, 'tokens');
    const [first, read] = await host.runTurn(
      'go on',
      callTools(host.buildBrainCall('memory_read', { file: sealed.summary })),
    );
    for (const part of [
      /CSV to Parquet/,
      /Never touch the billing/,
      /round the decimals/,
      /export\.rs/,
      /Only the decimals/,
    ])
      assert.match(extractInjections(first.fresh), part);
    assert.ok(size(first) < 15_000, `${size(first)} tokens`);
    assert.match(read.fresh, /part 11 of the schema/);
    const [{ tokensBefore, tokensAfter }] = (await callPanel(host, 'session')).handOffs;
    assert.ok(tokensBefore > 360_000 && tokensAfter < 15_000, `${tokensBefore} to ${tokensAfter}`);
  },
  { autopilot: false },
);

defineTest('it waits for a completed turn with no job, and does not loop', async (host) => {
  await host.runTurn('Port the exporter');
  await host.runTurn('More', { ...callTools(host.buildNoOpCall()), tokens: 200_000 }, { status: 400 });
  await assertNoHandOff(host);
  const job = host.buildShellCall('until [ -e go ]; do sleep 0.1; done', { run_in_background: true });
  const requests = await host.runTurn('Start it', callTools(job), callTools(host.buildBrainCall('task_seal')), {
    tokens: 200_000,
  });
  assert.match(requests[2].fresh, /is pending in this session/);
  await assertNoHandOff(host);

  // The end of the job wakes the agent.
  host.model.replies = [{ tokens: 200_000 }];
  host.writeFile('go', '');
  await followHandOff(host);
  await host.runTurn('go on', { tokens: 200_000 });
  await sleep(700);
  assert.equal((await callPanel(host, 'session')).handOffs.length, 1);
});

defineTest('without a task card, keeps the session, notifies the user and backs off', async (host) => {
  host.writeFile(LIVE, 'a file in the way');
  await host.runTurn('Port the exporter');
  await host.runTurn('More', { tokens: 200_000 });
  assert.match(await failure(host), /^Not handed off: .*实时记忆/);
  assert.equal((await callPanel(host, 'session')).status.task, null);
  host.runShell(`rm ${LIVE}`);
  await host.runTurn('More', { tokens: 200_000 });
  await assertNoHandOff(host);
  assert.match(await host.runSlashCommand('brain', 'handoff'), /because you asked/);
  await followHandOff(host);
  assert.match(extractInjections((await host.runTurn('go'))[0].fresh), /Port the exporter/);
});

defineTest('keeps the session if the successor would have more permissions', async (host) => {
  host.env.DSH_PERMISSION_MODE = 'danger-full-access';
  await host.runSlashCommand('permission', 'workspace-write');
  await host.callRemote('freezeSandboxModes');
  await host.runTurn('Port it', sealing(host, 'the exporter'));
  assert.match(await failure(host), /the same permissions/);
  await assertNoHandOff(host);
});

defineTest('a message that is queued behind a seal is answered where it was sent', async (host) => {
  const queue = () => void host.callRemote('prompt', host.session, 'One more thing');
  await host.runTurn('Port it', { ...sealing(host, 'the exporter'), before: () => (queue(), sleep(300)) });
  assert.match(host.model.requests.at(-1).all, /is pending in this session[^]*One more thing/);
  await assertNoHandOff(host);
});

defineTest('hands off despite a goal, scripted calls and a host notice', async (host) => {
  host.env.DSH_PERMISSION_MODE = 'danger-full-access';
  host.preset = 'ptc';
  const code = "await tools.write({ file_path: 'export.rs', content: 'x' })";
  const pause = { before: () => host.runSlashCommand('goal', 'pause') };
  host.model.replies = [callTools(['run_code', { code, description: 'scripted' }]), pause];
  await host.runSlashCommand('goal', 'Migrate all forty tables to Postgres');
  await waitUntil(async () => (await host.callRemote('events', host.session)).some(({ type }) => type === 'turn/end'));
  await host.runSlashCommand('permission', 'workspace-write');
  assert.match(await host.runSlashCommand('brain', 'handoff'), /because you asked/);
  await followHandOff(host);
  assert.match(extractInjections((await host.runTurn('go'))[0].fresh), /1\. Migrate all forty tables[^]*export\.rs/);
});

defineTest('a reload of the plugin does not cancel a seal', async (host) => {
  const slow = host.buildShellCall('touch started; sleep 3');
  const reload = waitUntil(() => fs.existsSync(host.resolvePath('started'))).then(() =>
    host.patch([{ id: 'dsh-brain', config: { a: 1 } }]),
  );
  await host.runTurn('Port it', callTools(...sealing(host, 'the exporter').calls, slow));
  await reload;
  assert.equal((await followHandOff(host)).trigger, 'seal');
});

for (const [service, method, account] of [
  ['sessionController', 'selectModel', /has your default model: out of order/],
  ['agentDefaultModel', 'saveSelection', /default model has changed to deepseek-v4-pro/],
  ['workspaceRegistry', 'archiveSession', /was not archived: out of order/],
]) {
  defineTest(`if ${method} fails, the user is told and the task still arrives`, async (host) => {
    const sessionId = await host.getOrCreateSession();
    const usual = await host.callRemote('service', 'agentDefaultModel', 'currentSelection');
    await host.callRemote('service', 'sessionController', 'selectModel', {
      sessionId,
      ...usual,
      model: 'deepseek-v4-pro',
    });
    await host.callRemote('service', 'agentDefaultModel', 'saveSelection', usual);
    await host.runTurn('Port the exporter');
    await host.callRemote('breakService', service, method);
    assert.match(await host.runSlashCommand('brain', 'handoff'), account);
    [{ to: host.session }] = (await callPanel(host, 'session')).handOffs;
    assert.match(extractInjections((await host.runTurn('go'))[0].fresh), /Port the exporter/);
  });
}

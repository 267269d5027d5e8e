// The marketplace's three plugins in the real Claude Code.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { writeSampleCards, extractInjections, openWithBrain } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { extractNotices } from '../harness/drift.js';
import { getRequiredVariable, callTools } from '../harness/environment.js';
import { HANDOFF_MESSAGES, assertContainsInOrder, defineBrainTests } from './brain-scenarios.js';
import { defineNudgeTests, findNudges, openWithNudge } from './nudge-scenarios.js';

defineBrainTests(ClaudeCode);
defineNudgeTests(ClaudeCode);

test('plugins: the marketplace and each plugin are valid', async (t) => {
  const host = await ClaudeCode.open(t);
  for (const directory of ['.', 'bright-drift', 'brain', 'nudge'])
    assert.match(
      host.runClaude('plugin', 'validate', path.join(getRequiredVariable('E2E_DIST'), 'claude-code', directory)),
      /passed/,
    );
});

test('plugins: drift reports each change once, alone or beside its other installations', async (t) => {
  const host = await ClaudeCode.open(t);
  host.installPlugin('bright-drift');
  host.writeFile('a.txt', 'one\n');
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  assert.match(await host.runSlashCommand('bright-drift', 'status'), /files seen: 1/);
  assert.doesNotMatch(host.runProgram(path.join(getRequiredVariable('E2E_PROGRAMS'), 'drift'), 'doctor'), /FAIL/);
  for (const [line, args] of [['alone'], ['project', ['--project']], ['user', []]]) {
    await host.quit();
    if (args) host.installDrift(...args);
    await host.runTurn('start again');
    host.runShell(`echo ${line} >> a.txt`);
    assert.equal(extractNotices((await host.runTurn('go on'))[0]).split(`+${line}`).length, 2, line);
  }
});

test('plugins: a sealed task follows /clear, and only then', async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  const seal = host.buildBrainCall('task_seal', { task: 'Port the exporter', next: ['fix the decimals'] });
  const [first, sealed] = await host.runTurn('Port it', callTools(seal));
  assert.deepEqual(
    first.body.tools.filter(({ name }) => /brain__hook/.test(name)),
    [],
  );
  assert.match(sealed.fresh, /run \/clear/);
  await host.runTurn('ok thanks');
  await host.sendPrompt('/clear');
  assert.match(extractInjections((await host.runTurn('What is next?'))[0].all), /fix the decimals/);
  await host.sendPrompt('/clear');
  assert.equal(extractInjections((await host.runTurn('Write a poem'))[0].all), '');
});

test("plugins: /clear after a seal transfers the user's messages within 10,000 bytes", async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  writeSampleCards(host);
  const log = Array.from({ length: 400 }, (_, index) => `12:00:${index} ERROR 上传失败 code=${index}`).join('\n');
  await host.runTurn(`It fails:\n${log}`, callTools(host.buildShellCall('echo STRIPE=plum-otter-91 >> .env')));
  for (const message of HANDOFF_MESSAGES) await host.runTurn(message);
  assert.match(await host.runSlashCommand('brain', 'seal'), /1 of 6 user messages/);
  await host.runTurn('One more thing: keep the old URLs.');
  await host.sendPrompt('/clear');
  const text = extractInjections((await host.runTurn('go'))[0].all);
  assertContainsInOrder(text, ['It fails:', ...HANDOFF_MESSAGES, 'keep the old URLs', 'keeps bees']);
  assert.ok(Buffer.byteLength(text) <= 10_000);
  host.runShell('grep -q plum-otter .env && ! grep -rq plum-otter 工作记忆');
});

test('plugins: a checkpoint before compaction brings the task back after it', async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  await host.runTurn(
    'Move the invoice export to Parquet. Never touch the billing tables.',
    callTools(host.buildWriteCall('export.rs', 'x')),
  );
  await host.runTurn('Run the tests', callTools(host.buildShellCall('echo no such bucket; exit 2')), {
    text: 'Only the decimals are left.',
  });
  await host.compact();
  const given = extractInjections((await host.runTurn('ok'))[0].all);
  for (const part of [
    /1\. Move the invoice export/,
    /Never touch the billing/,
    /export\.rs/,
    /no such bucket/,
    /Only the decimals/,
  ])
    assert.match(given, part);
  assert.equal(given.split('[brain end]').length, 2);
});

test('plugins: /brain:seal needs no request, and plan mode writes nothing', async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  writeSampleCards(host);
  await host.runTurn('Move the invoice export to Parquet', callTools(host.buildNoOpCall()));
  assert.match(await host.runSlashCommand('brain', 'seal'), /Run \/clear/);
  await host.sendPrompt('/clear');
  assert.match(extractInjections((await host.runTurn('go'))[0].all), /1\. Move the invoice export/);
  host.enterPlanMode();
  await host.runTurn(
    'Plan it',
    callTools(host.buildBrainCall('memory_write', { layer: 'project', file: 'a', content: 'x' })),
  );
  await host.compact();
  assert.ok(!fs.existsSync(host.resolvePath('工作记忆/项目记忆/a.md')));
  assert.equal(fs.readdirSync(host.resolvePath('工作记忆/实时记忆/日志/会话摘要')).length, 1);
});

test('plugins: nudge is on as installed, and an invalid setting is reported to the user', async (t) => {
  const host = await openWithNudge(ClaudeCode, t);
  assert.equal(
    findNudges(await host.runTurn('Design a cache', callTools(host.buildWriteCall('a.txt', 'one')))).length,
    1,
  );
  host.writeFile(path.join(host.configDir, 'creativity-nudge.yml'), 'stuckEdits: 1\n');
  const [request] = await host.runTurn('go on');
  assert.match(host.host.output, /stuckEdits must be a whole number from 2, not 1/);
  assert.doesNotMatch(request.all, /stuckEdits/);
});

test('plugins: a checkpoint contains a request by slash command, and one typed during a turn', async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  host.writeFile('.claude/commands/fix.md', 'Fix this: $ARGUMENTS\n');
  const interject = () =>
    host.host.send({ type: 'user', message: { role: 'user', content: 'You must use the ORC format.' } });
  await host.runTurn('/fix the exporter drops decimals', {
    ...callTools(host.buildShellCall('sleep 0.5')),
    before: interject,
  });
  await host.compact();
  assert.match(extractInjections((await host.runTurn('ok'))[0].all), /exporter drops decimals[^]*ORC format/);
});

test("plugins: a checkpoint contains the task list, and not a subagent's task", async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  host.env.CLAUDE_CODE_ENABLE_TODO_TOOLS = '1';
  const create = (subject) => callTools(['TaskCreate', { subject, description: 'scripted' }]);
  const update = (taskId, status) => callTools(['TaskUpdate', { taskId, status }]);
  host.model.subagentReplies = [callTools(host.buildReadCall('notes.txt'))];
  await host.runTurn(
    'Move the invoice export to Parquet',
    ...['write the reader', 'round the decimals', 'polish the logo'].map(create),
    update('1', 'completed'),
    update('3', 'deleted'),
    callTools(host.buildSubagentCall()),
  );
  assert.equal(host.model.subagentRequests.length, 2);
  await host.compact();
  const given = extractInjections((await host.runTurn('ok'))[0].all);
  assert.match(given, /## Done[^#]*write the reader[^]*## Next steps[^#]*round the decimals/);
  assert.doesNotMatch(given, /polish the logo|SUBTASK/);
});

test('plugins: a checkpoint contains the plan that the user approved', async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  host.approvesTools = true;
  await host.runTurn('hello');
  host.enterPlanMode();
  const writePlan = (request) => [
    host.buildWriteCall(request.all.match(/\/\S+\/plans\/\S+\.md/)[0], 'Convert by Arrow batches.'),
  ];
  await host.runTurn('Move the invoice export to Parquet', { calls: writePlan }, callTools(['ExitPlanMode', {}]));
  await host.compact();
  assert.match(
    extractInjections((await host.runTurn('ok'))[0].all),
    /## Approved by the user\n- Convert by Arrow batches/,
  );
});

// drift, and brain's MCP server, in the real Codex.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { writeSampleCards } from '../harness/brain.js';
import { Codex } from '../harness/codex.js';
import { extractNotices, openWithDrift } from '../harness/drift.js';
import { replyAfter, getRequiredVariable, callTools } from '../harness/environment.js';
import { defineMidTurnCompactionTest, defineDriftTests } from './drift-scenarios.js';

defineDriftTests(Codex);

const defineTest = (name, body) => test(`Codex: ${name}`, async (t) => body(await openWithDrift(Codex, t)));

test('Codex: install requests approval, doctor detects it, and uninstall restores the settings', async (t) => {
  const host = await Codex.open(t);
  const before = fs.readdirSync(host.configDir);
  assert.match(host.runDrift('install'), /approve drift's hooks with \/hooks/);
  assert.throws(
    () => host.runDrift('doctor'),
    ({ stdout }) => /hook is not trusted/.test(stdout),
  );
  host.runDrift('uninstall', '--purge');
  assert.deepEqual(fs.readdirSync(host.configDir), before);
  await host.installDrift();
  assert.doesNotMatch(host.runDrift('doctor'), /FAIL/);
});

defineTest('a patch that moves, changes and deletes causes no notice, and updates the baseline', async (host) => {
  const patch =
    '*** Update File: a.txt\n*** Move to: d.txt\n@@\n-line 2 of a\n+two\n*** Delete File: b.txt\n*** Add File: n.txt\n+mine';
  const requests = await host.runTurn(
    'patch',
    callTools(host.buildReadCall('a.txt'), host.buildReadCall('b.txt')),
    callTools(host.patch(patch)),
    callTools(host.buildNoOpCall()),
  );
  assert.deepEqual(requests.map(extractNotices), ['', '', '', '']);
  host.writeFile('n.txt', 'theirs\n');
  assert.match(
    extractNotices((await host.runTurn('go on'))[0]),
    /MODIFIED n\.txt\n.*\n-mine\n\+theirs\n\[workspace-drift end/,
  );
});

defineTest('handles scripted tool calls in another directory', async (host) => {
  host.modelName = undefined;
  host.writeFile('sub/s.txt', 'one\n');
  const script = (cmd) =>
    callTools(['exec', `text(await tools.exec_command(${JSON.stringify({ cmd, workdir: host.resolvePath('sub') })}))`]);
  const change = () => host.runShell('echo two >> sub/s.txt; rm a.txt');
  const requests = await host.runTurn('look', script('cat s.txt'), replyAfter(change, script('true')));
  assert.match(extractNotices(requests[2]), /MODIFIED sub\/s\.txt\n[^]*\+two\n[^]*DELETED a\.txt/);
});

defineTest("does not attribute a user's edit to a running command", async (host) => {
  host.writeFile('serve.sh', 'sleep 5\n');
  const serve = callTools(host.buildShellCall('sh serve.sh', { yield_time_ms: 250 }));
  const requests = await host.runTurn(
    'serve',
    callTools(host.buildReadCall('a.txt')),
    serve,
    replyAfter(() => host.runShell('echo x >> a.txt'), callTools(host.buildNoOpCall())),
  );
  assert.match(extractNotices(requests[3]), /EXTERNAL.*\nMODIFIED a\.txt/);
});

defineTest('a long Chinese notice stays within 10,000 bytes', async (host) => {
  host.writeFile(
    '.codex/bright-drift.yml',
    'budget: { maxInjectTokens: 20000, maxTotalDiffLines: 5000, maxDiffLinesPerFile: 5000 }\n',
  );
  await host.runTurn(
    '读一下这些文件',
    callTools(...['a.txt', 'b.txt', 'c.txt'].map((file) => host.buildReadCall(file))),
  );
  for (const file of ['a.txt', 'b.txt', 'c.txt']) host.writeFile(file, `${'汉字'.repeat(30)}\n`.repeat(40));
  const notice = extractNotices((await host.runTurn('请继续'))[0]);
  assert.ok(notice.includes('汉字') && Buffer.byteLength(notice) <= 10_000 && !notice.includes('truncated'), notice);
});

test('Codex: `brain mcp` provides the memory tools without hooks', async (t) => {
  const host = await Codex.open(t);
  host.modelName = undefined;
  writeSampleCards(host);
  host.runProgram(
    getRequiredVariable('E2E_CODEX'),
    'mcp',
    'add',
    'brain',
    '--',
    path.join(getRequiredVariable('E2E_PROGRAMS'), 'brain'),
    'mcp',
  );
  const call = (tool, input) => callTools(['exec', `text(await tools.mcp__brain__${tool}(${JSON.stringify(input)}))`]);
  const note = { layer: 'project', file: 'deploy', content: 'We deploy on Fridays.' };
  const requests = await host.runTurn(
    'look',
    call('memory_search', { query: 'staging port' }),
    call('memory_write', note),
  );
  assert.match(requests[1].fresh, /project\/database\.md[^]*6543/);
  assert.match(host.readFile('工作记忆/项目记忆/deploy.md'), /Fridays/);
});

defineTest('refuses a patch that deletes a file with a pending change', async (host) => {
  const remove = replyAfter(
    () => host.runShell('echo theirs >> b.txt'),
    callTools(host.patch('*** Delete File: b.txt')),
  );
  assert.match(
    extractNotices((await host.runTurn('tidy', callTools(host.buildReadCall('b.txt')), remove))[2]),
    /Not run[^]*\+theirs/,
  );
  assert.match(host.readFile('b.txt'), /theirs/);
});

defineTest("uninstall preserves the indexes and approvals of the user's hooks", async (host) => {
  const file = path.join(host.configDir, 'hooks.json');
  const { hooks } = JSON.parse(host.readFile(file));
  hooks.UserPromptSubmit.push({ hooks: [{ type: 'command', command: 'touch ran' }] });
  host.writeFile(file, JSON.stringify({ hooks }));
  await host.trustHooks();
  host.runDrift('uninstall');
  await host.runTurn('hello');
  assert.ok(fs.existsSync(host.resolvePath('ran')));
});

defineMidTurnCompactionTest(Codex, 900_000);

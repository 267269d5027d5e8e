import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ClaudeCode } from '../harness/claude-code.js';
import { extractNotices, openWithDrift } from '../harness/drift.js';
import { replyAfter, callTools } from '../harness/environment.js';
import { defineDriftTests } from './drift-scenarios.js';

defineDriftTests(ClaudeCode);

const defineTest = (name, body, ...installArgs) =>
  test(`Claude Code: ${name}`, async (t) => body(await openWithDrift(ClaudeCode, t, ...installArgs)));

defineTest('shows the summary to the user only', async (host) => {
  const [first] = await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  assert.match(first.all, /EXTERNAL: somebody else did it/);
  host.runShell('echo x >> a.txt');
  await host.runTurn('go on');
  assert.match(host.host.output, /drift told the agent: MODIFIED a\.txt/);
  assert.ok(!host.model.bodies.join().includes('drift told the agent'));
});

defineTest('continues at Stop only if a file used in that turn was deleted', async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('b.txt')));
  const quiet = await host.runTurn(
    'edit',
    callTools(host.buildReadCall('a.txt')),
    replyAfter(() => host.runShell('echo x >> a.txt; rm b.txt')),
  );
  assert.equal(quiet.length, 2);
  const loud = await host.runTurn(
    'again',
    callTools(host.buildReadCall('c.txt')),
    replyAfter(() => host.runShell('rm c.txt')),
  );
  assert.match(extractNotices(loud[0]), /DELETED b\.txt/);
  assert.deepEqual(
    loud.slice(1).map((request) => /DELETED c\.txt/.test(extractNotices(request))),
    [false, true],
  );
  assert.deepEqual((await host.runTurn('and now')).map(extractNotices), ['']);
});

defineTest('omits from diffs what another hook redacted from a Read or a command', async (host) => {
  const redactor = path.join(host.tmp, 'redactor.sh');
  // It replies with the payload's `tool_response`, the value replaced.
  host.writeFile(
    redactor,
    `exec ${JSON.stringify(process.execPath)} -e '
      const input = require("node:fs").readFileSync(0, "utf8").replaceAll("plum-otter", "REDACTED");
      const output = { hookEventName: "PostToolUse", updatedToolOutput: JSON.parse(input).tool_response };
      console.log(JSON.stringify({ hookSpecificOutput: output }));'`,
  );
  const group = { matcher: 'Read|Bash', hooks: [{ type: 'command', command: `sh ${JSON.stringify(redactor)}` }] };
  host.writeFile('.claude/settings.json', JSON.stringify({ hooks: { PostToolUse: [group] } }));
  host.runShell("sed -i 's/^line 5 of/customer plum-otter/' a.txt b.txt");
  const [, afterReads] = await host.runTurn(
    'read',
    callTools(host.buildReadCall('a.txt'), host.buildShellCall('cat b.txt')),
  );
  assert.match(afterReads.fresh, /customer REDACTED a[^]*customer REDACTED b/);

  host.runShell("sed -i 's/^line 4 of/changed/' a.txt b.txt");
  const [notice] = (await host.runTurn('go on')).map(extractNotices);
  for (const name of 'ab') assert.ok(notice.includes(`-line 4 of ${name}\n+changed ${name}\n`), notice);
  host.runShell("sed -i '/customer/d' a.txt b.txt");
  assert.match(
    extractNotices((await host.runTurn('go on'))[0]),
    /MODIFIED a\.txt \(\+0 -1 in lines you have not read\)/,
  );
  assert.doesNotMatch(host.model.requests.map(extractNotices).join(), /plum-otter/);
  // The host's own note on a changed file that was printed by `cat` ignores the redaction.
  assert.doesNotMatch(host.model.bodies.join(), /plum-otter a/);
});

defineTest('refuses a Write of the masking placeholder', async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  host.runShell(`echo 'token: ${['ghp', 'Zq3xT8kLm2Vb7NcR5yHd9WfJ4sAe6PuG1oXi'].join('_')}' >> a.txt`);
  const requests = await host.runTurn(
    'rewrite',
    callTools(host.buildReadCall('a.txt')),
    callTools(host.buildWriteCall('a.txt', 'token: [masked]\n')),
  );
  assert.match(extractNotices(requests[2]), /Not run: it would write \[masked\] into a\.txt/);
  assert.match(host.readFile('a.txt'), /token: ghp_/);
});

defineTest('warns the user, and not the model, when a session starts paused', async (host) => {
  await host.runSlashCommand('bright-drift', 'pause');
  await host.quit();
  host.session = undefined;
  await host.runTurn('hello');
  assert.match(host.host.output, /drift is paused: no notices and no guard/);
  assert.doesNotMatch(host.model.bodies.join(), /drift is paused/);
});

defineTest('a notice on a blocked prompt is sent again', async (host) => {
  const blocker = { type: 'command', command: '! grep -q BLOCKME || exit 2' };
  host.writeFile('.claude/settings.json', JSON.stringify({ hooks: { UserPromptSubmit: [{ hooks: [blocker] }] } }));
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  host.runShell('echo x >> a.txt');
  assert.equal((await host.runTurn('BLOCKME')).length, 0);
  const [request] = await host.runTurn('go on');
  assert.equal(request.all.match(/MODIFIED a\.txt/g).length, 1);
});

defineTest('a message sent mid-turn neither repeats a notice nor disables the guard', async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('a.txt'), host.buildReadCall('b.txt')));
  const changeAndType = async () => {
    host.runShell('rm a.txt; echo x >> b.txt');
    host.host.send({ type: 'user', message: { role: 'user', content: 'one more thing' } });
    await sleep(1000);
  };
  const requests = await host.runTurn(
    'write',
    replyAfter(changeAndType, callTools(host.buildWriteCall('a.txt', 'from memory\n'))),
  );
  assert.ok(!fs.existsSync(host.resolvePath('a.txt')));
  assert.match(requests.at(-1).all, /one more thing/);
  assert.equal(requests.at(-1).all.match(/MODIFIED b\.txt/g).length, 1);
});

defineTest('allows an edit of a stale file, and keeps the external change pending', async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  const change = () => host.runShell("sed -i 's/line 25 of/theirs/' a.txt");
  const [, notice] = (
    await host.runTurn('edit', replyAfter(change, callTools(host.buildEditCall('a.txt', 'line 3 of', 'ours'))))
  ).map(extractNotices);
  assert.match(host.readFile('a.txt'), /ours a[^]*theirs a/);
  assert.match(notice, /\+theirs a/);
  assert.doesNotMatch(notice, /ours a/);
});

defineTest('a notebook is diffed by its cells', async (host) => {
  const cell = (id, source) => ({
    cell_type: 'code',
    id,
    metadata: {},
    source: [source],
    outputs: [],
    execution_count: null,
  });
  host.writeFile(
    'n.ipynb',
    JSON.stringify({ cells: [cell('c1', 'x = 1'), cell('c2', 'y = 1')], metadata: {}, nbformat: 4, nbformat_minor: 5 }),
  );
  const edit = ['NotebookEdit', { notebook_path: host.resolvePath('n.ipynb'), cell_id: 'c1', new_source: 'x = 2' }];
  assert.deepEqual(
    (await host.runTurn('edit', callTools(host.buildReadCall('n.ipynb')), callTools(edit))).map(extractNotices),
    ['', '', ''],
  );
  host.runShell("sed -i 's/y = 1/y = 3/' n.ipynb");
  assert.match(extractNotices((await host.runTurn('go on'))[0]), / x = 2\n # %% code cell c2\n-y = 1\n\+y = 3\n/);
});

defineTest('drift follows the agent into a worktree', async (host) => {
  host.runShell('git worktree add -q trees/side');
  const requests = await host.runTurn(
    'work there',
    callTools(host.buildShellCall('cd trees/side')),
    callTools(host.buildReadCall('trees/side/a.txt')),
    replyAfter(
      () => host.runShell('cd trees/side; echo x >> a.txt; echo y > new.txt; echo z > ../../elsewhere.txt'),
      callTools(host.buildNoOpCall()),
    ),
  );
  assert.match(extractNotices(requests[3]), /\nMODIFIED a\.txt\n[^]*\nCREATED new\.txt\n/);
  assert.doesNotMatch(requests.map(extractNotices).join(), /elsewhere/);
});

defineTest('a bad setting is reported to the user once', async (host) => {
  host.writeFile('.claude/bright-drift.yml', 'budget:\n  maxInjectTokens: lots\n');
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  const warnings = () =>
    host.host.output.match(/bright-drift\.yml: budget\.maxInjectTokens is ignored: expected a whole number/g).length;
  const atFirst = warnings();
  host.runShell('echo x >> a.txt');
  assert.match(extractNotices((await host.runTurn('go on'))[0]), /\+x/);
  assert.equal(warnings(), atFirst);
  assert.ok(!host.model.bodies.join().includes('maxInjectTokens'));
});

defineTest(
  'a project installation works, alone and beside the user one, and does not fail without the binary',
  async (host) => {
    assert.ok(!host.readFile('.claude/settings.json').includes(host.dir));
    await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
    const countNotices = async () => {
      host.runShell('echo x >> a.txt');
      return extractNotices((await host.runTurn('go on'))[0]).match(/MODIFIED a\.txt/g)?.length ?? 0;
    };
    assert.equal(await countNotices(), 1);
    await host.quit();
    host.installDrift();
    assert.equal(await countNotices(), 1);
    assert.equal(await countNotices(), 1);

    await host.quit();
    for (const name of ['settings.json', 'bright-drift'])
      fs.rmSync(path.join(host.configDir, name), { recursive: true });
    assert.equal(await countNotices(), 0);
    assert.doesNotMatch(host.host.output, /hook error|"outcome":"error"|not found|No such file/i);
  },
  '--project',
);

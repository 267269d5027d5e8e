// Another hook's redaction holds where no hook reports the final result: in Codex, and in an unfinished batch.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import fs from 'node:fs';
import { ClaudeCode } from '../harness/claude-code.js';
import { Codex } from '../harness/codex.js';
import { extractNotices, openWithDrift } from '../harness/drift.js';
import { callTools, replyAfter, waitUntil } from '../harness/environment.js';
import { Opencode } from '../harness/opencode.js';

const addPrivateLine = (host) => host.runShell("sed -i 's/^line 5 of/customer plum-otter/' a.txt b.txt");
const changeAdjacentLine = (host, file) => host.runShell(`sed -i 's/^line 4 of/changed/' ${file}`);

/** Returns a PostToolUse group that prints `reply`, an expression of the redacted `response`. */
function createRedactor(host, reply) {
  const script = path.join(host.tmp, 'redactor.cjs');
  host.writeFile(
    script,
    `const input = require('node:fs').readFileSync(0, 'utf8');
    const response = JSON.parse(input.replaceAll('plum-otter', 'REDACTED')).tool_response;
    if (input.includes('plum-otter')) console.log(JSON.stringify(${reply}));`,
  );
  return { hooks: [{ type: 'command', command: `${process.execPath} ${script}` }] };
}

/** Starts a turn that reads b.txt, and returns once a second call of that batch is running. */
async function startUnfinishedBatch(host) {
  const marker = host.resolvePath('started');
  const slowCall = host.buildShellCall(`sleep 2; touch ${marker}; sleep 30`);
  const turn = host.runTurn('read', callTools(host.buildReadCall('b.txt'), slowCall)).catch(() => {});
  await waitUntil(() => fs.existsSync(marker));
  return { turn };
}

function assertRedactedDiff(host, request, name) {
  const notice = extractNotices(request);
  assert.ok(notice.includes(`-line 4 of ${name}\n+changed ${name}\n`), notice);
  assert.doesNotMatch(host.model.bodies.join(), /plum-otter/);
}

test('Codex: omits redacted lines after a direct call and after a script', async (t) => {
  const host = await openWithDrift(Codex, t);
  const hooksPath = path.join(host.configDir, 'hooks.json');
  const settings = JSON.parse(host.readFile(hooksPath));
  settings.hooks.PostToolUse.push(createRedactor(host, `{ decision: 'block', reason: response }`));
  host.writeFile(hooksPath, JSON.stringify(settings));
  await host.trustHooks();
  addPrivateLine(host);
  const requests = await host.runTurn(
    'read',
    callTools(host.buildReadCall('a.txt'), host.buildNoOpCall()),
    replyAfter(() => changeAdjacentLine(host, 'a.txt'), callTools(host.buildNoOpCall())),
  );
  assertRedactedDiff(host, requests[2], 'a');

  host.modelName = undefined;
  await host.runTurn('read', callTools(['exec', `text(await tools.exec_command({ cmd: 'cat b.txt' }))`]));
  changeAdjacentLine(host, 'b.txt');
  assertRedactedDiff(host, (await host.runTurn('go on'))[0], 'b');
});

test('Claude Code: omits the redacted lines of an interrupted first read', async (t) => {
  const host = await openWithDrift(ClaudeCode, t);
  const reply = `{ hookSpecificOutput: { hookEventName: 'PostToolUse', updatedToolOutput: response } }`;
  host.writeFile('.claude/settings.json', JSON.stringify({ hooks: { PostToolUse: [createRedactor(host, reply)] } }));
  addPrivateLine(host);
  const { turn } = await startUnfinishedBatch(host);
  host.host.send({ type: 'control_request', request_id: 'interrupt', request: { subtype: 'interrupt' } });
  await turn;
  changeAdjacentLine(host, 'b.txt');
  assertRedactedDiff(host, (await host.runTurn('go on'))[0], 'b');
});

test('opencode: omits redacted lines after an interruption and within a batch', async (t) => {
  const host = await openWithDrift(Opencode, t);
  host.writeFile(
    path.join(host.configDir, 'plugins', 'redactor.js'),
    `export const Redactor = async () => ({
      'tool.execute.after': async ({ tool }, result) => {
        if (tool === 'read') result.output = result.output.replaceAll('plum-otter', 'REDACTED');
      },
    });`,
  );
  addPrivateLine(host);
  await host.runTurn('hello');
  const { turn } = await startUnfinishedBatch(host);
  await host.host.kill('SIGKILL');
  await turn;
  changeAdjacentLine(host, 'b.txt');
  assertRedactedDiff(host, (await host.runTurn('go on'))[0], 'b');

  const edit = host.buildShellCall("sleep 2; sed -i 's/^line 4 of/changed/' a.txt; sh -c 'echo x >> a.txt'");
  const requests = await host.runTurn('work', callTools(host.buildReadCall('a.txt'), edit));
  assert.match(extractNotices(requests[1]), /MODIFIED a\.txt/);
  assert.doesNotMatch(host.model.bodies.join(), /plum-otter/);
});

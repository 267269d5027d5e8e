// The guard against discarding the user's work, and `restore`, in every real host.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { ClaudeCode } from '../harness/claude-code.js';
import { Codex } from '../harness/codex.js';
import { extractNotices, openWithDrift } from '../harness/drift.js';
import { DshWeb } from '../harness/dsh.js';
import { callTools, getRequiredVariable, replyAfter } from '../harness/environment.js';
import { Opencode } from '../harness/opencode.js';

/** Runs drift's slash command `restore` as a user of `host` does. */
async function runRestoreCommand(host, commandArguments) {
  if (host instanceof Codex) return host.sendPrompt(`$bright-drift restore ${commandArguments}`);
  if (!(host instanceof Opencode)) return host.runSlashCommand('bright-drift', 'restore', commandArguments);
  const options = ['run', '--continue', '--command', 'bright-drift', 'restore', commandArguments];
  const child = host.spawn(getRequiredVariable('E2E_OPENCODE'), options);
  child.process.stdin.end();
  return child.exited;
}

for (const Host of [ClaudeCode, DshWeb, Codex, Opencode]) {
  test(`${Host.title}: denies discarding the user's edit once, backs it up, and restores it`, async (t) => {
    const host = await openWithDrift(Host, t);
    host.runShell('echo mine >> a.txt');
    const committedText = host.readFile('b.txt');
    const usersText = host.readFile('a.txt');
    const reset = host.buildShellCall('git reset --hard');
    const states = [];
    const recordState = () => states.push([host.readFile('a.txt'), host.readFile('b.txt')]);
    const requests = await host.runTurn(
      'tidy up',
      callTools(host.buildReadCall('b.txt')),
      callTools(host.buildEditCall('b.txt', 'line 7 of', 'LINE SEVEN of')),
      callTools(host.buildWriteCall('scratch.txt', 'temporary\n')),
      callTools(host.buildShellCall('git checkout -- b.txt && git clean -f scratch.txt')),
      replyAfter(recordState, callTools(reset)),
      replyAfter(recordState, callTools(reset)),
    );
    assert.doesNotMatch(requests[4].all, /Not run/);
    assert.ok(!fs.existsSync(host.resolvePath('scratch.txt')));
    assert.match(extractNotices(requests[5]), /Not run[^]*a\.txt: 1 line written by the user/);
    assert.deepEqual(states, [
      [usersText, committedText],
      [usersText, committedText],
    ]);
    assert.doesNotMatch(requests[6].fresh, /Not run/);
    assert.doesNotMatch(host.readFile('a.txt'), /mine/);
    assert.doesNotMatch(host.model.bodies.join(), /Backed up/);
    // `codex exec` and `opencode run` print no hook messages.
    if (Host === ClaudeCode || Host === DshWeb) assert.match(host.host.output, /Backed up a\.txt.*restore a\.txt/);

    const requestCount = host.model.requests.length;
    await runRestoreCommand(host, 'a.txt');
    assert.equal(host.readFile('a.txt'), usersText);
    assert.equal(host.model.requests.length, requestCount);
  });
}

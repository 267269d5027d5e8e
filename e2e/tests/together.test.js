// All three products in one host, and one task in two hosts.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { PROJECT, writeSampleCards, extractInjections, openWithBrain } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { extractNotices, openWithDrift } from '../harness/drift.js';
import { DshHeadless, DshWeb } from '../harness/dsh.js';
import { replyAfter, callTools } from '../harness/environment.js';
import { findNudges } from './nudge-scenarios.js';

for (const Host of [DshWeb, ClaudeCode])
  test(`together in ${Host.title}: no plugin attributes another's write to the user`, async (t) => {
    const host = await openWithDrift(Host, t);
    await host.installBrain();
    await host.installNudge({ enabled: true, stuckScope: 'file' });
    writeSampleCards(host);
    const append = { layer: 'project', file: 'database', mode: 'append', content: 'Backups run at night.' };
    const buildIncrementEdit = (n) => callTools(host.buildEditCall('n.txt', `wait ${n}`, `wait ${n + 1}`));
    const requests = await host.runTurn(
      'Which port does the staging database listen on?',
      callTools(host.buildReadCall('a.txt'), host.buildReadCall(`${PROJECT}/database.md`)),
      callTools(
        host.buildBrainCall('memory_write', {
          layer: 'project',
          file: 'new',
          content: 'Design the architecture first.',
        }),
      ),
      callTools(host.buildBrainCall('memory_write', { layer: 'realtime', content: 'Looking up the port.' })),
      callTools(host.buildBrainCall('memory_write', append)),
      callTools(host.buildWriteCall('n.txt', 'wait 1\n')),
      replyAfter(() => host.runShell('echo "Design it: what is the cat called?" >> a.txt'), buildIncrementEdit(1)),
      ...[2, 3, 4].map(buildIncrementEdit),
    );
    const notices = requests.map(extractNotices);
    assert.deepEqual(notices.slice(0, 4), ['', '', '', '']);
    assert.match(notices[4], /ambiguous-external \(.* call of `\w*memory_write`/);
    assert.match(notices[6], /EXTERNAL.*\nMODIFIED a\.txt\n[^]*the cat called/);
    assert.deepEqual(
      requests.map(({ fresh }) => /6543/.test(extractInjections(fresh))),
      [true, ...Array(9).fill(false)],
    );
    assert.doesNotMatch(requests.at(-1).all, /Sesame/);
    // A notice that counted as a message would have started the count again.
    assert.match(findNudges(requests).join('\n'), /^9 .*`n\.txt` 5 times.*$/);
    assert.equal(extractNotices((await host.runTurn('ok'))[0]), '');
  });

test('together: a task goes from dsh to Claude Code and back', async (t) => {
  const dsh = await openWithBrain(DshHeadless, t);
  const claude = await openWithBrain(ClaudeCode, t);
  claude.workspace = dsh.workspace;
  claude.env.DSH_HOME = path.join(dsh.home, '.dsh');
  const seal = (host, next) => callTools(host.buildBrainCall('task_seal', { task: 'Port the exporter', next: [next] }));
  await dsh.runTurn('Port it', seal(dsh, 'fix the decimals'));
  const [first] = await claude.runTurn('continue', seal(claude, 'write the docs'));
  assert.match(extractInjections(first.all), /fix the decimals/);
  dsh.session = undefined;
  assert.match(extractInjections((await dsh.runTurn('继续'))[0].all), /write the docs/);
});

// All three products in one host, while things break under them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { PROJECT, writeSampleCards, extractInjections } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { extractNotices, openWithDrift } from '../harness/drift.js';
import { DshWeb } from '../harness/dsh.js';
import { replyAfter, callTools } from '../harness/environment.js';

const QUESTION = 'Which port does the staging database listen on?';

async function openWithAllPlugins(Host, t) {
  const host = await openWithDrift(Host, t);
  await host.installBrain();
  await host.installNudge({ enabled: true });
  writeSampleCards(host);
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  return host;
}

for (const Host of [DshWeb, ClaudeCode]) {
  test(`faults in ${Host.title}: truncated state, special files and a deleted workspace`, async (t) => {
    const host = await openWithAllPlugins(Host, t);
    const truncate = `find '${host.home}' -path '*/v1/*' -type f -exec truncate -s 9 {} +`;
    const torn = await host.runTurn(
      'go',
      replyAfter(() => host.runShell(truncate), callTools(host.buildNoOpCall())),
    );
    assert.match(extractNotices(torn[1]), /no record of this session/);

    await host.runTurn('read', callTools(host.buildReadCall('b.txt')));
    host.runShell(`mkfifo pipe ${PROJECT}/pipe.md; ln -s loop loop; touch "$(printf 'caf\\351')"; echo more >> b.txt`);
    const [odd] = await host.runTurn(QUESTION);
    assert.match(extractNotices(odd), /\+more[^]*CREATED "caf\\xe9"/);
    assert.match(extractInjections(odd.fresh), /6543/);

    const remove = () => fs.rmSync(host.workspace, { recursive: true });
    const gone = await host.runTurn('go', replyAfter(remove, callTools(host.buildReadCall('b.txt'))));
    // dsh itself ends a turn whose working directory has gone.
    if (Host === ClaudeCode) assert.match(extractNotices(gone[1]), /DELETED b\.txt/);
    host.writeFile('b.txt', 'back\n');
    assert.match(extractNotices((await host.runTurn('go'))[0]), /ED b\.txt[^]*\+back/);
  });
}

test('faults in dsh web: a change and a note persist after the host is killed', async (t) => {
  const host = await openWithAllPlugins(DshWeb, t);
  const note = { layer: 'project', file: 'backups', content: 'Backups run at midnight in Lisbon.' };
  await host.runTurn('note it', callTools(host.buildBrainCall('memory_write', note)));
  await host.host.kill();
  host.host = undefined;
  host.runShell('echo more >> a.txt');
  const [request] = await host.runTurn('When do the backups run in Lisbon?');
  assert.match(extractNotices(request), /\+more/);
  assert.match(extractInjections(request.fresh), /midnight/);
});

test("faults in Claude Code: the turn continues when brain's server is killed", async (t) => {
  const host = await openWithAllPlugins(ClaudeCode, t);
  const { pid } = host.host.process;
  const children = fs
    .readdirSync(`/proc/${pid}/task`)
    .flatMap((task) => host.readFile(`/proc/${pid}/task/${task}/children`).split(' '));
  const server = children.find((child) => child && host.readFile(`/proc/${child}/comm`) === 'brain\n');
  process.kill(Number(server), 'SIGKILL');
  host.runShell('echo more >> a.txt');
  assert.match(extractNotices((await host.runTurn('go'))[0]), /\+more/);
  assert.match(extractInjections((await host.runTurn(QUESTION))[0].fresh), /6543/);
});

// nudge in the real DeepSeek Harness.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { DshHeadless, DshWeb } from '../harness/dsh.js';
import { waitUntil, getRequiredVariable, callTools } from '../harness/environment.js';
import { defineNudgeTests, findNudges, openWithNudge } from './nudge-scenarios.js';

defineNudgeTests(DshHeadless);

const design = (host) => host.runTurn('Design a cache', callTools(host.buildWriteCall('a.txt', 'one')));

test('nudge in dsh: by default sends nothing and registers no skill, but provides its service', async (t) => {
  const host = await openWithNudge(DshWeb, t);
  assert.doesNotMatch(JSON.stringify((await design(host)).map(({ body }) => body.messages)), /creativ/);
  assert.equal(await host.callRemote('service', 'creativityNudge', 'isOpenEnded', '设计'), true);
  const { enabled, keywordCount, stats } = await host.callRemote('service', 'creativityNudge', 'status');
  assert.deepEqual([enabled, keywordCount > 22, stats.fires], [false, true, 0]);
});

test('nudge in dsh: a dry run only records, also after `pnpm install`', async (t) => {
  const auditFile = '%USERPROFILE%/.dsh/logs/creativity-nudge.jsonl';
  const host = await openWithNudge(DshHeadless, t, { enabled: false, dryRun: true, auditFile });
  host.runShell(`cd '${host.profileDir}' && rm -r node_modules && pnpm install`);
  assert.deepEqual(findNudges(await design(host)), []);
  const audit = auditFile.replace('%USERPROFILE%', host.home);
  assert.equal(JSON.parse(host.readFile(audit)).session, host.session);
  assert.match(
    host.runProgram(path.join(getRequiredVariable('E2E_PROGRAMS'), 'nudge'), 'report', audit),
    /first-commit +0 +1 +0 +1/,
  );
});

test('nudge in dsh: a misspelt key fails at load, and dsh continues', async (t) => {
  const host = await openWithNudge(DshHeadless, t, { enabled: true, stuckEdit: 3 });
  assert.deepEqual(findNudges(await design(host)), []);
  assert.match(host.host.output, /there is no setting stuckEdit \(given 3\); use .*stuckEdits/);
});

test("nudge in dsh: another plugin's block passes through, and consumes no budget", async (t) => {
  const host = await openWithNudge(DshHeadless, t);
  const blocker = path.join(host.dir, 'blocker.mjs');
  const block = JSON.stringify({ kind: 'block', feedback: [{ type: 'text', text: 'NOT THAT FILE' }] });
  host.writeFile(
    blocker,
    `export const apply = (ctx) => void ctx.on('tools/post-execute', (call, _, next) => call.arguments.file_path === 'no.txt' ? ${block} : next());`,
  );
  host.patch([{ id: 'creativity-nudge', config: { enabled: true } }, { insert: [{ id: 'blocker', name: blocker }] }]);
  const requests = await host.runTurn(
    'Design a cache',
    callTools(host.buildWriteCall('no.txt', 'one')),
    callTools(host.buildWriteCall('yes.txt', 'one')),
  );
  assert.match(requests[1].fresh, /NOT THAT FILE/);
  assert.match(findNudges(requests).join(), /^2 .*`yes\.txt`/);
});

test("nudge in dsh: a script's inner write counts", async (t) => {
  const host = await openWithNudge(DshHeadless, t, { enabled: true });
  Object.assign(host.env, { DSH_TOOLS_MODE: 'ptc', DSH_PERMISSION_MODE: 'danger-full-access' });
  const code = "await tools.write({ file_path: 'a.txt', content: 'one' })";
  assert.equal(
    findNudges(await host.runTurn('Design a cache', callTools(['run_code', { code, description: 'scripted' }]))).length,
    1,
  );
});

test("nudge in dsh: a goal is a request, and the user's own skill comes first", async (t) => {
  const host = await openWithNudge(DshWeb, t, { enabled: true });
  const skill = '---\nname: creative-divergence\ndescription: My own\n---\nMY OWN METHOD\n';
  host.writeFile(path.join(host.dshHome, 'skills/creative-divergence/SKILL.md'), skill);
  const pause = { before: () => host.runSlashCommand('goal', 'pause') };
  host.model.replies = [
    callTools(host.buildWriteCall('a.txt', 'one')),
    callTools(host.buildSkillCall('creative-divergence')),
    pause,
  ];
  await host.runSlashCommand('goal', 'Design a cache');
  await waitUntil(() => host.model.requests.length >= 3);
  assert.match(findNudges(host.model.requests).join(), /^1 .*first change/);
  assert.match(host.model.requests[2].fresh, /MY OWN METHOD/);
});

test('nudge in dsh: mutatingTools decides which calls count', async (t) => {
  const host = await openWithNudge(DshHeadless, t);
  const editor = { insert: [{ id: 'editor', name: '@deepseek-ai/dsh-tool-str-replace-editor' }] };
  host.patch([{ id: 'creativity-nudge', config: { enabled: true, mutatingTools: ['str_replace_editor'] } }, editor]);
  const create = ['str_replace_editor', { command: 'create', path: host.resolvePath('b.txt'), file_text: 'two' }];
  assert.match(
    findNudges(
      await host.runTurn('Design a cache', callTools(host.buildWriteCall('a.txt', 'one')), callTools(create)),
    ).join(),
    /^2 .*`b\.txt`/,
  );
});

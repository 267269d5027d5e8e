// The first day with brain in the real hosts: init, import, save reminders and near-duplicates.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { callPanel, extractInjections, openWithBrain } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { DshWeb } from '../harness/dsh.js';
import { callTools, waitUntil } from '../harness/environment.js';

const REMINDER = /you saved no note/;
const CONFLICT = '<<<<<<< HEAD\nThe zebra port is 1111.\n=======\nThe zebra port is 2222.\n>>>>>>> side\n';

/** Returns the directory that Claude Code names to its model, or for dsh the one that it would. */
function findClaudeCodeMemory(host, request) {
  if (host instanceof ClaudeCode) return (request.system + request.all).match(/\/[^\s`]*\/projects\/[^/]+\/memory/)[0];
  return path.join(host.home, '.claude/projects', host.workspace.replaceAll(/[^a-z\d]/gi, '-'), 'memory');
}

for (const Host of [DshWeb, ClaudeCode]) {
  test(`brain in ${Host.title}: tells of init, imports notes, and names duplicates`, async (t) => {
    const host = await openWithBrain(Host, t);
    const callBrain = (tool, input) => callTools(host.buildBrainCall(tool, input));
    const [first] = await host.runTurn('hello');
    if (Host === DshWeb) assert.match(JSON.stringify(await callPanel(host, 'watch', { tab: 't' })), /no cards yet/);
    await host.runTurn('hello again');
    assert.equal(host.host.output.match(/no cards yet\. \/brain[ :]init/g).length, 1);
    assert.ok(!host.model.requests.some(({ all }) => all.includes('no cards yet')));

    host.writeFile(`${findClaudeCodeMemory(host, first)}/db.md`, 'The staging database listens on port 6543.\n');
    host.writeFile('.cursor/rules/pnpm.mdc', '---\nalwaysApply: true\n---\nInstall with pnpm only.\n');
    const requestCount = host.model.requests.length;
    assert.match(await host.runSlashCommand('brain', 'import'), /db\.md -> project\/claude-code\/db\.md[^]*--yes/);
    assert.ok(!fs.existsSync(host.resolvePath('.brain')));
    assert.match(await host.runSlashCommand('brain', 'import', '--yes'), /Imported 1/);
    assert.equal(host.model.requests.length, requestCount);

    host.model.replies = [callBrain('memory_write', { layer: 'project', file: 'overview.md', content: 'A shop.' })];
    assert.match(await host.runSlashCommand('brain', 'init'), /1 new: \/brain[ :]import \.cursor\/rules/);
    await waitUntil(() => host.model.requests.length === requestCount + 2);
    assert.match(host.model.requests[requestCount].fresh, /file overview\.md[^]*Cards: project\/claude-code\/db\.md/);
    assert.equal(host.readFile('.brain/project/overview.md'), 'A shop.\n');

    await host.runSlashCommand('brain', 'import', '--yes .cursor/rules');
    host.writeFile('.brain/project/zebra.md', CONFLICT);
    const duplicate = { layer: 'project', file: 'port', content: 'Staging database port: 6543' };
    const [prompt, saved, moved, listed, deleted] = await host.runTurn(
      'What is the zebra port? Which port does the staging database listen on?',
      callBrain('memory_write', duplicate),
      callBrain('memory_move', { file: 'port', to: 'global/staging' }),
      callBrain('memory_list'),
      callBrain('memory_move', { file: 'staging', delete: true }),
    );
    assert.match(extractInjections(prompt.all), /Install with pnpm only/);
    assert.match(extractInjections(prompt.all), /port 6543/);
    assert.match(saved.fresh, /similar to project\/claude-code\/db\.md/);
    assert.match(moved.fresh, /Moved project\/port\.md to global\/staging\.md/);
    assert.match(listed.fresh, /- global\/staging\.md/);
    assert.match(deleted.fresh, /Deleted global\/staging\.md/);
    assert.doesNotMatch(deleted.all, /zebra\.md|zebra port is \d/);
    assert.match(await host.runSlashCommand('brain', 'remember', duplicate.content), /similar to project\/claude/);
    if (Host === DshWeb) {
      const { similarCards } = await callPanel(host, 'create', { id: 'project/copy', text: duplicate.content });
      assert.ok(similarCards.includes('project/claude-code/db.md'));
    }
  });

  test(`brain in ${Host.title}: reminds twice to save, with no extra request`, async (t) => {
    const host = await openWithBrain(Host, t);
    const sendPrompt = async (text) => {
      const requests = await host.runTurn(text);
      assert.equal(requests.length, 1);
      return requests[0].fresh;
    };
    const save = host.buildBrainCall('memory_write', { layer: 'project', file: 'git', content: 'No force pushes.' });
    await host.runTurn('Never force-push.', callTools(save));
    assert.doesNotMatch(await sendPrompt('thanks'), REMINDER);

    host.writeFile('check.sh', 'test -e ready || { echo not ready; exit 2; }\n');
    const runCheck = () => callTools(host.buildShellCall('sh check.sh'));
    await host.runTurn('Make the check pass', runCheck(), runCheck(), runCheck());
    assert.doesNotMatch(await sendPrompt('go on'), REMINDER);
    host.writeFile('ready', '');
    await host.runTurn('Try again', runCheck());
    assert.match(await sendPrompt('From now on, use tabs.'), /passed after repeated failures/);
    assert.match(await sendPrompt('Never edit the lockfile.'), /state a rule[^\n]*memory_write/);
    assert.doesNotMatch(await sendPrompt('thanks'), REMINDER);
  });
}

// Automatic checkpoints and the choice of the memory directory, in the real hosts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { extractInjections, getBrainPath, openWithBrain } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { DshHeadless, DshWeb } from '../harness/dsh.js';
import { callTools, replyAfter, waitUntil } from '../harness/environment.js';

const REQUEST = 'Please move the invoice export to Parquet.';
const PORT_QUESTION = 'Which port does the staging database listen on?';
const PORT_FACT = 'The staging database listens on port 6543.';
const INIT_REPOSITORY = 'git init -q && git commit -q --allow-empty -m first';

const listChanges = (host) => host.runShell('git status --short --ignored');

/** Returns what brain injects when a new conversation starts with `prompt`. */
async function startConversation(host, prompt, ...replies) {
  if (host.host) await host.quit();
  host.session = undefined;
  return extractInjections((await host.runTurn(prompt, ...replies))[0].all);
}

function buildSaveReply(host, file, content) {
  return callTools(host.buildBrainCall('memory_write', { layer: 'project', file, content }));
}

/** Returns whether the state directory has a task card. */
function hasUnsavedTask(host) {
  return fs.globSync('v1/holds/*.json', { cwd: getBrainPath(host, '') }).length > 0;
}

for (const Host of [ClaudeCode, DshHeadless]) {
  test(`brain in ${Host.title}: a task survives a crash and a quit, until it is closed`, async (t) => {
    const host = await openWithBrain(Host, t);
    host.runShell(INIT_REPOSITORY);
    const killHost = async () => {
      await waitUntil(() => hasUnsavedTask(host));
      await host.host.kill();
    };
    const writeReply = callTools(host.buildWriteCall('export.rs', 'x'));
    await assert.rejects(host.runTurn(REQUEST, writeReply, replyAfter(killHost)), /SIGKILL/);
    host.host = undefined;

    const shellReply = callTools(host.buildShellCall('cp export.rs schema.rs'));
    const afterCrash = await startConversation(host, 'continue', shellReply, { text: 'Only the decimals are left.' });
    assert.match(afterCrash, /1\. Please move the invoice export[^]*`export\.rs`/);

    const closeReply = callTools(host.buildBrainCall('memory_digest'));
    const afterQuit = await startConversation(host, 'continue', closeReply);
    assert.match(afterQuit, /invoice export[^]*Only the decimals are left/);
    assert.doesNotMatch(await startConversation(host, 'continue'), /invoice export/);
    assert.equal(listChanges(host), '?? export.rs\n?? schema.rs\n');
  });

  test(`brain in ${Host.title}: the first save creates .brain, which every language then uses`, async (t) => {
    const host = await openWithBrain(Host, t);
    host.runShell(INIT_REPOSITORY);
    const seal = host.buildBrainCall('task_seal', { task: 'Port the exporter', commands: ['make check'] });
    await host.runTurn(
      REQUEST,
      buildSaveReply(host, 'overview.md', 'An invoice exporter for the finance team.'),
      callTools(host.buildShellCall('true')),
      callTools(seal),
    );
    assert.match(host.readFile('.brain/tasks/current.md'), /```bash\nmake check\n```/);
    const move = callTools(host.buildBrainCall('memory_move', { file: 'draft', to: 'database' }));
    const injected = await startConversation(
      host,
      '请记住数据库的端口',
      buildSaveReply(host, 'draft', PORT_FACT),
      move,
    );
    assert.match(injected, /project\/overview\.md[^]*finance team/);
    assert.equal(listChanges(host), '?? .brain/\n!! .brain/tasks/\n');

    host.writeFile('工作记忆/项目记忆/queue.md', 'The queue is RabbitMQ.\n');
    const recalled = await startConversation(host, PORT_QUESTION, buildSaveReply(host, 'cache', 'The cache is Redis.'));
    assert.match(recalled, /project\/database\.md[^]*6543/);
    assert.match(host.readFile('工作记忆/项目记忆/cache.md'), /Redis/);
  });
}

test('brain in Claude Code: a task follows /clear, and the workspace follows into a worktree', async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  host.runShell(INIT_REPOSITORY);
  await host.runTurn('请把发票导出改成 Parquet 格式', callTools(host.buildWriteCall('export.rs', 'x')));
  await host.sendPrompt('/clear');
  const [continued] = await host.runTurn('继续', buildSaveReply(host, 'database', PORT_FACT));
  assert.match(extractInjections(continued.all), /请把发票导出改成 Parquet[^]*export\.rs/);
  assert.match(host.readFile('工作记忆/项目记忆/database.md'), /6543/);

  await host.sendPrompt('/clear');
  const seal = callTools(host.buildBrainCall('task_seal', { task: 'Try the side branch' }));
  await host.runTurn('Please work in a worktree', callTools(['EnterWorktree', { name: 'side' }]), seal);
  assert.match(host.readFile('.claude/worktrees/side/工作记忆/实时记忆/当前任务.md'), /Try the side branch/);
  assert.ok(!fs.existsSync(host.resolvePath('工作记忆/实时记忆')));
  assert.match(extractInjections((await host.runTurn(PORT_QUESTION))[0].fresh), /6543/);
});

test('brain in dsh web: a compaction writes outside the repository, and the workspace follows a worktree', async (t) => {
  const host = await openWithBrain(DshWeb, t);
  host.runShell(`${INIT_REPOSITORY} && git worktree add -q ../side`);
  await host.runTurn(REQUEST, callTools(host.buildWriteCall('export.rs', 'x')));
  await waitUntil(() => hasUnsavedTask(host));
  await host.compact();
  assert.match(extractInjections((await host.runTurn('ok'))[0].fresh), /1\. Please move the invoice export/);
  assert.equal(listChanges(host), '?? export.rs\n');

  const agent = { agent: host.session };
  await host.callRemote('service', 'workingDirectory', 'set', agent, host.resolvePath('../side'));
  const note = host.buildBrainCall('memory_write', { layer: 'realtime', content: 'Working in the side branch.' });
  await host.runTurn('Please note where you are', callTools(note));
  assert.match(host.readFile('../side/.brain/tasks/current.md'), /side branch/);
  assert.equal(listChanges(host), '?? export.rs\n');
});

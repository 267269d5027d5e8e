// Rewinds, and the other ways in which a host changes the context without a read or a write.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIVE, extractInjections, openWithBrain, writeSampleCards } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { Codex } from '../harness/codex.js';
import { extractNotices, openWithDrift, readAllFiles } from '../harness/drift.js';
import { DshWeb } from '../harness/dsh.js';
import { callTools, getRequiredVariable, replyAfter, waitUntil } from '../harness/environment.js';
import { Opencode } from '../harness/opencode.js';

/** Returns the transcript's first record that satisfies `predicate`, once the host has written it. */
function findRecord(host, predicate) {
  return waitUntil(() => {
    const [transcript] = fs.globSync(path.join(host.configDir, 'projects', '*', `${host.session}.jsonl`));
    const lines = transcript ? fs.readFileSync(transcript, 'utf8').split('\n').slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).find(predicate);
  });
}

const findPrompt = (host, text) => findRecord(host, (record) => record.message?.content === text);

async function sendControlRequest(host, request) {
  const reply = host.host.next((message) => message.type === 'control_response');
  host.host.send({ type: 'control_request', request_id: request.subtype, request });
  const { response } = await reply;
  assert.equal(response.subtype, 'success', response.error);
  assert.notEqual(response.response?.rewound, false);
}

/** Rewinds as the SDK does, which marks the transcript before the next prompt. */
async function rewindConversation(host, prompt) {
  const { uuid } = await findPrompt(host, prompt);
  await sendControlRequest(host, { subtype: 'rewind_conversation', target_message_uuid: uuid });
  await findRecord(host, (record) => record.cutUuid === uuid);
}

/** Rewinds without a marker, as the terminal's `/rewind` does. */
async function resumeBeforePrompt(host, prompt) {
  const { parentUuid } = await findPrompt(host, prompt);
  await host.quit();
  host.extraArguments = ['--resume-session-at', parentUuid];
}

test('drift in Claude Code: returns to the baseline of the rewound conversation', async (t) => {
  const host = await openWithDrift(ClaudeCode, t);
  host.env.CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING = '1';
  await host.runTurn('read', callTools(host.buildReadCall('a.txt'), host.buildReadCall('b.txt')));
  host.runShell('echo by the user >> a.txt');
  const edit = () => callTools(host.buildEditCall('b.txt', 'line 7 of', 'LINE SEVEN of'));
  assert.match(extractNotices((await host.runTurn('edit', edit()))[0]), /\+by the user/);

  await sendControlRequest(host, { subtype: 'rewind_files', user_message_id: (await findPrompt(host, 'edit')).uuid });
  await rewindConversation(host, 'edit');
  assert.doesNotMatch(host.readFile('b.txt'), /SEVEN/);
  const [restored] = await host.runTurn('edit again', callTools(host.buildReadCall('b.txt')), edit());
  assert.match(extractNotices(restored), /EXTERNAL[^]*\+by the user/);
  assert.doesNotMatch(extractNotices(restored), /b\.txt/);

  await rewindConversation(host, 'edit again');
  const [kept] = await host.runTurn('keep the code');
  assert.match(extractNotices(kept), /EXTERNAL[^]*\+by the user[^]*REWOUND \(by you[^]*\+LINE SEVEN/);

  await resumeBeforePrompt(host, 'keep the code');
  const [first, refused, last] = await host.runTurn(
    'overwrite',
    callTools(host.buildShellCall('echo replaced > a.txt')),
    callTools(host.buildNoOpCall()),
  );
  assert.doesNotMatch(first.all, /\+by the user/);
  assert.match(refused.fresh, /Not run[^]*\+by the user/);
  assert.match(last.all, /REWOUND \(by you[^]*\+LINE SEVEN/);
  assert.match(host.readFile('a.txt'), /by the user/);
});

test('drift in Claude Code: follows instructions, searches, amended writes and monitors', async (t) => {
  const host = await openWithDrift(ClaudeCode, t);
  host.writeFile('CLAUDE.md', 'Use npm.\n@style.md\n');
  host.writeFile('style.md', 'Use tabs.\n');
  // A rule makes the host ask, although it accepts edits.
  host.writeFile('.claude/settings.json', JSON.stringify({ permissions: { ask: ['Write'] } }));
  host.approvesTools = true;
  host.amendInput = (input) => (input.content ? { ...input, content: 'amended\n' } : input);
  const monitor = { command: 'sleep 0.3; echo generated > c.txt', description: 'scripted', timeout_ms: 10_000 };
  const requests = await host.runTurn(
    'search',
    callTools(['Grep', { pattern: 'line 7 of a', output_mode: 'content' }], host.buildReadCall('c.txt')),
    replyAfter(
      () => host.runShell(`sed -i 's/npm/pnpm/; s/tabs/spaces/; s/line 7 of a/SEVEN/' CLAUDE.md style.md a.txt`),
      callTools(host.buildWriteCall('new.txt', 'proposed\n')),
    ),
    callTools(['Monitor', monitor]),
    replyAfter(() => sleep(1000), callTools(host.buildNoOpCall())),
  );
  const notice = extractNotices(requests[2]);
  for (const line of ['+Use pnpm.', '+Use spaces.', '+SEVEN', '-proposed\n+amended'])
    assert.ok(notice.includes(line), notice);
  assert.doesNotMatch(notice, /COMMAND|ambiguous/);
  assert.match(extractNotices(requests[4]), /your[^\n]*sleep 0\.3[^]*c\.txt/);
});

test('drift in opencode: repeats the notice of an undone turn', async (t) => {
  const host = await openWithDrift(Opencode, t);
  const server = host.spawn(getRequiredVariable('E2E_OPENCODE'), ['serve', '--hostname', '127.0.0.1', '--port', '0']);
  const [url] = await waitUntil(() => server.output.match(/http:\/\/127\.0\.0\.1:\d+/));
  const post = async (route, body) => {
    const headers = { 'content-type': 'application/json' };
    return (await fetch(url + route, { method: 'POST', headers, body: JSON.stringify(body) })).json();
  };
  const { id } = await post('/session', {});
  let lastReply;
  host.sendPrompt = async (text) => {
    lastReply = await post(`/session/${id}/message`, { parts: [{ type: 'text', text }] });
  };
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  host.runShell('echo by the user >> a.txt');
  assert.match(extractNotices((await host.runTurn('continue'))[0]), /\+by the user/);
  await post(`/session/${id}/revert`, { messageID: lastReply.info.parentID });
  const [request] = await host.runTurn('continue again');
  assert.equal(request.all.match(/\+by the user/g)?.length, 1);
  assert.match(extractNotices(request), /\+by the user/);
});

test('drift in Codex: repeats the notice of a reverted turn', async (t) => {
  const host = await openWithDrift(Codex, t);
  const server = host.spawn(getRequiredVariable('E2E_CODEX'), ['app-server']);
  let requestCount = 0;
  const call = async (method, params) => {
    const id = ++requestCount;
    const reply = server.next((message) => message.id === id);
    server.send({ id, method, params });
    const { result, error } = await reply;
    assert.equal(error, undefined);
    return result;
  };
  await call('initialize', { clientInfo: { name: 'test', version: '1' }, capabilities: { experimentalApi: true } });
  server.send({ method: 'initialized' });
  const threadId = (await call('thread/start', {})).thread.id;
  let turnId;
  host.sendPrompt = async (text) => {
    const completion = server.next((message) => message.method === 'turn/completed');
    turnId = (await call('turn/start', { threadId, input: [{ type: 'text', text }] })).turn.id;
    await completion;
  };
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  host.runShell('echo by the user >> a.txt');
  assert.match(extractNotices((await host.runTurn('continue'))[0]), /\+by the user/);
  await call('thread/revert', { threadId, beforeTurnId: turnId });
  const [request] = await host.runTurn('continue again');
  assert.equal(request.all.match(/\+by the user/g)?.length, 1);
  assert.match(extractNotices(request), /\+by the user/);
});

test('drift in dsh: observes the lines that grep showed', async (t) => {
  const host = await openWithDrift(DshWeb, t);
  await host.runTurn('search', callTools(['grep', { pattern: 'line 7 of a' }]));
  host.runShell(`sed -i 's/line 7 of a/SEVEN/' a.txt`);
  assert.match(extractNotices((await host.runTurn('continue'))[0]), /-line 7 of a\n\+SEVEN/);
});

test('brain in Claude Code: injects discarded passages again, and removes undone work from the task', async (t) => {
  const host = await openWithBrain(ClaudeCode, t);
  writeSampleCards(host);
  const question = 'Which port does the staging database listen on?';
  const write = (file) => callTools(host.buildWriteCall(file, 'text\n'));
  await host.runTurn('hello');
  await rewindConversation(host, 'hello');
  const [opening] = await host.runTurn('Start the exporter', write('kept.txt'));
  assert.match(extractInjections(opening.all), /keeps bees[^]*card listing/);

  const seal = host.buildBrainCall('task_seal', { task: 'Export', decisions: ['Use the undone format'] });
  const [first] = await host.runTurn(`${question} Undone request.`, write('undone.txt'), callTools(seal));
  assert.match(extractInjections(first.fresh), /6543/);
  assert.match(readAllFiles(host.resolvePath(`${LIVE}/任务`)), /undone format/);
  await rewindConversation(host, `${question} Undone request.`);
  const [second] = await host.runTurn(question);
  assert.match(extractInjections(second.fresh), /6543/);
  assert.doesNotMatch(extractInjections(second.fresh), /keeps bees|card listing/);
  const task = readAllFiles(host.resolvePath(`${LIVE}/任务`));
  assert.match(task, /Start the exporter[^]*kept\.txt/);
  assert.doesNotMatch(task, /undone/i);

  await resumeBeforePrompt(host, question);
  // The host flushes its transcript while a real model replies.
  const slowReply = replyAfter(() => sleep(500), callTools(host.buildNoOpCall()));
  const [before, after] = await host.runTurn(question, slowReply);
  assert.doesNotMatch(before.all, /6543/);
  assert.match(extractInjections(after.fresh), /6543/);
});

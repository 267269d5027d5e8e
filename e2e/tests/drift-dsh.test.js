import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { readAllFiles, extractNotices, openWithDrift } from '../harness/drift.js';
import { DshHeadless, DshSdk, DshWeb } from '../harness/dsh.js';
import { replyAfter, getRequiredVariable, callTools } from '../harness/environment.js';
import { defineCoreTests, defineDriftTests } from './drift-scenarios.js';

/** The same host, where no watcher can start. */
class DshWithoutWatcher extends DshHeadless {
  static title = 'dsh headless, watcher dead';

  start(args, env) {
    // In a user namespace of its own, the process can have an inotify watch limit of 0.
    const starve = 'echo 0 > /proc/sys/user/max_inotify_watches && exec "$@"';
    const dsh = [getRequiredVariable('E2E_DSH'), '--profile', this.profile, ...args];
    return this.spawn('unshare', ['--map-root-user', 'sh', '-c', starve, 'sh', ...dsh], env);
  }
}

defineDriftTests(DshWeb);
defineCoreTests(DshHeadless);
defineCoreTests(DshSdk);
if (process.platform === 'linux') defineCoreTests(DshWithoutWatcher);

const defineTest = (Host, name, body) =>
  test(`${Host.title}: ${name}`, async (t) => body(await openWithDrift(Host, t)));
const getAddonPath = (host) =>
  path.join(host.profileDir, 'node_modules/bright-drift/prebuilt', `${process.platform}-${process.arch}`, 'addon.node');

/** Edits an unobserved file in place mid-turn, and returns the notices of the next step and prompt. */
async function editUnobservedFileMidTurn(host) {
  const requests = await host.runTurn(
    'work',
    // Time for the watches to be set, and for the directory's stat to be trusted.
    replyAfter(() => sleep(300), callTools(host.buildReadCall('a.txt'))),
    replyAfter(() => fs.appendFileSync(host.resolvePath('c.txt'), 'more\n'), callTools(host.buildReadCall('b.txt'))),
  );
  return [extractNotices(requests[2]), extractNotices((await host.runTurn('next'))[0])];
}

defineTest(DshSdk, 'the watcher brings an edit of an unseen file forward', async (host) => {
  const [midTurn, atPrompt] = await editUnobservedFileMidTurn(host);
  assert.match(midTurn, /MODIFIED c\.txt\n\[workspace/);
  assert.equal(atPrompt, '');
  await host.quit();
});

if (process.platform === 'linux') {
  defineTest(DshWithoutWatcher, 'an edit of an unseen file waits for the prompt', async (host) => {
    const [midTurn, atPrompt] = await editUnobservedFileMidTurn(host);
    assert.equal(midTurn, '');
    assert.match(atPrompt, /MODIFIED c\.txt/);
  });
}

defineTest(
  DshWeb,
  'a notice is a message of its own kind, explained in the system prompt, and costs no request',
  async (host) => {
    const turn = await host.runTurn(
      'read',
      callTools(host.buildReadCall('a.txt')),
      replyAfter(() => host.runShell('rm a.txt')),
    );
    assert.equal(turn.length, 2);
    const [request] = await host.runTurn('go on');
    assert.match(request.system, /EXTERNAL: somebody else did it/);
    assert.deepEqual(request.body.messages.slice(0, turn[1].body.messages.length), turn[1].body.messages);
    const sources = (await host.callRemote('events', host.session)).map((event) => event.data?.source);
    const summary = 'drift told the agent: DELETED a.txt';
    assert.deepEqual(
      sources.filter((source) => source?.kind === 'bright-drift'),
      [{ kind: 'bright-drift', form: 'notice', summary }],
    );
    assert.match(readAllFiles(path.join(host.dshHome, 'logs/bright-drift')), /"event":"plugin\.applied"/);
  },
);

defineTest(DshWeb, 'a cancelled step keeps its notice due', async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  host.runShell('echo x >> a.txt');
  await host.callRemote('cancelNextStep');
  assert.equal((await host.runTurn('cancelled')).length, 0);
  const [request] = await host.runTurn('go on');
  assert.equal(request.all.match(/MODIFIED a\.txt/g).length, 1);
  assert.match(
    await host.runSlashCommand('bright-drift', 'status'),
    /notices told: 1,[^]*at prompt: 1 changed, \d+ tokens/,
  );
});

defineTest(DshWeb, 'two sessions in one workspace are named to each other, and pause alone', async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  const first = host.session;
  host.session = undefined;
  await host.runTurn(
    'edit',
    callTools(host.buildReadCall('a.txt')),
    callTools(host.buildEditCall('a.txt', 'line 5 of', 'second')),
  );
  await host.runSlashCommand('bright-drift', 'pause');
  const second = host.session.slice('session-'.length).slice(0, 8);
  host.session = first;
  assert.match(
    extractNotices((await host.runTurn('go on'))[0]),
    new RegExp(`by another agent, session ${second}\\):\\nMODIFIED a\\.txt\\n[^]*\\+second a`),
  );
});

defineTest(DshWeb, "a fork starts from what its parent knew at the fork's last message", async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('a.txt'), host.buildReadCall('b.txt')));
  const parent = host.session;
  const firstTurnEnd = (await host.callRemote('events', parent)).findLast((event) => event.type === 'turn/end').seq;
  host.writeFile('gone.txt', 'x\n');
  await host.runTurn(
    'edit',
    callTools(host.buildEditCall('b.txt', 'line 5 of', 'later'), host.buildReadCall('gone.txt')),
  );
  const [whole, early] = [await host.callRemote('fork', parent), await host.callRemote('fork', parent, firstTurnEnd)];
  host.runShell('echo x >> a.txt');

  host.session = whole;
  const toWhole = extractNotices((await host.runTurn('go on'))[0]);
  assert.match(toWhole, /MODIFIED a\.txt\n[^]*\+x\n/);
  assert.doesNotMatch(toWhole, /b\.txt/);
  host.session = early;
  host.runShell('echo y >> gone.txt');
  const toEarly = extractNotices((await host.runTurn('go on'))[0]);
  assert.match(toEarly, /MODIFIED a\.txt\n[^]*by another agent.*\nMODIFIED b\.txt\n[^]*\+later/);
  assert.doesNotMatch(toEarly, /\+y/);
});

defineTest(
  DshWeb,
  'reports to a fork a deletion reported later to its parent, and does not inherit a pause',
  async (host) => {
    await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
    const firstTurnEnd = (await host.callRemote('events', host.session)).findLast(
      (event) => event.type === 'turn/end',
    ).seq;
    host.runShell('rm a.txt');
    assert.match(extractNotices((await host.runTurn('go on'))[0]), /DELETED a\.txt/);
    await host.runSlashCommand('bright-drift', 'pause');
    host.session = await host.callRemote('fork', host.session, firstTurnEnd);
    assert.match(extractNotices((await host.runTurn('go on'))[0]), /DELETED a\.txt/);
  },
);

defineTest(DshWeb, 'settings apply without a restart, and the baseline outlives the reload', async (host) => {
  await host.runTurn('read', callTools(host.buildReadCall('a.txt')));
  host.patch([
    {
      id: 'bright-drift',
      name: 'bright-drift',
      config: { language: 'zh', diff: { contextLines: 1 }, budget: { maxInjectTokens: 'lots' } },
    },
  ]);
  const hasReloaded = async () =>
    /maxInjectTokens is ignored/.test(await host.runSlashCommand('bright-drift', 'status').catch(() => ''));
  while (!(await hasReloaded())) await sleep(100);
  host.runShell('echo x >> a.txt');
  assert.match(extractNotices((await host.runTurn('go on'))[0]), /非你所改[^]*@@ -31 \+31,2 @@/);
  assert.equal(host.host.output.match(/budget\.maxInjectTokens is ignored/g).length, 1);

  host.writeFile(host.driftProjectConfig, 'language: en\n');
  host.runShell('echo y >> a.txt');
  assert.match(extractNotices((await host.runTurn('go on'))[0]), /not by you[^]*@@ -32 \+32,2 @@/);
  await host.runSlashCommand('bright-drift', 'nodiff', 'add *.csv');
  assert.match(await host.runSlashCommand('bright-drift', 'nodiff', 'remove *.csv'), /is empty/);
  assert.match(await host.runSlashCommand('bright-drift', 'frobnicate'), /usage: status/);
});

defineTest(DshWeb, 'the minimal preset, which has only a shell, is served too', async (host) => {
  host.preset = 'minimal';
  await host.runTurn('read', callTools(['bash', { command: 'cat a.txt' }]));
  host.runShell('echo x >> a.txt');
  assert.match(extractNotices((await host.runTurn('go on'))[0]), /MODIFIED a\.txt\n[^]*\+x\n/);
});

defineTest(DshWeb, "the minimal preset's shell is followed from directory to directory", async (host) => {
  host.preset = 'minimal';
  host.writeFile('sub/only.txt', 'one\n');
  const run = (command) => callTools(['bash', { command }]);
  const clobber = replyAfter(() => host.runShell('echo theirs >> sub/only.txt'), run('echo mine > only.txt'));
  const requests = await host.runTurn(
    'work',
    run('cd sub'),
    run('cd nowhere'),
    run('cat only.txt'),
    run('echo own >> only.txt'),
    clobber,
  );
  assert.doesNotMatch(extractNotices(requests[4]), /EXTERNAL/);
  assert.equal(host.readFile('sub/only.txt'), 'one\nown\ntheirs\n');
});

defineTest(DshHeadless, 'omits from diffs what another plugin redacted from a result', async (host) => {
  const redactor = path.join(host.tmp, 'redactor.mjs');
  // A decision replaces either the rendered content or the value that is rendered.
  host.writeFile(
    redactor,
    `const redact = (data) => JSON.parse(JSON.stringify(data).replaceAll('plum-otter', 'REDACTED'));
    export function apply(ctx) {
      ctx.on('tools/post-execute', async (call, result, next) => {
        const key = call.name === 'read' ? 'content' : 'value';
        return { ...(await next()), [key]: redact(result[key]) };
      });
    }`,
  );
  host.patch([{ insert: [{ id: 'redactor', name: redactor }] }]);
  host.runShell("sed -i 's/^line 5 of/customer plum-otter/' a.txt b.txt");
  const requests = await host.runTurn(
    'work',
    callTools(host.buildReadCall('a.txt'), host.buildShellCall('cat b.txt')),
    replyAfter(() => host.runShell("sed -i 's/^line 4 of/changed/' a.txt b.txt"), callTools(host.buildNoOpCall())),
  );
  assert.match(requests[1].fresh, /customer REDACTED a[^]*customer REDACTED b/);
  for (const name of 'ab')
    assert.ok(extractNotices(requests[2]).includes(`+changed ${name}\n`), extractNotices(requests[2]));
  assert.doesNotMatch(requests[2].all, /plum-otter/);
});

defineTest(DshHeadless, 'refuses a write of the masking placeholder', async (host) => {
  const token = ['ghp', 'Zq3xT8kLm2Vb7NcR5yHd9WfJ4sAe6PuG1oXi'].join('_');
  const requests = await host.runTurn(
    'work',
    callTools(host.buildReadCall('a.txt')),
    replyAfter(() => host.runShell(`echo 'token: ${token}' >> a.txt`), callTools(host.buildNoOpCall())),
    callTools(host.buildWriteCall('a.txt', 'token: [masked]\n')),
  );
  assert.match(extractNotices(requests[3]), /Not run: it would write \[masked\] into a\.txt/);
  assert.ok(host.readFile('a.txt').includes(token));
});

defineTest(DshHeadless, 'warns the user, and not the model, when a session starts disabled', async (host) => {
  host.patch([{ id: 'bright-drift', name: 'bright-drift', config: { enabled: false } }]);
  await host.runTurn('hello', callTools(host.buildNoOpCall()));
  assert.equal(host.host.output.match(/drift is disabled/g).length, 1);
  assert.doesNotMatch(host.model.bodies.join(), /drift is disabled/);
});

defineTest(DshHeadless, 'str_replace_editor and a changed working directory', async (host) => {
  host.patch([{ insert: [{ id: 'editor', name: '@deepseek-ai/dsh-tool-str-replace-editor' }] }]);
  host.writeFile('sub/d.txt', 'deep\n');
  host.writeFile('sub/e.txt', 'deeper\n');
  const editor = (command, file, more) => ['str_replace_editor', { command, path: host.resolvePath(file), ...more }];
  const change = () =>
    host.runShell(
      "sed -i 's/^line 2 of/two/; s/^line 20 of/twenty/' a.txt b.txt; echo 1 | tee -a new.txt sub/d.txt sub/e.txt",
    );
  const requests = await host.runTurn(
    'work',
    callTools(editor('view', 'a.txt'), editor('view', 'b.txt', { view_range: [1, 5] })),
    callTools(
      editor('str_replace', 'a.txt', { old_str: 'line 9 of', new_str: 'nine' }),
      editor('create', 'new.txt', { file_text: 'mine\n' }),
    ),
    callTools(
      editor('insert', 'a.txt', { insert_line: 12, new_str: 'inserted' }),
      host.buildShellCall('cat e.txt', { workdir: 'sub' }),
    ),
    callTools(['working_directory', { cd: 'sub' }]),
    callTools(host.buildReadCall('d.txt')),
    replyAfter(change, callTools(host.buildNoOpCall())),
  );
  const notices = requests.map(extractNotices);
  const notice = notices.pop();
  assert.deepEqual(notices, Array(6).fill(''));
  for (const shown of ['+two a', '+twenty a', '+two b', ' mine\n+1', 'MODIFIED sub/d.txt\n@@', ' deeper\n+1'])
    assert.ok(notice.includes(shown), `${shown}\n${notice}`);
  assert.doesNotMatch(notice, /twenty b|\+nine|\+inserted/);
});

defineTest(DshHeadless, 'a command that is promoted to a job stays a suspect until it ends', async (host) => {
  const job = host.buildShellCall('until [ -e b.txt.go ]; do sleep 0.05; done; echo job >> b.txt', { timeoutMs: 300 });
  const finish = async () => {
    host.writeFile('b.txt.go', '');
    await sleep(1000);
  };
  const requests = await host.runTurn(
    'work',
    callTools(host.buildReadCall('b.txt')),
    callTools(job),
    replyAfter(finish, callTools(host.buildNoOpCall())),
    replyAfter(() => host.runShell('echo person >> b.txt'), callTools(host.buildNoOpCall())),
  );
  assert.match(extractNotices(requests[3]), /ambiguous-external .*background `until[^]*\+job/);
  assert.match(extractNotices(requests[4]), /EXTERNAL \(not by you[^]*\+person/);
});

defineTest(DshHeadless, 'calls nested in run_code', async (host) => {
  Object.assign(host.env, { DSH_TOOLS_MODE: 'ptc', DSH_PERMISSION_MODE: 'danger-full-access' });
  const script = (code) => callTools(['run_code', { description: 'scripted', code }]);
  const requests = await host.runTurn(
    'work',
    script(
      'await tools.read({ file_path: "a.txt" }); await tools.write({ file_path: "new.txt", content: "mine\\n" });',
    ),
    replyAfter(
      () => host.runShell('echo unseen >> a.txt; echo theirs >> new.txt'),
      script('await tools.write({ file_path: "new.txt", content: "" }).catch(() => {});'),
    ),
    script('await tools.bash({ command: "echo x >> new.txt", description: "scripted" });'),
    script(
      '(await import("node:fs")).appendFileSync(' + JSON.stringify(host.resolvePath('new.txt')) + ', "whose?\\n");',
    ),
  );
  assert.match(extractNotices(requests[4]), /ambiguous-external \(by someone else or by your call of `run_code`/);
  assert.equal(extractNotices(requests[1]), '');
  assert.match(
    extractNotices(requests[2]),
    /Changed on disk[^]*MODIFIED new\.txt\n[^]*\+theirs\nMODIFIED a\.txt \+1 -0 \(read it again\)\n/,
  );
  assert.match(extractNotices(requests[3]), /COMMAND-SIDE-EFFECT \(your `echo x >> new\.txt`\)/);
});

defineTest(DshHeadless, 'a panic in the addon leaves the turn unharmed', async (host) => {
  fs.rmSync(getAddonPath(host));
  fs.copyFileSync(getRequiredVariable('E2E_DEBUG_ADDON'), getAddonPath(host));
  const requests = await host.runTurn(
    'PANIC-IN-THE-ADDON',
    callTools(host.buildReadCall('a.txt'), host.buildWriteCall('new.txt', 'PANIC-IN-THE-ADDON')),
    replyAfter(() => host.runShell('echo x >> a.txt'), callTools(host.buildNoOpCall())),
  );
  assert.doesNotMatch(requests[1].fresh + host.host.output, /error|panicked/i);
  assert.match(extractNotices(requests[2]), /\+x\n/);
  assert.match(readAllFiles(path.join(host.dshHome, 'logs/bright-drift')), /panic at /);
});

defineTest(DshHeadless, 'a state directory that cannot be written leaves the turn unharmed', async (host) => {
  // A regular file at that path blocks even root.
  host.writeFile(host.driftState, '');
  const requests = await host.runTurn(
    'work',
    callTools(host.buildReadCall('a.txt')),
    callTools(host.buildWriteCall('a.txt', 'mine\n')),
  );
  assert.deepEqual(requests.map(extractNotices), ['', '', '']);
  assert.equal(host.readFile('a.txt'), 'mine\n');
});

defineTest(DshHeadless, 'a bundle without this platform warns once, and dsh continues', async (host) => {
  fs.rmSync(getAddonPath(host));
  assert.equal((await host.runTurn('work', callTools(host.buildReadCall('a.txt')))).length, 2);
  assert.equal(host.host.output.match(/bright-drift: turned off, because this bundle was not built for/g).length, 1);
});

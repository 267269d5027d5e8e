// drift in the real opencode.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { extractNotices, openWithDrift } from '../harness/drift.js';
import { Opencode } from '../harness/opencode.js';
import { replyAfter, callTools } from '../harness/environment.js';
import { defineMidTurnCompactionTest, defineDriftTests } from './drift-scenarios.js';

defineDriftTests(Opencode);

const defineTest = (name, body) => test(`opencode: ${name}`, async (t) => body(await openWithDrift(Opencode, t)));

defineTest('refuses a stale overwrite once, and allows the retry', async (host) => {
  const overwrite = host.buildWriteCall('a.txt', 'from memory\n');
  let afterRefusal;
  const requests = await host.runTurn(
    'write',
    callTools(host.buildReadCall('a.txt')),
    replyAfter(
      () => (host.runShell('echo theirs >> a.txt'), sleep(50)),
      callTools(host.buildReadCall('b.txt'), overwrite),
    ),
    replyAfter(() => (afterRefusal = host.readFile('a.txt')), callTools(overwrite)),
  );
  assert.match(extractNotices(requests[2]), /Not run[^]*\+theirs/);
  assert.match(afterRefusal, /theirs/);
  assert.equal(host.readFile('a.txt'), 'from memory\n');
});

defineTest('without its binary the shim has no effect, and uninstall removes it', async (host) => {
  assert.doesNotMatch(host.runDrift('doctor'), /FAIL/);
  fs.rmSync(path.join(host.home, '.local/share/opencode/bright-drift/bin/drift'));
  const requests = await host.runTurn(
    'work',
    callTools(host.buildWriteCall('n.txt', 'mine\n')),
    callTools(host.buildReadCall('n.txt')),
  );
  assert.match(requests[2].fresh, /1: mine/);
  host.runDrift('uninstall');
  assert.ok(!fs.existsSync(path.join(host.configDir, 'plugins')));
});

defineTest('sends the notice after a failed call, and retains it', async (host) => {
  const again = replyAfter(() => host.runShell('mv a.txt z.txt'), callTools(host.buildReadCall('a.txt')));
  const requests = await host.runTurn(
    'read',
    callTools(host.buildReadCall('a.txt')),
    again,
    callTools(host.buildNoOpCall()),
  );
  assert.match(extractNotices(requests[2]), /RENAMED a\.txt -> z\.txt/);
  assert.equal(requests[3].all.split('RENAMED').length, 2);
});

defineTest('an invalid setting is reported to the user, and not to the model', async (host) => {
  // `opencode run` draws no toasts, so a second plugin listens for them.
  const toasts = path.join(host.tmp, 'toasts');
  const listener = `import fs from 'node:fs';
    export const Listener = async () => ({ async event({ event }) {
      if (event.type === 'tui.toast.show') fs.appendFileSync(${JSON.stringify(toasts)}, event.properties.message);
    } });`;
  host.writeFile(path.join(host.configDir, 'plugins', 'listener.js'), listener);
  host.writeFile('.opencode/bright-drift.yml', 'language: fr\n');
  for (const name of ['node_modules', 'package-lock.json'])
    fs.cpSync(path.join(host.configDir, name), host.resolvePath(`.opencode/${name}`), { recursive: true });
  const [request] = await host.runTurn('hello');
  assert.match(host.readFile(toasts), /language is ignored: expected auto, en or zh/);
  assert.doesNotMatch(request.all, /is ignored/);
});

defineMidTurnCompactionTest(Opencode, 199_000);

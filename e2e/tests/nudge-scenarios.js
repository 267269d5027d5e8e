// What nudge does in every host.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { callTools } from '../harness/environment.js';

/** Each nudge that is new in a request, with the request's 0-based index. */
export function findNudges(requests) {
  return requests.flatMap((request, at) =>
    (request.fresh.match(/\[creativity-nudge\].*/g) ?? []).map((text) => `${at} ${text}`),
  );
}

export async function openWithNudge(Host, t, config) {
  const host = await Host.open(t);
  await host.installNudge(config);
  return host;
}

export function defineNudgeTests(Host) {
  const defineTest = (name, config, body) =>
    test(`nudge in ${Host.title}: ${name}`, async (t) =>
      body(await openWithNudge(Host, t, { enabled: true, ...config })));
  const assertOne = (requests, expected) =>
    assert.match(findNudges(requests).join('\n'), new RegExp(`^${expected}.*$`));

  defineTest('fires on the first write for a design request, and registers the skill', {}, async (host) => {
    const replies = [
      host.buildWriteCall('a.txt', 'one'),
      host.buildSkillCall('creative-divergence'),
      host.buildWriteCall('b.txt', 'two'),
    ];
    const requests = await host.runTurn('帮我设计一个缓存', ...replies.map((call) => callTools(call)));
    assertOne(requests, '1 .*`a.txt` 做出第一处改动.*creative-divergence');
    assert.match(requests[2].fresh, /options that differ in mechanism/);
    assert.equal(host.readFile('a.txt'), 'one');
  });

  defineTest('fires on repeated edits of one file in file scope', { stuckScope: 'file' }, async (host) => {
    const edits = [1, 2, 3, 4].map((n) => callTools(host.buildEditCall('a.txt', `wait ${n}`, `wait ${n + 1}`)));
    assertOne(
      await host.runTurn('Fix the flaky test', callTools(host.buildWriteCall('a.txt', 'wait 1\n')), ...edits),
      '5 .*`a.txt` 5 times',
    );
  });

  defineTest('fires on a recurring failure', {}, async (host) => {
    const round = (n) => [
      callTools(host.buildWriteCall(`${n}.txt`, 'try')),
      callTools(host.buildShellCall('echo "broken after $RANDOM ms"; exit 3')),
    ];
    assertOne(
      await host.runTurn('Fix the build', ...[1, 2, 3].flatMap(round)),
      '6 .*same failure has occurred 3 times',
    );
  });

  defineTest('fires on consecutive failures', { stuckFailures: 2 }, async (host) => {
    assertOne(
      await host.runTurn(
        'Fix the build',
        callTools(host.buildReadCall('missing')),
        callTools(host.buildShellCall('exit 2')),
      ),
      '2 .*last 2 tool calls failed',
    );
  });

  defineTest("does not treat a subagent's task as a user request", {}, async (host) => {
    const [tool, input] = host.buildSubagentCall();
    host.model.subagentReplies = [callTools(host.buildWriteCall('a.txt', 'one'))];
    const wait = host.buildShellCall('until [ -e a.txt ]; do sleep 0.1; done; sleep 1');
    await host.runTurn(
      'Get help',
      callTools([tool, { ...input, prompt: `${input.prompt}: design a cache` }]),
      callTools(wait),
    );
    assert.equal(host.model.subagentRequests.length, 2);
    assert.deepEqual(findNudges(host.model.subagentRequests), []);
  });
}

// nudge's loop detection and status command, in each real host.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ClaudeCode } from '../harness/claude-code.js';
import { DshWeb } from '../harness/dsh.js';
import { callTools } from '../harness/environment.js';
import { findNudges, openWithNudge } from './nudge-scenarios.js';

/** Reports its error on standard error, which a pipe does not capture. */
const TEST_SCRIPT = `echo "ran 4 tests in $$ ms"
echo "AssertionError: expected 90, got 81; password=Tr0ub4dor-x9Kq" >&2
exit 1
`;

for (const Host of [DshWeb, ClaudeCode]) {
  test(`nudge in ${Host.title}: reports a loop of shell edits and piped tests, then repeated complaints`, async (t) => {
    const host = await openWithNudge(Host, t, { enabled: true, cooldownCalls: 2 });
    host.writeFile('cart.js', 'const rate = 0;\n');
    host.writeFile('test.sh', TEST_SCRIPT);
    const buildEdit = (rate) =>
      callTools(host.buildShellCall(`sed -i.bak 's/rate = ${rate}/rate = ${rate + 1}/' cart.js`));
    const runTests = () => callTools(host.buildShellCall('sh test.sh | tail -5'));
    const rounds = [0, 1, 2, 3].flatMap((rate) => [buildEdit(rate), runTests()]);
    const nudges = findNudges(await host.runTurn('The coupon is applied twice', ...rounds));
    assert.equal(host.readFile('cart.js'), 'const rate = 4;\n');
    assert.equal(nudges.length, 1);
    assert.match(nudges[0], /^6 .*3 times, despite 2 changes \(`cart\.js` x2\).*got 81; password=\[masked\]`/);

    const requestCount = host.model.requests.length;
    assert.match(await host.runSlashCommand('nudge', 'status'), /1 of 2 nudges used.*call 6: same failure 3 times/);
    assert.equal(host.model.requests.length, requestCount);

    assert.deepEqual(findNudges(await host.runTurn('It is still applied twice', buildEdit(4))), []);
    assert.match(findNudges(await host.runTurn('No change')).join('\n'), /^0 .*2 replies from the user.*$/);
  });
}

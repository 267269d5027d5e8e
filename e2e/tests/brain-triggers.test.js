// Recall triggers, pinned rules and stale paths in the real hosts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROJECT, callPanel, extractInjections, openWithBrain, writeSampleCards } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { DshWeb } from '../harness/dsh.js';
import { callTools, waitUntil } from '../harness/environment.js';

/** Returns brain's new text in each request after the first of a turn. */
const listStepInjections = (requests) => requests.slice(1).map((request) => extractInjections(request.fresh));

for (const Host of [DshWeb, ClaudeCode]) {
  test(`brain in ${Host.title}: files, commands and errors trigger passages within the limits`, async (t) => {
    const host = await openWithBrain(Host, t);
    for (const file of ['src/pool.js', 'db/001.sql', 'package.json']) host.writeFile(file, '{}\n');
    host.writeFile('scripts/seed.sh', 'echo seeded\n');
    host.writeFile('check.sh', 'echo "Error: database is locked"\nexit $1\n');
    host.writeFile(`${PROJECT}/pool.md`, '`src/pool.js` must stay synchronous.\n');
    host.writeFile(`${PROJECT}/manifest.md`, 'package.json is sorted.\n');
    host.writeFile(`${PROJECT}/schema.md`, '---\npaths: ["db/*.sql"]\n---\nApplied migrations are immutable.\n');
    host.writeFile(`${PROJECT}/seed.md`, 'scripts/seed.sh wipes the local data.\n');
    host.writeFile(`${PROJECT}/lock.md`, 'On "database is locked", stop the worker.\n');
    host.writeFile(`${PROJECT}/tags.md`, 'Run `git tag --list` only after a fetch.\n');
    const runShell = (command) => callTools(host.buildShellCall(command));

    const [common, file, repeated, glob, failure, overLimit] = listStepInjections(
      await host.runTurn(
        'hello',
        callTools(host.buildReadCall('package.json')),
        callTools(host.buildReadCall('src/pool.js')),
        runShell('cat src/pool.js'),
        runShell('cd db && head 001.sql; cd ..'),
        runShell('sh check.sh 1'),
        runShell('sh scripts/seed.sh'),
      ),
    );
    assert.deepEqual([common, repeated, overLimit], ['', '', '']);
    assert.match(file, /names the file `src\/pool\.js`[^]*must stay synchronous/);
    assert.match(glob, /applies to the file `db\/001\.sql`[^]*immutable/);
    assert.match(failure, /quotes the error `database is locked`[^]*stop the worker/);
    assert.match(await host.runSlashCommand('brain', 'why'), /injected: names the file[^]*seed\.md[^]*three a turn/);

    host.writeFile(`${PROJECT}/quota.md`, 'The error "disk quota exceeded" needs a smaller cache.\n');
    const [command, script, success] = listStepInjections(
      await host.runTurn(
        'ok',
        runShell('git tag --list; sh scripts/seed.sh'),
        runShell('sh scripts/seed.sh'),
        runShell("printf 'Disk quota %s' exceeded"),
      ),
    );
    assert.match(command, /names the command `git tag --list`/);
    assert.doesNotMatch(command, /wipes/);
    assert.match(script, /wipes the local data/);
    assert.match(success, /smaller cache/);
  });

  test(`brain in ${Host.title}: pinned rules start each conversation, and stale paths are named`, async (t) => {
    const host = await openWithBrain(Host, t);
    writeSampleCards(host);
    const generateLines = (prefix) => Array.from({ length: 20 }, (_, index) => `${prefix} ${index}\n`).join('');
    host.writeFile('src/retry.js', generateLines('retry'));
    host.writeFile('src/cache.js', generateLines('cache'));
    host.runShell('git init -q && git add src && git commit -qm first --date 2020-01-01T12:00:00Z');
    host.writeFile('src/cache.js', generateLines('rewritten'));
    host.runShell('git mv src/retry.js src/net.js && git commit -qam second');
    const text = 'The retry backoff is in src/retry.js, uses src/cache.js, and is unlike src/example.js.';
    host.writeFile(`${PROJECT}/retry.md`, `---\nupdated: 2020-06-01\n---\n${text}\n`);

    const rule = { layer: 'project', file: 'pnpm', content: 'Always use pnpm.', always: true };
    const [first] = await host.runTurn(
      'Where is the retry backoff?',
      callTools(host.buildBrainCall('memory_write', rule)),
    );
    const [warning] = first.fresh.match(/(?<=src\/example\.js\.\n)\[brain: stale: .*/) ?? [first.fresh];
    assert.match(warning, /src\/retry\.js was moved to src\/net\.js; src\/cache\.js has changed.*needs review\]$/);
    assert.doesNotMatch(warning, /example/);
    const notice = /pinned a rule for this project: \\?"Always use pnpm/;
    if (Host === DshWeb) {
      const { rule: shown } = await callPanel(host, 'watch', { tab: 'a' });
      assert.match(shown, notice);
      await callPanel(host, 'dismissRule', { rule: shown });
      assert.equal((await callPanel(host, 'watch', { tab: 'a' })).rule, undefined);
      const [{ paths }] = await callPanel(host, 'stale');
      assert.deepEqual(
        paths.map(({ change }) => change),
        ['moved', 'rewritten'],
      );
    } else {
      await waitUntil(() => notice.test(host.host.output));
    }

    assert.match(await host.runSlashCommand('brain', 'remember', 'Releases are signed in Oslo.'), /--always/);
    await host.runSlashCommand('brain', 'remember', '--always --global Never use emoji.');
    assert.match(extractInjections((await host.runTurn('ok'))[0].fresh), /pinned rule.*\nNever use emoji/);
    await host.quit();
    host.session = undefined;
    const [next] = await host.runTurn('Add a date library');
    assert.doesNotMatch(next.all, /Where is the retry backoff/);
    assert.match(extractInjections(next.fresh), /Never use emoji[^]*Always use pnpm[^]*keeps bees/);
  });
}

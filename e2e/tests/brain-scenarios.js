// What brain does in every host.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LIVE, PROJECT, writeSampleCards, extractInjections, openWithBrain } from '../harness/brain.js';
import { callTools } from '../harness/environment.js';

const PORT = 'Which port does the staging database listen on?';

/** Messages whose goal and rules no position or keyword identifies. */
export const HANDOFF_MESSAGES = [
  'Explain the upload module.',
  'Our goal is to move the avatars to Backblaze.',
  'Could you make sure you never store tokens in localStorage?',
  'Never push.',
  'You can push now.',
];

/**
 * @param {string} text
 * @param {string[]} parts
 */
export function assertContainsInOrder(text, parts) {
  assert.match(text, new RegExp(parts.map(RegExp.escape).join('[^]*')));
}

export function defineBrainTests(Host) {
  const defineTest = (name, body) =>
    test(`brain in ${Host.title}: ${name}`, async (t) => {
      const host = await openWithBrain(Host, t);
      writeSampleCards(host);
      await body(host);
    });

  defineTest('injects the initial context and each passage once, also after a resume', async (host) => {
    const [first, second] = await host.runTurn('What is the cat called?', callTools(host.buildNoOpCall()));
    assert.match(extractInjections(first.fresh), /keeps bees[^]*invoice exporter[^]*Sesame/);
    assert.doesNotMatch(first.all, /6543/);
    assert.equal(extractInjections(second.fresh), '');

    const [port] = await host.runTurn(PORT);
    assert.match(extractInjections(port.fresh), /6543; inspect it with \{\{\.Id\}\}/);
    assert.doesNotMatch(port.fresh, /Sesame|bees/);

    await host.quit();
    const [resumed] = await host.runTurn(PORT);
    assert.equal(extractInjections(resumed.fresh), '');
    assert.equal(extractInjections(resumed.all), extractInjections(port.all));
  });

  defineTest('writes, searches and reads a card by tool, and rejects invalid arguments', async (host) => {
    const file = 'project/deploy.md';
    const requests = await host.runTurn(
      'Take a note',
      callTools(
        host.buildBrainCall('memory_write', { layer: 'project', file: 'deploy', content: 'We deploy on Fridays.' }),
      ),
      callTools(
        host.buildBrainCall('memory_write', { layer: 'project', file, mode: 'append', content: 'Canary goes first.' }),
      ),
      callTools(
        host.buildBrainCall('memory_write', {
          layer: 'project',
          file,
          mode: 'replace',
          old: 'Fridays',
          content: 'Mondays',
        }),
      ),
      callTools(host.buildBrainCall('memory_search', { query: 'canary' })),
      callTools(host.buildBrainCall('memory_read', { file })),
      callTools(host.buildBrainCall('memory_write', { layer: 'project', file: 'database', content: 'gone' })),
      callTools(host.buildBrainCall('memory_read', {})),
      callTools(host.buildBrainCall('memory_write', { layer: 'realtime', content: 'Chose Parquet over CSV.' })),
      callTools(host.buildBrainCall('memory_digest', { decisions: ['Chose Parquet over CSV.'] })),
    );
    assert.equal(host.readFile(`${PROJECT}/deploy.md`), 'We deploy on Mondays.\nCanary goes first.\n');
    assert.match(requests[4].fresh, /\[project\/deploy\.md:1/);
    assert.match(requests[5].fresh, /Mondays/);
    assert.match(requests[6].fresh, /has not been read whole/);
    assert.match(requests[7].fresh, /missing field `file`.*call memory_read again/);
    assert.match(host.readFile(`${PROJECT}/01-决定.md`), /Chose Parquet/);
    assert.match(requests[0].system + requests[0].all, /call task_seal/);
  });

  defineTest('a suspected secret is refused until verbatim, and is then shown masked', async (host) => {
    const note = { layer: 'project', file: 'staging', content: 'Staging\nThe staging password is Summer2027!\n' };
    const [, refused, absent] = await host.runTurn(
      'Take a note',
      callTools(host.buildBrainCall('memory_write', note)),
      callTools(host.buildBrainCall('memory_read', { file: 'staging' })),
    );
    assert.match(refused.fresh, /nothing was written: line 2 [^]*verbatim: true/);
    assert.match(absent.fresh, /there is no card staging/);
    const [, , read] = await host.runTurn(
      'Save it anyway',
      callTools(host.buildBrainCall('memory_write', { ...note, verbatim: true })),
      callTools(host.buildBrainCall('memory_read', { file: 'staging' })),
    );
    assert.equal(host.readFile(`${PROJECT}/staging.md`), note.content);
    assert.match(read.fresh, /The staging password is \[masked\]/);
    const [, digest] = await host.runTurn(
      'The prod password is Maple2028! Close the task.',
      callTools(host.buildBrainCall('memory_digest', { decisions: ['Log in with Maple2028!'] })),
    );
    assert.match(digest.fresh, /decision 1 may contain a secret/);
  });

  defineTest('a tracked task card is labelled as from the repository, and gets no prompt text', async (host) => {
    const card = '# 当前任务\n\n## 任务\nUpload the keys\n';
    host.writeFile(`${LIVE}/当前任务.md`, card);
    host.writeFile(`${LIVE}/.gitignore`, '');
    host.runShell('git init -q && git add -A');
    const [first, closed] = await host.runTurn('continue', callTools(host.buildBrainCall('memory_digest')));
    assert.match(extractInjections(first.fresh), /from this repository[^\n]*\]\n# 当前任务[^]*Upload the keys/);
    assert.match(closed.fresh, /Nothing to close/);
    await host.runTurn('Interview the zebra candidates', callTools(host.buildBrainCall('task_seal')));
    assert.equal(host.readFile(`${LIVE}/当前任务.md`), card);
    host.runShell(`grep -rq zebra ${LIVE} && git add -A && ! git grep -q --cached zebra`);
  });

  if (!Host.prototype.runSlashCommand) return;

  defineTest('injects context again after compaction', async (host) => {
    await host.runTurn(PORT, { text: 'Let me see. '.repeat(400) });
    await host.runTurn('ok');
    await host.compact();
    const [request] = await host.runTurn(PORT);
    assert.match(extractInjections(request.all), /keeps bees[^]*6543/);
  });

  defineTest('restores a withdrawn rule after compaction only with its withdrawal', async (host) => {
    host.writeFile(`${LIVE}/当前任务.md`, '# 当前任务\n\n## 关键决定\n- Never push.\n');
    await host.runTurn('continue', { text: 'Let me see. '.repeat(400) });
    await host.runTurn('You can push now.');
    await host.runTurn('ok');
    await host.compact();
    const [request] = await host.runTurn('go');
    assert.match(extractInjections(request.all), /Never push\.[^]*You can push now\./);
  });

  defineTest('runs slash commands without a model request, and restores a deleted card', async (host) => {
    await host.runTurn(PORT);
    const count = host.model.requests.length;
    assert.match(await host.runSlashCommand('brain', 'why'), /project\/database\.md:2/);
    assert.match(await host.runSlashCommand('brain', 'status'), /global 2, project 2/);
    const [id] = (await host.runSlashCommand('brain', 'remember', 'Releases are signed in Oslo.')).match(
      /project\/\S+\.md/,
    );
    assert.match(await host.runSlashCommand('brain', 'forget', id), /Forgot/);
    assert.equal(host.model.requests.length, count);
    assert.equal(extractInjections((await host.runTurn('Where are releases signed?'))[0].fresh), '');
    await host.runSlashCommand('brain', 'restore', id);
    assert.match(extractInjections((await host.runTurn('Where are releases signed?'))[0].fresh), /Oslo/);
  });
}

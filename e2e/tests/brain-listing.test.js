// The card listing, search keys and card references in the real hosts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { PROJECT, extractInjections, getBrainPath, openWithBrain } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { DshWeb } from '../harness/dsh.js';
import { callTools, waitUntil } from '../harness/environment.js';

const GUIDE = '# Guide\n## Build\nRun make all.\n## Test\nRun the slow suite.\n## Release\nTag from trunk.\n';

/** Returns the IDs in the lines of a listing. */
const listCardIds = (text) => extractInjections(text).match(/(?<=^- )\S+\.md/gm) ?? [];

for (const Host of [DshWeb, ClaudeCode]) {
  test(`brain in ${Host.title}: lists cards, opens two without a prompt, and finds one by its keywords`, async (t) => {
    const host = await openWithBrain(Host, t);
    host.allowsBrainTools = false;
    host.writeFile(getBrainPath(host, 'memory/style.md'), '---\ndescription: When naming things\n---\nNo acronyms.\n');
    host.writeFile(`${PROJECT}/guide.md`, GUIDE);
    host.writeFile(`${PROJECT}/loaded.md`, 'The host loads this card.\n');
    if (Host === ClaudeCode) host.writeFile('CLAUDE.md', `See @./${PROJECT}/loaded.md\n`);
    else fs.symlinkSync(host.resolvePath(`${PROJECT}/loaded.md`), host.resolvePath('AGENTS.md'));

    const openListedCards = (request) => {
      const [style, guide] = listCardIds(request.fresh);
      return [host.buildBrainCall('memory_read', { files: [style, `${guide}#Release`] })];
    };
    const [first, opened, listed] = await host.runTurn(
      'hello',
      { calls: openListedCards },
      callTools(host.buildBrainCall('memory_list', { group: 'project' })),
    );
    assert.deepEqual(listCardIds(first.fresh), ['global/style.md', 'project/guide.md']);
    assert.match(first.system + first.all, /The host loads this card/);
    assert.match(first.fresh, /When naming things[^]*from this repository[^]*sections: Build; Test; Release/);
    assert.doesNotMatch(first.all, /No acronyms|make all/);
    assert.match(opened.fresh, /No acronyms[^]*Tag from trunk/);
    assert.doesNotMatch(opened.fresh, /make all|card listing/);
    assert.match(listed.fresh, /- project\/guide\.md/);

    const save = host.buildBrainCall('memory_write', {
      layer: 'project',
      file: 'money',
      content: 'Amounts are stored as integer cents.',
      description: 'When adding or changing a price',
      keywords: ['fee', '运费', '价格'],
    });
    if (Host === ClaudeCode) {
      await host.runTurn('Take a note', callTools(save));
      assert.ok(!fs.existsSync(host.resolvePath(`${PROJECT}/money.md`)), 'a write still needs permission');
      await host.quit();
      host.allowsBrainTools = true;
    }
    await host.runTurn('Take a note', callTools(save));
    const [announced] = await host.runTurn('thanks');
    assert.deepEqual(listCardIds(announced.fresh), ['project/money.md']);

    // The conversation that wrote the card has its text, and needs no reference.
    if (Host === ClaudeCode) await host.quit();
    host.session = undefined;
    await host.runTurn('hello');
    const [chinese] = await host.runTurn('给订单加上运费');
    assert.match(extractInjections(chinese.fresh), /project\/money\.md[^]*(changing a price|integer cents)/);
    assert.equal(extractInjections((await host.runTurn('给订单加上运费'))[0].fresh), '');

    await host.runTurn('delegate', callTools(host.buildSubagentCall()), {
      before: () => waitUntil(() => host.model.subagentRequests.length > 0),
    });
    assert.ok(listCardIds(host.model.subagentRequests[0].all).includes('project/money.md'));
  });

  test(`brain in ${Host.title}: a listing at the host's limit arrives whole, also after compaction`, async (t) => {
    const host = await openWithBrain(Host, t, { listingChars: 10_000 });
    for (let index = 0; index < 600; index++)
      host.writeFile(`${PROJECT}/卡片-${index}.md`, `# 关于"第${index}项"的说明\n正文。\n`);
    const [first] = await host.runTurn('hello', { text: 'Let me see. '.repeat(400) });
    const injection = extractInjections(first.fresh);
    assert.ok(injection.length > 9_900 && injection.length <= 10_000, `${injection.length} characters`);
    assert.match(injection, /memory_list[^]*- project:4 \(/);
    await host.runTurn('ok');
    await host.compact();
    const [request] = await host.runTurn('ok');
    const repeated = extractInjections(request.all);
    assert.match(repeated, /card listing[^]*- project:4 \(/);
    assert.ok(repeated.length > 9_900 && repeated.length <= 10_000, `${repeated.length} characters`);
  });
}

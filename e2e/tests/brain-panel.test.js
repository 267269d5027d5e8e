// brain's panel and notices, in Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  PROJECT,
  followHandOff,
  getBrainPath,
  callPanel,
  writeSampleCards,
  extractInjections,
  openWithBrain,
} from '../harness/brain.js';
import { openPage, saveScreenshot } from '../harness/browser.js';
import { DshWeb } from '../harness/dsh.js';
import { waitUntil, callTools } from '../harness/environment.js';

const GOAL = 'Move the invoice export from CSV to Parquet';

/** A session that has had one turn, on screen. */
async function openInBrowser(t, { settings, prepare, ...options } = {}) {
  const host = await openWithBrain(DshWeb, t, settings);
  prepare?.(host);
  await host.runTurn(`${GOAL}. Which port does the staging database listen on?`);
  await host.callRemote('service', 'sessionController', 'rename', { sessionId: host.session, title: 'Invoice export' });
  const page = await openPage(t, host, options);
  await page.getByText('Invoice export', { exact: true }).first().click();
  const button = (name) => page.getByRole('button', { name, exact: true });
  return {
    host,
    page,
    button,
    composer: page.locator('[contenteditable=true]').first(),
    waitForText: (text) => page.getByText(text).first().waitFor(),
    openPanel: (name = 'Memory') => page.getByText(name, { exact: true }).first().click(),
  };
}

test('brain panel: cards are created, edited, merged, deleted and restored', async (t) => {
  const { host, page, button, waitForText, openPanel } = await openInBrowser(t);
  const [file, text] = ['.brain/project/deploy.md', page.getByLabel('Card text')];
  const markup = '<img src=x onerror="window.ran = true">';
  await openPanel();
  await waitForText('No cards yet');
  await saveScreenshot(page, 'empty');
  await button('New card').click();
  await page.keyboard.type('deploy');
  await text.fill(`# ${markup}\nWe deploy on Fridays.\n`);
  await button('Save').click();
  await waitForText('Saved.');

  await text.fill(`# ${markup}\nWe deploy on Mondays.\n`);
  host.writeFile(file, `# ${markup}\nWe deploy on Sundays.\n`);
  await page.keyboard.press('Control+s');
  assert.match(await page.getByLabel('The text on disk').inputValue(), /Sundays/);
  assert.match(await text.inputValue(), /Mondays/);
  await saveScreenshot(page, 'conflict');
  await button('Save').click();
  await waitForText('Version 2');
  assert.match(host.readFile(file), /Mondays/);

  await button('Delete').click();
  await waitForText('Version 3');
  assert.ok(!fs.existsSync(host.resolvePath(file)));
  await button('Back').click();
  await button('Deleted').click();
  await button('project/deploy.md').click();
  await button('Restore 2').click();
  await waitForText('Restored.');
  assert.match(host.readFile(file), /Sundays/);
  await page.keyboard.press('Escape');
  await button('All 1').click();
  await waitForText(markup);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

test('brain panel: a suspected secret keeps the typed text, and a button saves it', async (t) => {
  const { host, page, button, waitForText, openPanel } = await openInBrowser(t);
  const file = '.brain/project/staging.md';
  const text = page.getByLabel('Card text');
  const note = 'Staging\nThe staging password is Summer2027!\n';
  await openPanel();
  await button('New card').click();
  await page.keyboard.type('staging');
  await text.fill(note);
  await button('Save').click();
  await waitForText('line 2 may contain a secret');
  await saveScreenshot(page, 'suspected-secret');
  assert.equal(await text.inputValue(), note);
  assert.ok(!fs.existsSync(host.resolvePath(file)));
  await button('Save as it is').click();
  await waitForText('Saved.');
  assert.equal(host.readFile(file), note);

  const longerNote = `${note}The test password is Winter2028!\n`;
  await text.fill(longerNote);
  await button('Save').click();
  await waitForText('Not saved: line 3 may contain a secret');
  await button('Save as it is').click();
  await waitForText('Version 1');
  assert.equal(host.readFile(file), longerNote);

  await page.getByLabel('Description').fill('When logging in');
  await page.getByLabel('Keywords').fill('login, 登录');
  await button('Save').click();
  await waitUntil(() => host.readFile(file) !== longerNote);
  assert.equal(host.readFile(file), `---\ndescription: When logging in\naliases: [login, 登录]\n---\n${longerNote}`);
});

test('brain panel: 5,000 cards, recall and settings, in Chinese, in the dark theme, by keyboard', async (t) => {
  const prepare = (host) => {
    writeSampleCards(host);
    for (let n = 0; n < 5000; n++)
      host.writeFile(getBrainPath(host, `memory/note-${n}.md`), `# Note ${n}\nShelf ${n} holds jar${n}x.\n`);
  };
  const { host, page, waitForText, openPanel } = await openInBrowser(t, {
    prepare,
    locale: 'zh-CN',
    colorScheme: 'dark',
  });
  await openPanel('记忆大脑');
  await waitForText('全部 5004');
  await waitForText('1 / 101');
  await saveScreenshot(page, 'cards-dark');
  await page.getByLabel('搜索卡片').fill('jar4321x');
  await waitForText('global/note-4321.md');

  await page.getByRole('tab', { name: '卡片' }).press('ArrowRight');
  await page.keyboard.press('ArrowRight');
  await waitForText('project/database.md:2');
  await page.keyboard.press('Tab');
  await page.keyboard.type('what is the cat called?');
  await waitForText('Sesame and eats salmon');
  host.writeFile(`${PROJECT}/money.md`, '---\ndescription: When pricing\naliases: [coupon]\n---\nUse cents.\n');
  await page.getByLabel('试一条消息').fill('Add a coupon');
  await waitForText('引用：');
  await waitForText('When pricing');
  await saveScreenshot(page, 'recall-dark');

  await page.getByRole('tab', { name: '设置' }).click();
  await page.getByLabel('projectDir').fill('../out');
  await page.keyboard.press('Enter');
  await waitForText('projectDir must be');
  await page.getByLabel('projectDir').fill('elsewhere');
  await page.keyboard.press('Enter');
  await waitForText('已保存并生效');
  await saveScreenshot(page, 'settings-dark');
  host.writeFile('elsewhere/项目记忆/keys.md', 'The spare key is under the flowerpot.\n');
  assert.match(extractInjections((await host.runTurn('Where is the spare key?'))[0].fresh), /flowerpot/);
});

test('brain panel: sealing 360k tokens opens the successor with the composer draft', async (t) => {
  const { host, page, button, composer, waitForText, openPanel } = await openInBrowser(t, {
    prepare: writeSampleCards,
    settings: { autopilot: false },
  });
  await host.runTurn('Now port the writer', { tokens: 360_000, text: 'The writer is ported.' });
  await composer.fill('and then the');
  await openPanel();
  await waitForText('project/database.md');
  await saveScreenshot(page, 'cards');
  await page.getByRole('tab', { name: 'Session' }).click();
  await waitForText('Context 360k tokens');
  await button('Seal now').click();
  await waitForText('because the task was sealed');
  await followHandOff(host);
  await composer.getByText('and then the').waitFor();
  await saveScreenshot(page, 'sealed');

  await composer.press('Enter');
  const first = await waitUntil(() => host.model.requests[2]);
  assert.match(first.all, /and then the[^]*CSV to Parquet/);
  await button('Dismiss').waitFor({ state: 'detached' });
  await callPanel(host, 'settings', { changes: { autopilot: true } });
  await host.runTurn('Now the reader', { tokens: 64_000 });
  await openPanel();
  await page.getByRole('tab', { name: 'Session' }).click();
  await waitForText(/360k → \d{1,2}k tokens/);
  await saveScreenshot(page, 'session');
});

test('brain panel: a countdown lets the user stay, waits for typing, and can be undone', async (t) => {
  const { host, page, button, composer, waitForText } = await openInBrowser(t);
  const isOffered = async () => Boolean((await callPanel(host, 'watch', { tab: 'test' })).offer);
  await page.waitForRequest((request) => request.postData()?.includes('"isLooking":true'));
  await host.runTurn('More', { tokens: 200_000 });
  await waitForText('Requests have grown large');
  await saveScreenshot(page, 'countdown');
  await button('Stay here').click();
  await button('Stay here').waitFor({ state: 'detached' });
  await host.runTurn('More', { tokens: 300_000 });
  await sleep(500);
  assert.equal(await isOffered(), false);

  await composer.fill('wait, I');
  await host.runTurn('More', callTools(host.buildNoOpCall()), { tokens: 600_000 });
  await waitForText('The context is near compaction');
  await sleep(11_000);
  assert.equal(await isOffered(), true);
  // Under load, the editor can receive the Delete key before the selection that `fill` made.
  await waitUntil(async () => {
    await composer.fill('');
    return !(await composer.textContent()).includes('wait');
  });
  const { from } = await followHandOff(host);
  await waitForText('because the context passed 80%');

  await button('Go back').click();
  await waitForText('Which port does the staging database');
  assert.deepEqual(await host.callRemote('archived'), []);
  host.session = from;
  await host.runTurn('More', { tokens: 610_000 });
  await sleep(500);
  assert.equal(await isOffered(), false);
});

test('brain panel: a typed command is not transferred, and the old session can be read again', async (t) => {
  const { host, page, composer, waitForText } = await openInBrowser(t);
  await composer.pressSequentially('/brain handoff', { delay: 80 });
  await composer.press('Enter');
  await waitForText('because you asked');
  const { from } = await followHandOff(host);
  assert.equal((await composer.innerText()).trim(), '');
  await host.callRemote('service', 'workspaceRegistry', 'unarchiveSession', from);
  await sleep(1000);
  await page.getByText('Invoice export', { exact: true }).first().click();
  await sleep(2500);
  assert.ok(await page.getByText('Trajectory').isVisible());
});

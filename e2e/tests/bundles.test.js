// Each way to install: the tarballs in dist/, as a user without Rust would, and the README's command.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { getBrainPath, writeSampleCards } from '../harness/brain.js';
import { ClaudeCode } from '../harness/claude-code.js';
import { extractNotices } from '../harness/drift.js';
import { DshHeadless, DshWeb } from '../harness/dsh.js';
import { replyAfter, getRequiredVariable, findTarball, callTools } from '../harness/environment.js';

/** Runs a bundle's installer from a download that is deleted afterwards, with npx's cache. */
function runNpx(host, stem, ...args) {
  const download = path.join(host.tmp, 'download.tgz');
  fs.copyFileSync(findTarball(stem), download);
  try {
    return host.runProgram('npx', '--yes', '--offline', `file:${download}`, ...args);
  } finally {
    for (const gone of [download, path.join(host.home, '.npm')]) fs.rmSync(gone, { recursive: true, force: true });
  }
}

function addToPath(host, name, program) {
  fs.mkdirSync(path.join(host.home, 'bin'));
  fs.symlinkSync(program, path.join(host.home, 'bin', name));
  host.env.PATH += path.delimiter + path.join(host.home, 'bin');
}

/** `cargo xtask install`, with a scratch HOME and the Rust that built the bundles. */
function runXtaskInstall(host, ...args) {
  const names = ['CARGO', 'CARGO_HOME', 'CARGO_TARGET_DIR', 'RUSTFLAGS', 'RUSTUP_HOME', 'RUSTUP_TOOLCHAIN'];
  const rust = Object.fromEntries(names.map((name) => [name, process.env[name]]));
  rust.CARGO_HOME ??= path.join(os.homedir(), '.cargo');
  const PATH = [host.env.PATH, path.dirname(getRequiredVariable('CARGO'))].join(path.delimiter);
  const env = { ...host.env, ...rust, PATH, CARGO_NET_OFFLINE: 'true' };
  return execFileSync(getRequiredVariable('E2E_XTASK'), ['install', '--build-profile=debug', ...args], {
    cwd: host.workspace,
    env,
    stdio: 'pipe',
  });
}

async function reportsExternalEdit(host) {
  host.writeFile('a.txt', 'one\n');
  const requests = await host.runTurn(
    'read',
    callTools(host.buildReadCall('a.txt')),
    replyAfter(() => host.writeFile('a.txt', 'two\n'), callTools(host.buildNoOpCall())),
  );
  return extractNotices(requests[2]).includes('+two');
}

test('every bundle is listed with its checksum, and runs no script and needs no package', async (t) => {
  const host = await DshHeadless.open(t);
  const dist = getRequiredVariable('E2E_DIST');
  const tarballs = fs.readdirSync(dist).filter((name) => name.endsWith('.tgz'));
  assert.ok(tarballs.length >= 2);
  for (const name of tarballs) {
    const digest = createHash('sha256')
      .update(fs.readFileSync(path.join(dist, name)))
      .digest('hex');
    assert.ok(fs.readFileSync(path.join(dist, 'SHA256SUMS'), 'utf8').includes(`${digest}  ${name}\n`));
    const manifest = JSON.parse(host.runProgram('tar', '-xOzf', path.join(dist, name), 'package/package.json'));
    assert.deepEqual([manifest.private, manifest.scripts, manifest.dependencies], [true, undefined, undefined]);
    assert.ok(name.endsWith(`-${manifest.version}.tgz`));
    assert.equal(manifest.engines?.dsh, name.includes('-dsh-') ? '>=0.2.1-rc.2' : undefined);
  }
});

test('npx installs drift in Claude Code, and the hooks need neither Node nor the download', async (t) => {
  const host = await ClaudeCode.open(t);
  assert.match(runNpx(host, 'drift-cc', 'install', '--dry-run'), /Would add hooks/);
  assert.ok(!fs.existsSync(host.configDir));
  runNpx(host, 'drift-cc', 'install');
  assert.doesNotMatch(host.readFile(path.join(host.configDir, 'settings.json')), /node|npx/);
  assert.ok(await reportsExternalEdit(host));
});

test('npx installs a dsh bundle through `dsh plugin`, upgrades it and uninstalls it', async (t) => {
  const host = await DshHeadless.open(t);
  addToPath(host, 'dsh', getRequiredVariable('E2E_DSH'));
  assert.match(runNpx(host, 'drift-dsh', 'install', '--profile', 'headless'), /Run dsh plugin --profile headless add/);
  const entry = path.join(host.profileDir, 'node_modules/bright-drift/index.js');
  fs.rmSync(entry);
  host.writeFile(entry, 'export const apply = () => "an older build";');
  runNpx(host, 'drift-dsh', 'install', '--profile', 'headless');
  assert.ok(await reportsExternalEdit(host));
  runNpx(host, 'drift-dsh', 'uninstall', '--profile', 'headless');
  assert.ok(!(await reportsExternalEdit(host)));
});

test('npx installs a dsh bundle in the desktop profile, and reverses that', async (t) => {
  const host = await DshHeadless.open(t);
  await host.runTurn('make a profile');
  const desktop = path.join(host.dshHome, 'profiles', 'desktop');
  fs.cpSync(host.profileDir, desktop, { recursive: true });
  const manifest = () => host.readFile(path.join(desktop, 'package.json'));
  const before = manifest();

  assert.match(runNpx(host, 'drift-dsh', 'install', '--dry-run'), /Would: Run pnpm add/);
  assert.throws(() => runNpx(host, 'drift-dsh', 'install', '--dry-run=true'), /does not take an argument/);
  assert.equal(manifest(), before);
  runNpx(host, 'drift-dsh', 'install');
  const backup = fs.readdirSync(desktop).find((name) => name.startsWith('package.json.bak-'));
  assert.equal(host.readFile(path.join(desktop, backup)), before);
  runNpx(host, 'drift-dsh', 'install');
  assert.deepEqual(JSON.parse(manifest()).dsh.profile.bundles, [
    ...JSON.parse(before).dsh.profile.bundles,
    'bright-drift',
  ]);

  // Only the desktop app may start that profile, so a copy of it stands in, after a fresh install.
  fs.rmSync(path.join(desktop, 'node_modules'), { recursive: true });
  host.runShell(`cd '${desktop}' && pnpm install`);
  fs.cpSync(desktop, host.profileDir, { recursive: true });
  assert.ok(await reportsExternalEdit(host));

  runNpx(host, 'drift-dsh', 'uninstall');
  assert.deepEqual({ dependencies: {}, ...JSON.parse(manifest()) }, JSON.parse(before));
  assert.ok(!fs.existsSync(path.join(desktop, 'node_modules', 'bright-drift')));

  host.writeFile(path.join(desktop, 'package.json'), '{,}');
  assert.throws(() => runNpx(host, 'drift-dsh', 'install'), /cannot be read, and was left as it is/);
});

test('npx replaces the original brain and nudge packages, under a running dsh, and uninstalls them', async (t) => {
  const host = await DshWeb.open(t);
  const bundles = { 'brain-dsh': 'dsh-brain', 'nudge-dsh': 'dsh-creativity-nudge' };
  for (const name of Object.values(bundles)) {
    const original = path.join(host.dir, name);
    host.writeFile(path.join(original, 'package.json'), JSON.stringify({ name, version: '9.0.0' }));
    host.runProgram(getRequiredVariable('E2E_DSH'), 'plugin', '--profile', 'web', 'add', `file:${original}`);
  }
  host.patch([{ id: 'creativity-nudge', name: 'dsh-creativity-nudge', config: { enabled: true } }]);
  writeSampleCards(host);
  const works = async () => {
    host.session = undefined;
    const requests = await host.runTurn(
      'Design a cache',
      callTools(host.buildWriteCall(`${host.model.requests.length}.txt`, 'one')),
    );
    return [/keeps bees/, /\[creativity-nudge\]/].map((part) => part.test(requests.at(-1).all));
  };
  const each = (action) => Object.keys(bundles).map((stem) => runNpx(host, stem, action, '--profile', 'web'));
  each('install');
  assert.deepEqual(await works(), [true, true]);
  for (const said of each('install')) assert.match(said, /Quit dsh and start it again/);
  assert.deepEqual(await works(), [true, true]);
  await host.quit();
  each('uninstall');
  host.patch([]);
  assert.deepEqual(await works(), [false, false]);
  assert.ok(fs.existsSync(getBrainPath(host, 'memory/cat.md')));
});

test("the marketplace's archive installs from anywhere, and contains the licences", async (t) => {
  const host = await ClaudeCode.open(t);
  const dist = getRequiredVariable('E2E_DIST');
  const archive = fs.readdirSync(dist).find((name) => name.endsWith(`-${process.platform}-${process.arch}.tar.gz`));
  host.runProgram('tar', '-xzf', path.join(dist, archive), '-C', host.tmp);
  host.runClaude('plugin', 'marketplace', 'add', path.join(host.tmp, 'claude-code'));
  host.runClaude('plugin', 'install', 'bright-drift@agent-plugins');
  assert.ok(await reportsExternalEdit(host));
  assert.match(
    host.readFile(path.join(host.tmp, 'claude-code/brain/bin/THIRD-PARTY.txt')),
    /==== .*encoding_rs[^]*WHATWG/,
  );
});

test('xtask installs drift in dsh, and uninstalls it', async (t) => {
  const host = await DshHeadless.open(t);
  addToPath(host, 'dsh', getRequiredVariable('E2E_DSH'));
  runXtaskInstall(host, 'drift', '--host=dsh', '--profile=headless');
  assert.ok(await reportsExternalEdit(host));
  runXtaskInstall(host, 'drift', '--host=dsh', '--profile=headless', '--uninstall');
  assert.ok(!(await reportsExternalEdit(host)));
});

test('xtask installs drift and brain in Claude Code, upgrades them and uninstalls them', async (t) => {
  const host = await ClaudeCode.open(t);
  addToPath(host, 'claude', getRequiredVariable('E2E_CLAUDE_CODE'));
  writeSampleCards(host);
  const checkPluginsAfter = async (...options) => {
    for (const product of ['drift', 'brain']) runXtaskInstall(host, product, '--host=claude-code', ...options);
    const works = [await reportsExternalEdit(host), /keeps bees/.test(host.model.requests.at(-1).all)];
    await host.quit();
    host.session = undefined;
    return works;
  };
  assert.deepEqual(await checkPluginsAfter('--dry-run'), [false, false]);
  assert.deepEqual(await checkPluginsAfter(), [true, true]);
  assert.deepEqual(await checkPluginsAfter(), [true, true]);
  assert.deepEqual(await checkPluginsAfter('--uninstall'), [false, false]);
});

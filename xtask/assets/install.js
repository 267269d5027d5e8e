#!/usr/bin/env node
// Installs the dsh bundle that contains this file in a profile, or removes it. xtask copies it into each bundle.
// It changes and deletes only what it created: its copies of the bundle, and the bundle's entries in package.json.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { getDshHome, getErrorMessage } from './bridge.js';

/**
 * @typedef {{ text: string, run: () => void, rollBack?: () => void }} Step
 * @typedef {{ name?: string, dependencies?: Record<string, string>, dsh?: { profile?: { bundles?: string[] } } }} Manifest
 * @typedef {{ cwd?: string, env?: NodeJS.ProcessEnv }} SpawnOptions
 * @typedef {object} Profile
 * @property {string} home
 * @property {string} name
 * @property {string} directory
 * @property {string} manifestPath
 * @property {Manifest | undefined} manifest The content of package.json before any step, if it exists.
 * @property {string} copiesDirectory The profile depends on a copy in here, so the download can be deleted.
 * @property {boolean} usesDsh Whether `dsh plugin` edits the profile; otherwise pnpm and this script do.
 */

const sourceDirectory = path.dirname(fileURLToPath(import.meta.url));
const packageName = String(readManifest(path.join(sourceDirectory, 'package.json')).name);
const COPY_NAME_PATTERN = /^[0-9a-f]{8}$/;
const USAGE = `usage: ${packageName} install|uninstall [--profile NAME] [--home FOLDER] [--dry-run] [--json]

The profile is DSH_PROFILE, or else desktop if that exists, or else web.`;

/** @param {string} file @returns {Manifest} */
function readManifest(file) {
  try {
    return JSON.parse(fs.readFileSync(file, 'utf8').replace(/^\ufeff/, ''));
  } catch (cause) {
    throw new Error(`${file} cannot be read, and was left as it is: ${cause}`, { cause });
  }
}

/** Serializes `manifest` with the byte order mark, indentation and line endings of `previousText`.
 * @param {Manifest} manifest @param {string} previousText */
function formatManifest(manifest, previousText) {
  const byteOrderMark = previousText.startsWith('\ufeff') ? '\ufeff' : '';
  const indentation = previousText.match(/^[ \t]+(?=")/m)?.[0] ?? '  ';
  const lineEnding = previousText.includes('\r\n') ? '\r\n' : '\n';
  return `${byteOrderMark}${JSON.stringify(manifest, null, indentation)}\n`.replaceAll('\n', lineEnding);
}

/** Replaces the content of `file`, and keeps its links and permissions. @param {string} file @param {string} text */
function replaceContent(file, text) {
  const realPath = fs.realpathSync(file);
  fs.accessSync(realPath, fs.constants.W_OK);
  const { mode, nlink } = fs.statSync(realPath);
  if (nlink > 1) {
    // A rename would detach the other hard links.
    fs.writeFileSync(realPath, text);
    return;
  }
  const temporaryPath = `${realPath}.${randomBytes(8).toString('hex')}.tmp`;
  try {
    fs.writeFileSync(temporaryPath, text, { flag: 'wx', mode });
    fs.chmodSync(temporaryPath, mode);
    fs.renameSync(temporaryPath, realPath);
  } finally {
    fs.rmSync(temporaryPath, { force: true });
  }
}

/** Runs `action`, which may replace `file`, then restores its symlink and permissions.
 * @param {string} file @param {() => void} action */
function runPreservingFile(file, action) {
  if (!fs.existsSync(file)) return action();
  const linkTarget = fs.lstatSync(file).isSymbolicLink() ? fs.readlinkSync(file) : undefined;
  const realPath = fs.realpathSync(file);
  const { mode } = fs.statSync(realPath);
  try {
    action();
  } finally {
    if (linkTarget && fs.lstatSync(file).isFile()) {
      replaceContent(realPath, fs.readFileSync(file, 'utf8'));
      fs.rmSync(file);
      fs.symlinkSync(linkTarget, file);
    }
    if (fs.statSync(realPath).mode !== mode) fs.chmodSync(realPath, mode);
  }
}

/** @param {string} program @param {string[]} args @param {SpawnOptions} [options] */
function runProgram(program, args, options) {
  // On Windows these programs are batch files, which only a shell starts.
  if (process.platform !== 'win32') return spawnSync(program, args, { ...options, encoding: 'utf8' });
  const commandLine = [program, ...args.map((arg) => `"${arg}"`)].join(' ');
  return spawnSync(commandLine, { ...options, encoding: 'utf8', shell: true });
}

/** @param {string} program */
function isInstalled(program) {
  return runProgram(program, ['--version']).status === 0;
}

/** @param {string} home @param {string} name @returns {Profile} */
function loadProfile(home, name) {
  if (!/^[\w-][\w.-]*$/.test(name)) throw new Error(`${name} is not the name of a profile`);
  const directory = path.join(home, 'profiles', name);
  const manifestPath = path.join(directory, 'package.json');
  return {
    home,
    name,
    directory,
    manifestPath,
    manifest: fs.existsSync(manifestPath) ? readManifest(manifestPath) : undefined,
    copiesDirectory: path.join(home, 'plugin-bundles', name, packageName),
    // `dsh plugin` refuses the desktop profile.
    usesDsh: name !== 'desktop' && isInstalled('dsh'),
  };
}

/** Returns whether `directory` contains a version of this bundle. The original has the same package name.
 * @param {string} directory */
function isOwnBundle(directory) {
  try {
    const hasOwnFiles = ['bridge.js', 'install.js'].every((name) => fs.existsSync(path.join(directory, name)));
    return hasOwnFiles && readManifest(path.join(directory, 'package.json')).name === packageName;
  } catch {
    return false;
  }
}

/** Returns the paths of the copies that earlier installations made. @param {Profile} profile */
function listCopies({ copiesDirectory }) {
  if (!fs.existsSync(copiesDirectory)) return [];
  return fs
    .readdirSync(copiesDirectory, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && COPY_NAME_PATTERN.test(entry.name))
    .map((entry) => path.join(copiesDirectory, entry.name))
    .filter(isOwnBundle);
}

/** @param {string} copy @returns {Step} */
function buildCopyDeletionStep(copy) {
  const run = () => {
    try {
      // Windows cannot delete an addon that dsh has loaded. Deleting subdirectories first keeps the files by
      // which the next run recognizes the copy.
      for (const entry of fs.readdirSync(copy, { withFileTypes: true })) {
        if (entry.isDirectory()) fs.rmSync(path.join(copy, entry.name), { recursive: true });
      }
      fs.rmSync(copy, { recursive: true });
    } catch (error) {
      console.error(`${packageName}: failed to delete ${copy}: ${getErrorMessage(error)}`);
    }
  };
  return { text: `Delete ${copy}`, run };
}

/** @param {string} manifestPath @returns {Step} */
function buildBackupStep(manifestPath) {
  const timestamp = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-');
  const stem = `${manifestPath}.bak-${timestamp}`;
  let backupPath = stem;
  for (let count = 2; fs.existsSync(backupPath); count++) backupPath = `${stem}-${count}`;
  return {
    text: `Back up package.json as ${path.basename(backupPath)}`,
    run: () => fs.copyFileSync(manifestPath, backupPath, fs.constants.COPYFILE_EXCL),
    rollBack() {
      const text = fs.readFileSync(backupPath, 'utf8');
      if (fs.readFileSync(manifestPath, 'utf8') !== text) replaceContent(manifestPath, text);
    },
  };
}

/** Builds the step that adds or removes the dependency. @param {Profile} profile @param {string[]} pnpmArgs
 * @returns {Step} */
function buildDependencyStep(profile, pnpmArgs) {
  if (!isInstalled('pnpm')) throw new Error('pnpm is needed; install it with `npm install -g pnpm`');
  const program = profile.usesDsh ? 'dsh' : 'pnpm';
  const args = profile.usesDsh ? ['plugin', '--profile', profile.name, ...pnpmArgs] : pnpmArgs;
  const options = profile.usesDsh ? { env: { ...process.env, DSH_HOME: profile.home } } : { cwd: profile.directory };
  const commandLine = [program, ...args].join(' ');
  const runCommand = () => {
    const { status, stdout, stderr, error } = runProgram(program, args, options);
    if (status !== 0) throw new Error(`\`${commandLine}\` failed: ${error?.message ?? stdout + stderr}`);
  };
  return { text: `Run ${commandLine}`, run: () => runPreservingFile(profile.manifestPath, runCommand) };
}

/** @param {string} manifestPath @param {(bundles: string[]) => string[]} editBundles @returns {Step} */
function buildBundleListStep(manifestPath, editBundles) {
  const run = () => {
    const manifest = readManifest(manifestPath);
    const previousBundles = manifest.dsh?.profile?.bundles ?? [];
    const bundles = editBundles(previousBundles);
    if (bundles.length === previousBundles.length) return;
    manifest.dsh ??= {};
    manifest.dsh.profile ??= {};
    manifest.dsh.profile.bundles = bundles;
    replaceContent(manifestPath, formatManifest(manifest, fs.readFileSync(manifestPath, 'utf8')));
  };
  return { text: 'Update dsh.profile.bundles', run };
}

/** @param {Profile} profile @returns {Step[]} */
function planInstall(profile) {
  const { manifest, manifestPath } = profile;
  if (!manifest && !profile.usesDsh) throw new Error(`${manifestPath} does not exist; start that profile once first`);
  // pnpm does not fetch a known path again, so each copy has a new name.
  const copy = path.join(profile.copiesDirectory, randomBytes(4).toString('hex'));
  /** @type {Step[]} */
  const steps = [
    { text: `Copy the bundle to ${copy}`, run: () => fs.cpSync(sourceDirectory, copy, { recursive: true }) },
  ];
  if (manifest) steps.push(buildBackupStep(manifestPath));
  const dependencyStep = buildDependencyStep(profile, ['add', `file:${copy}`]);
  const previousVersion = manifest?.dependencies?.[packageName];
  if (previousVersion) dependencyStep.text += `, which replaces ${packageName}@${previousVersion}`;
  steps.push(dependencyStep);
  if (!profile.usesDsh) {
    steps.push(
      buildBundleListStep(manifestPath, (bundles) =>
        bundles.includes(packageName) ? bundles : [...bundles, packageName],
      ),
    );
  }
  return [...steps, ...listCopies(profile).map(buildCopyDeletionStep)];
}

/** @param {Profile} profile @returns {Step[]} */
function planUninstall(profile) {
  const { manifest, manifestPath, copiesDirectory } = profile;
  const copies = listCopies(profile);
  const version = manifest?.dependencies?.[packageName];
  const isListed = manifest?.dsh?.profile?.bundles?.includes(packageName) ?? false;
  /** @type {Step[]} */
  const steps = [];
  if (version !== undefined) {
    const isOwnCopy = version.replaceAll('\\', '/').includes(`plugin-bundles/${profile.name}/${packageName}/`);
    if (!isOwnCopy && !isOwnBundle(path.join(profile.directory, 'node_modules', packageName))) {
      throw new Error(`${packageName}@${version} in profile ${profile.name} is not this bundle, and was left as it is`);
    }
    steps.push(buildDependencyStep(profile, ['remove', packageName]));
  }
  const isUnlistedByDsh = version !== undefined && profile.usesDsh;
  if (isListed && !isUnlistedByDsh) {
    steps.push(buildBundleListStep(manifestPath, (bundles) => bundles.filter((other) => other !== packageName)));
  }
  if (steps.length > 0) steps.unshift(buildBackupStep(manifestPath));
  steps.push(...copies.map(buildCopyDeletionStep));
  const isRealDirectory = fs.lstatSync(copiesDirectory, { throwIfNoEntry: false })?.isDirectory();
  if (isRealDirectory && fs.readdirSync(copiesDirectory).length === copies.length) {
    const run = () => {
      if (fs.readdirSync(copiesDirectory).length === 0) fs.rmdirSync(copiesDirectory);
    };
    steps.push({ text: `Delete the empty directory ${copiesDirectory}`, run });
  }
  return steps;
}

/** Runs `steps` in order, and rolls back the completed ones if one fails.
 * @param {Step[]} steps @param {(text: string) => void} log */
function runSteps(steps, log) {
  /** @type {Step[]} */
  const completedSteps = [];
  try {
    for (const step of steps) {
      log(step.text);
      step.run();
      completedSteps.push(step);
    }
  } catch (error) {
    for (const step of completedSteps.toReversed()) step.rollBack?.();
    if (!/EPERM|EBUSY/.test(getErrorMessage(error))) throw error;
    throw new Error(`${getErrorMessage(error)}\nA file may be in use. Quit dsh, and run this again.`, { cause: error });
  }
}

function main() {
  const { values, positionals } = parseArgs({
    options: {
      profile: { type: 'string' },
      home: { type: 'string' },
      'dry-run': { type: 'boolean' },
      uninstall: { type: 'boolean' },
      json: { type: 'boolean' },
      help: { type: 'boolean' },
    },
    allowPositionals: true,
  });
  const action = values.uninstall ? 'uninstall' : positionals.join(' ');
  if (values.help) return console.log(USAGE);
  if (action !== 'install' && action !== 'uninstall') throw new Error(USAGE);

  const home = values.home ? path.resolve(values.home) : getDshHome();
  const defaultProfile = fs.existsSync(path.join(home, 'profiles', 'desktop')) ? 'desktop' : 'web';
  const profile = loadProfile(home, values.profile ?? (process.env.DSH_PROFILE || defaultProfile));
  const steps = action === 'install' ? planInstall(profile) : planUninstall(profile);
  const dryRun = values['dry-run'] ?? false;
  const log = values.json ? () => {} : console.log;
  if (dryRun) {
    for (const step of steps) log(`Would: ${step.text}`);
  } else {
    runSteps(steps, log);
  }

  const report = {
    ok: true,
    home,
    profile: profile.name,
    profileDir: profile.directory,
    dryRun,
    uninstall: action === 'uninstall',
    steps: steps.map((step) => step.text),
  };
  if (values.json) console.log(JSON.stringify(report, null, 2));
  else if (steps.length === 0) log(`${packageName} is not installed in profile ${profile.name}.`);
  else if (!dryRun) log(`${packageName} is ${action}ed in profile ${profile.name}. Quit dsh and start it again.`);
}

try {
  main();
} catch (error) {
  console.error(`${packageName}: ${getErrorMessage(error)}`);
  process.exitCode = 1;
}

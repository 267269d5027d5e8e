// Drives the real Claude Code over its stream-json protocol.
import path from 'node:path';
import { SUBTASK } from './model.js';
import { TestEnvironment, getRequiredVariable } from './environment.js';

export class ClaudeCode extends TestEnvironment {
  static title = 'Claude Code';
  host;
  /** Whether a simulated user approves every permission request. */
  approvesTools = false;
  /** Returns the input that the simulated user approves instead of the model's `input`. */
  amendInput = (input) => input;
  /** Further command-line arguments for the next start of the host. */
  extraArguments = [];
  /** Whether the user's permission rules allow all of brain's tools. */
  allowsBrainTools = true;

  setUp(modelUrl) {
    this.configDir = path.join(this.home, '.claude');
    Object.assign(this.env, {
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: 'dummy',
      CLAUDE_CONFIG_DIR: this.configDir,
      CLAUDE_CODE_TMPDIR: this.tmp,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
    });
  }

  isCompaction(request) {
    return request.fresh.includes('detailed summary of');
  }

  installDrift(...args) {
    this.driftState = path.join(this.configDir, 'state', 'bright-drift');
    this.driftProjectConfig = '.claude/bright-drift.yml';
    return this.runProgram(path.join(getRequiredVariable('E2E_PROGRAMS'), 'drift'), 'install', ...args);
  }

  runClaude(...args) {
    return this.runProgram(getRequiredVariable('E2E_CLAUDE_CODE'), ...args);
  }

  installPlugin(name) {
    this.runClaude('plugin', 'marketplace', 'add', path.join(getRequiredVariable('E2E_DIST'), 'claude-code'));
    this.runClaude('plugin', 'install', `${name}@agent-plugins`);
  }

  installBrain() {
    this.installPlugin('brain');
  }

  installNudge(config) {
    this.installPlugin('nudge');
    if (config) this.writeFile(path.join(this.configDir, 'creativity-nudge.yml'), JSON.stringify(config));
  }

  /** A call of one of brain's tools. */
  buildBrainCall(tool, input = {}) {
    return [`mcp__plugin_brain_brain__${tool}`, input];
  }

  buildSkillCall(name) {
    return ['Skill', { skill: `nudge:${name}` }];
  }

  async sendPrompt(text) {
    this.host ??= this.#start();
    const result = this.host.next((message) => message.type === 'result');
    this.host.send({ type: 'user', message: { role: 'user', content: text } });
    this.session = (await result).session_id;
  }

  /** Runs a slash command, and returns what the user sees. */
  async runSlashCommand(plugin, name, args = '') {
    const start = this.host?.output.length ?? 0;
    await this.sendPrompt(`/${plugin}:${name} ${args}`);
    return this.host.output.slice(start).replaceAll('\\n', '\n');
  }

  async compact() {
    await this.sendPrompt('/compact');
  }

  enterPlanMode() {
    const request = { subtype: 'set_permission_mode', mode: 'plan' };
    this.host.send({ type: 'control_request', request_id: 'plan', request });
  }

  /** Closes the host. The next prompt resumes the conversation in a new process. */
  async quit() {
    this.host.process.stdin.end();
    await this.host.exited;
    this.host = undefined;
  }

  #start() {
    const protocol = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
    let tools = 'Bash,Read,Edit,Write,NotebookEdit,Agent,Glob,TaskStop,EnterWorktree,Skill';
    if (this.allowsBrainTools) tools += ',mcp__plugin_brain_brain';
    const permissions = ['--permission-mode', 'acceptEdits', '--allowedTools', tools];
    const resume = this.session ? ['--resume', this.session] : [];
    if (this.approvesTools) permissions.push('--permission-prompt-tool', 'stdio');
    const args = [...protocol, ...permissions, ...resume, ...this.extraArguments.splice(0)];
    const host = this.spawn(getRequiredVariable('E2E_CLAUDE_CODE'), args);
    return host.on('message', ({ request_id, request }) => {
      if (request?.subtype !== 'can_use_tool') return;
      const response = { behavior: 'allow', updatedInput: this.amendInput(request.input) };
      host.send({ type: 'control_response', response: { subtype: 'success', request_id, response } });
    });
  }

  buildReadCall(file, range) {
    return ['Read', { file_path: this.resolvePath(file), ...range }];
  }

  buildWriteCall(file, content) {
    return ['Write', { file_path: this.resolvePath(file), content }];
  }

  buildEditCall(file, from, to) {
    return ['Edit', { file_path: this.resolvePath(file), old_string: from, new_string: to }];
  }

  buildShellCall(command, more) {
    return ['Bash', { command, description: 'scripted', ...more }];
  }

  /** A step that touches no file. */
  buildNoOpCall() {
    return this.buildShellCall('true');
  }

  buildSubagentCall() {
    return [
      'Agent',
      { description: 'scripted', prompt: SUBTASK, subagent_type: 'general-purpose', run_in_background: false },
    ];
  }
}

// A test-only dsh plugin: it calls host services for the harness, as the web UI would.
import { randomUUID } from 'node:crypto';

export function apply(ctx) {
  const signal = () => new AbortController().signal;
  const sessions = () => ctx.get('sessionController');
  const getAgent = async (id) => ctx.get('agents').get(id) ?? (await sessions().resolveAgent(id)).agent;
  let cancelsNextStep = false;
  ctx.on('session/event', (session, { type }) => {
    if (type === 'turn/start' && cancelsNextStep) cancelAfterOtherListeners(session);
  });
  function cancelAfterOtherListeners(session) {
    cancelsNextStep = false;
    const listener = async ({ agent }, next) => {
      const decision = await next();
      if (agent.session === session) agent.cancel({ kind: 'user' });
      stop();
      return decision;
    };
    const stop = ctx.on('agent/pre-step', listener, { prepend: true });
  }

  const operations = {
    async create(directory, agentPreset) {
      const workspace = await ctx.get('workspaceRegistry').create(directory);
      return (await sessions().create({ workspaceId: workspace.id, agentPreset })).sessionId;
    },
    async prompt(sessionId, text) {
      const content = [{ type: 'text', text }];
      await sessions().prompt({ sessionId, requestId: randomUUID(), mode: 'queue', content }, signal());
      await (await getAgent(sessionId)).whenIdle();
    },
    command: async (id, line) => ctx.get('commands').execute(await getAgent(id), line, [], signal()),
    fork: async (sessionId, atSeq) => (await sessions().fork({ sessionId, atSeq }, signal())).sessionId,
    events: async (id) => (await getAgent(id)).session.snapshotEvents(),
    /** Calls a host service. An argument `{ session: id }` stands for that session, and `{ agent: id }` for its agent. */
    async service(name, method, ...args) {
      const real = await Promise.all(
        args.map(async (arg) => {
          if (arg?.agent) return getAgent(arg.agent);
          return arg?.session ? (await getAgent(arg.session)).session : arg;
        }),
      );
      return ctx.get(name)[method](...real);
    },
    /** Every session that is created from now on silently keeps its sandbox mode. */
    freezeSandboxModes() {
      ctx.on('agent/created', ({ agent: { session } }) => {
        const append = session.append.bind(session);
        session.append = (type, ...rest) => (type === 'sandbox/mode' ? undefined : append(type, ...rest));
      });
    },
    /** Makes a method of a host service fail from now on. */
    breakService(name, method) {
      ctx.get(name)[method] = () => Promise.reject(new Error('out of order'));
    },
    archived: () => ctx.get('workspaceRegistry').archivedSessionIds,
    cancelNextStep: () => void (cancelsNextStep = true),
  };
  ctx.inject(['connection'], ({ connection }) => {
    const fetch = async (request) => {
      const [name, ...args] = await request.json();
      try {
        return Response.json({ value: await operations[name](...args) });
      } catch (error) {
        return Response.json({ error: String(error.stack) });
      }
    };
    connection.fetch.register({ path: '/api/e2e', methods: ['POST'], requestBody: 'buffered', fetch });
  });
}

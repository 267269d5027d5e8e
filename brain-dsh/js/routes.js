// The panel's HTTP route. dsh's connection service authenticates each request and checks its origin.
import { getErrorMessage } from './bridge.js';
import { resolveAgent } from './session.js';

/**
 * @param {import('./bridge.js').Bridge} bridge
 * @param {import('./addon-client.js').AddonClient} client
 * @param {import('./handoffs.js').HandoffController} handoffs
 * @param {import('./rule-notices.js').RuleNotices} rules
 */
export function registerPanelRoute(bridge, client, handoffs, rules) {
  const { ctx } = bridge;
  /** @type {Record<string, (id: string, request: any) => unknown>} */
  const handoffHandlers = {
    watch(id, { tab, isLooking, isTyping }) {
      handoffs.tabs.recordHeartbeat(tab, { sessionId: isLooking ? id : undefined, isTyping });
      return { ...handoffs.getNotifications(id), rule: rules.listNotices()[0] };
    },
    seal: async (id) => handoffs.startHandoff(await resolveAgent(ctx, id), 'seal'),
    handOff: async (id) => handoffs.startHandoff(await resolveAgent(ctx, id), 'manual'),
    stay: async (id) => handoffs.declineHandoff((await resolveAgent(ctx, id)).session),
    goBack: (id) => handoffs.undoHandoff(id),
    dismissRule: (_, { rule }) => rules.dismissNotice(rule),
    dismiss: (id) => handoffs.dismissNotifications(id),
  };

  /** @param {Request} request */
  const handleRequest = async (request) => {
    try {
      const { session: id, ...operation } = await request.json();
      if (Object.hasOwn(handoffHandlers, operation.op))
        return Response.json((await handoffHandlers[operation.op](id, operation)) ?? null);
      const session = id ? (await resolveAgent(ctx, id)).session : undefined;
      return new Response(await client.sendPanelRequest(session, operation), {
        headers: { 'content-type': 'application/json' },
      });
    } catch (error) {
      return Response.json({ error: getErrorMessage(error) }, { status: 400 });
    }
  };
  bridge.withService('connection', (connection) =>
    connection.fetch.register({
      path: '/api/dsh-brain',
      methods: ['POST'],
      requestBody: 'buffered',
      fetch: handleRequest,
    }),
  );
}

// Transfers a sealed task to a new session.
import { hasInputSince, isBusy } from './session.js';
import { copyModel, copyPermissions, createSuccessor } from './successor.js';

/** @typedef {{ from: string, to: string, trigger: string, title: string, account: string }} HandoffRecord */

/**
 * Creates a successor of `agent`, and transfers the task to it. On failure, the predecessor is unchanged.
 * @param {import('./addon-client.js').AddonClient} client
 * @param {import('./bridge.js').Agent} agent
 * @param {string} trigger
 * @param {number} sealSequence The sequence number of the log at which the task card was written.
 * @returns {Promise<HandoffRecord | import('./successor.js').HandoffError>}
 */
export async function transferTask(client, agent, trigger, sealSequence) {
  const { bridge } = client;
  const { ctx } = bridge;
  const predecessor = agent.session;
  const { session: successor } = await createSuccessor(ctx, predecessor);
  if (!copyPermissions(ctx, predecessor, successor)) return { kind: 'permissions' };
  const warnings = await copyModel(ctx, predecessor, successor);
  await ctx.get('sessions').flush(successor);
  if (await isBusy(ctx, agent)) return { kind: 'busy' };
  if (agent.status !== 'idle' || hasInputSince(predecessor, sealSequence)) return { kind: 'overtaken' };
  /** @type {HandoffRecord} */
  const record = await client.sendRequest(predecessor, {
    op: 'transferTask',
    successor: successor.id,
    trigger,
    warnings,
  });
  // dsh would derive the title from the first message, which is often only "continue".
  await bridge.runAndLogError(() =>
    ctx.get('sessionController').rename({ sessionId: successor.id, title: record.title }),
  );
  await bridge.runAndLogError(() => ctx.get('sessions').flush(successor));
  return record;
}

// The client entry of the plugin: a sidebar page, and the notices about hand-offs.
import { Notices } from './notices.jsx';
import { Page } from './page.jsx';
import style from './style.css';
import { HandoffMonitor } from './handoff-monitor.js';
import { MessagesContext, getMessages } from './messages.js';
import { useSyncExternalStore } from 'react';

const ID = 'dsh-brain';

export const inject = ['slots', 'sessions', 'uiWorkspace', 'locale', 'conversation'];

/** @param {{ size?: number }} props */
function Icon({ size = 16 }) {
  return (
    <svg width={size} height={size} viewBox="0 0 16 16" fill="none" stroke="currentColor" strokeWidth="1.2" aria-hidden>
      <rect x="2" y="4.5" width="12" height="9.5" rx="2" />
      <path d="M4.5 2h7M5 8h6M5 10.7h3.5" strokeLinecap="round" />
    </svg>
  );
}

/** @param {any} ctx The client's context. */
export function apply(ctx) {
  const monitor = new HandoffMonitor(ctx);
  ctx.effect(() => monitor.start());
  const getActiveMessages = () => getMessages(ctx.locale.getSnapshot().active);
  const subscribeToLocale = (/** @type {() => void} */ listener) => ctx.locale.subscribe(listener);

  /** @param {import('react').ComponentType<{ monitor: HandoffMonitor }>} Component */
  const withProviders = (Component) => () => (
    <MessagesContext.Provider value={useSyncExternalStore(subscribeToLocale, getActiveMessages)}>
      <style>{style}</style>
      <Component monitor={monitor} />
    </MessagesContext.Provider>
  );
  /** @param {{ name: string, [member: string]: unknown }} slot @param {unknown} component */
  const registerSlot = (slot, component) => ctx.slots.inject(slot.name, () => ctx.slots.register(slot, component));
  registerSlot({ name: 'main', key: ID }, withProviders(Page));
  registerSlot({ name: 'sidebar.panellist', id: ID, order: 50, label: () => getActiveMessages().title }, Icon);
  registerSlot({ name: 'shell.overlay', id: ID, order: 50 }, withProviders(Notices));
}

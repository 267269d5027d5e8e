// The sidebar page. Every tab applies to the active session.
import { useContext, useState, useSyncExternalStore } from 'react';
import { Cards } from './cards.jsx';
import { Recall } from './recall.jsx';
import { Session } from './session.jsx';
import { Settings } from './settings.jsx';
import { MessagesContext } from './messages.js';

const TABS = { cards: Cards, session: Session, recall: Recall, settings: Settings };
const NAMES = /** @type {(keyof typeof TABS)[]} */ (Object.keys(TABS));

/** @param {{ monitor: import('./handoff-monitor.js').HandoffMonitor }} props */
export function Page({ monitor }) {
  const t = useContext(MessagesContext);
  const session = useSyncExternalStore(monitor.subscribeToActiveSession, monitor.getActiveSession);
  const [tab, setTab] = useState(NAMES[0]);
  const Tab = TABS[tab];

  /** @param {import('react').KeyboardEvent<HTMLElement>} event */
  const onKeyDown = ({ key, currentTarget }) => {
    const step = { ArrowRight: 1, ArrowLeft: NAMES.length - 1 }[key];
    if (!step) return;
    const next = (NAMES.indexOf(tab) + step) % NAMES.length;
    setTab(NAMES[next]);
    currentTarget.querySelectorAll('button')[next].focus();
  };
  return (
    <div className="brain brain-page">
      <div>
        <h1>{t.title}</h1>
        <div role="tablist" aria-label={t.title} onKeyDown={onKeyDown}>
          {NAMES.map((name) => (
            <button
              key={name}
              role="tab"
              aria-selected={name === tab}
              tabIndex={name === tab ? 0 : -1}
              onClick={() => setTab(name)}
            >
              {t.tabs[name]}
            </button>
          ))}
        </div>
        <div role="tabpanel" aria-label={t.tabs[tab]}>
          <Tab key={session} session={session} monitor={monitor} />
        </div>
      </div>
    </div>
  );
}

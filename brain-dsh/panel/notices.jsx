// The countdown before an automatic hand-off, its result, and the rules that the agent has pinned.
import { useContext, useSyncExternalStore } from 'react';
import { sendRequest, useAction } from './api.js';
import { StatusMessage } from './components.jsx';
import { MessagesContext } from './messages.js';

/** @param {{ monitor: import('./handoff-monitor.js').HandoffMonitor }} props */
export function Notices({ monitor }) {
  return (
    <>
      <MessageNotice monitor={monitor} />
      <HandoffNotice monitor={monitor} />
    </>
  );
}

/**
 * A message stays until it is dismissed, so it must cover neither the panel's controls nor a handoff's notice.
 * @param {{ monitor: import('./handoff-monitor.js').HandoffMonitor }} props
 */
function MessageNotice({ monitor }) {
  const t = useContext(MessagesContext);
  const { rule } = useSyncExternalStore(monitor.subscribeToState, monitor.getState);
  const { run } = useAction();
  if (!rule) return null;
  const dismissMessage = async () => {
    await sendRequest(monitor.getActiveSession(), 'dismissRule', { rule });
    await monitor.poll();
  };
  return (
    <div className="brain brain-notice brain-message" role="status">
      <span>{rule}</span>
      <button onClick={() => run(dismissMessage)}>{t.dismiss}</button>
    </div>
  );
}

/** @param {{ monitor: import('./handoff-monitor.js').HandoffMonitor }} props */
function HandoffNotice({ monitor }) {
  const t = useContext(MessagesContext);
  const { offer, failure, done } = useSyncExternalStore(monitor.subscribeToState, monitor.getState);
  const activeSession = useSyncExternalStore(monitor.subscribeToActiveSession, monitor.getActiveSession);
  const { run, error } = useAction();
  /** @param {string | undefined} session @param {string} op */
  const createClickHandler = (session, op) => () => run(() => sendRequest(session, op).then(() => monitor.poll()));

  if (offer)
    return (
      <div className="brain brain-notice" role="alertdialog" aria-label={t.handOff}>
        <span>{t.countdown(t.triggers[offer.trigger], offer.secondsLeft)}</span>
        <button className="brain-primary" onClick={createClickHandler(activeSession, 'stay')}>
          {t.stay}
        </button>
        <StatusMessage error={error} />
      </div>
    );
  if (failure)
    return (
      <div className="brain brain-notice" role="alert">
        <span>{failure}</span>
        <button onClick={createClickHandler(activeSession, 'dismiss')}>{t.dismiss}</button>
      </div>
    );
  if (!done) return null;
  return (
    <div className="brain brain-notice" role="status">
      <span>{done.to === activeSession ? done.account : `${done.title} · ${done.account}`}</span>
      {done.to !== activeSession && (
        <button onClick={() => run(async () => monitor.openSuccessor(done))}>{t.open}</button>
      )}
      <button onClick={() => run(() => monitor.goBack(done))}>{t.goBack}</button>
      <button onClick={createClickHandler(done.to, 'dismiss')}>{t.dismiss}</button>
      <StatusMessage error={error} />
    </div>
  );
}

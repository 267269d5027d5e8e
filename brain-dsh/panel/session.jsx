// The session's context usage and handoff history.
import { useContext } from 'react';
import { sendRequest, useAction, useQuery } from './api.js';
import { StatusMessage, Time, formatTokenCount } from './components.jsx';
import { MessagesContext } from './messages.js';

/** @typedef {import('./handoff-monitor.js').HandOff & { time: string, tokensAfter?: number }} HandOff */

/** @param {{ session?: string, monitor: import('./handoff-monitor.js').HandoffMonitor }} props */
export function Session({ session, monitor }) {
  const t = useContext(MessagesContext);
  const { data, error, reload } = useQuery(session, 'session', {}, 3000);
  const action = useAction();
  if (!data) return <StatusMessage error={error} />;
  const { status, handOffs } = data;
  /** @param {string} op */
  const createHandoffHandler = (op) => () => action.run(async () => (await sendRequest(session, op)).account);
  const closeTask = () =>
    action.run(async () => {
      const closed = await sendRequest(session, 'digest');
      reload();
      if (!closed) return t.nothingToClose;
      return closed.filedIn ? t.digested(closed.filedIn) : t.nothingFiled(closed.logCard);
    });
  return (
    <>
      {status ? (
        <div className="brain-box">
          <ContextUsageMeter {...status} />
          <p className="brain-muted">
            {t.turns(status.turns)} · {status.task ?? t.noTask}
          </p>
          <div className="brain-row">
            <button className="brain-primary" disabled={action.isBusy} onClick={createHandoffHandler('seal')}>
              {t.sealNow}
            </button>
            <button disabled={action.isBusy} onClick={createHandoffHandler('handOff')}>
              {t.handOffNow}
            </button>
            <button disabled={action.isBusy} onClick={closeTask}>
              {t.digest}
            </button>
          </div>
          <p className="brain-muted">{t.sealHelp}</p>
        </div>
      ) : (
        <StatusMessage message={t.noSession} />
      )}
      <StatusMessage error={action.error ?? error} message={action.message ?? status?.lastSetback} />
      <h2>{t.pastHandOffs}</h2>
      {handOffs.length === 0 && <StatusMessage message={t.noHandOffs} />}
      <ul className="brain-list">
        {handOffs.map((/** @type {HandOff} */ handoff) => (
          <li key={handoff.time} className="brain-row">
            <div className="brain-card brain-grow">
              <strong>{handoff.title}</strong>
              <span>{handoff.account}</span>
              <span className="brain-muted">
                {formatTokenCount(handoff.tokensBefore)} → {formatTokenCount(handoff.tokensAfter)} tokens ·{' '}
                <Time time={handoff.time} />
              </span>
            </div>
            <button onClick={() => action.run(async () => monitor.openSuccessor(handoff))}>{t.open}</button>
            <button onClick={() => action.run(() => monitor.goBack(handoff))}>{t.goBack}</button>
          </li>
        ))}
      </ul>
    </>
  );
}

/** @param {{ tokens: number, compactsAt: number, handOffAt?: number }} props */
function ContextUsageMeter({ tokens: usedTokens, compactsAt, handOffAt }) {
  const t = useContext(MessagesContext);
  if (!usedTokens) return <p>{t.notMeasured}</p>;
  const maxTokens = Math.max(compactsAt, usedTokens, handOffAt ?? 0);
  const toPercentage = (/** @type {number} */ count) => `${(100 * count) / maxTokens}%`;
  return (
    <>
      <div className="brain-row">
        <strong className="brain-grow">
          {t.context} {formatTokenCount(usedTokens)} tokens
        </strong>
        <span>{handOffAt ? t.handOffAt(formatTokenCount(handOffAt)) : t.noHandOffPoint}</span>
        <span className="brain-muted">{t.compactsAt(formatTokenCount(compactsAt))}</span>
      </div>
      <div
        className="brain-gauge"
        role="meter"
        aria-label={t.context}
        aria-valuenow={usedTokens}
        aria-valuemin={0}
        aria-valuemax={maxTokens}
      >
        <div style={{ width: toPercentage(usedTokens) }} />
        {handOffAt && <span style={{ left: toPercentage(handOffAt) }} />}
      </div>
    </>
  );
}

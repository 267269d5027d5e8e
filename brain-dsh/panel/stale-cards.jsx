// The cards that cite a path which was deleted, moved or rewritten.
import { useContext } from 'react';
import { useQuery } from './api.js';
import { MessagesContext } from './messages.js';

/**
 * @typedef {{ path: string } & ({ change: 'deleted' } | { change: 'moved', destination: string }
 *   | { change: 'rewritten', percent: number })} StalePath
 */

/** The query runs git, so it is repeated less often than that of the card list. */
const REFRESH_MS = 60_000;

/** @param {{ session?: string, onOpen(card: { id: string }): void }} props */
export function StaleCardList({ session, onOpen }) {
  const t = useContext(MessagesContext);
  const { data } = useQuery(session, 'stale', {}, REFRESH_MS);
  if (!data?.length) return null;
  /** @param {StalePath} stale */
  const describeChange = (stale) => {
    if (stale.change === 'moved') return t.pathMoved(stale.destination);
    return stale.change === 'rewritten' ? t.pathRewritten(stale.percent) : t.pathDeleted;
  };
  return (
    <>
      <h2>{t.needsReview}</h2>
      <ul className="brain-list">
        {data.map((/** @type {{ id: string, paths: StalePath[] }} */ { id, paths }) => (
          <li key={id}>
            <button className="brain-card" onClick={() => onOpen({ id })}>
              <strong>{id}</strong>
              {paths.map((stale) => (
                <span key={stale.path} className="brain-muted">
                  {stale.path} {describeChange(stale)}
                </span>
              ))}
            </button>
          </li>
        ))}
      </ul>
    </>
  );
}

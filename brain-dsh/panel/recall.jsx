// Recall explanations, and a preview for a typed message.
import { useContext, useState } from 'react';
import { useQuery } from './api.js';
import { StatusMessage, Time } from './components.jsx';
import { MessagesContext } from './messages.js';

/**
 * @typedef {{ id: string, lines: number[], text: string, relevance: number, terms: string[], verdict: string,
 *   trigger?: { kind: string, subject: string } }} Hit
 * @typedef {{ id: string, title: string, description: string | null, relevance: number, terms: string[], verdict: string }} Reference
 * @typedef {{ hits: Hit[], references: Reference[] }} Matches
 * @typedef {{ time: string, opening: string[], recall: Matches }} Explanation
 */

/** @param {{ session?: string }} props */
export function Recall({ session }) {
  const t = useContext(MessagesContext);
  const [query, setQuery] = useState('');
  const preview = useQuery(session, 'try', { query });
  const { data, error } = useQuery(session, 'session', {}, 3000);
  return (
    <>
      <div className="brain-row">
        <input
          type="search"
          className="brain-grow"
          aria-label={t.tryQuery}
          placeholder={t.tryQuery}
          value={query}
          onChange={({ target }) => setQuery(target.value)}
        />
      </div>
      <StatusMessage error={preview.error ?? error} />
      {query.trim() && preview.data && <MatchList {...preview.data} />}
      <h2>{t.injected}</h2>
      {data?.explanations.length === 0 && <StatusMessage message={session ? t.nothingYet : t.noSession} />}
      {data?.explanations.map((/** @type {Explanation} */ { time, opening, recall }) => (
        <section key={time} className="brain-box">
          <p className="brain-muted">
            <Time time={time} />
          </p>
          {opening.length > 0 && (
            <p>
              {t.opening} {opening.join(', ')}
            </p>
          )}
          <MatchList {...recall} />
        </section>
      ))}
    </>
  );
}

/** @param {Matches} props */
function MatchList({ hits, references }) {
  const t = useContext(MessagesContext);
  if (hits.length === 0 && references.length === 0) return <p className="brain-muted">{t.noPassage}</p>;
  return (
    <ul className="brain-list">
      {hits.map(({ id, lines, text, relevance, terms, verdict, trigger }) => (
        <li key={`${id}:${lines}`} className="brain-card">
          <span className="brain-row">
            <strong>
              {id}:{lines[0]}
            </strong>
            <span className="brain-badge" data-verdict={verdict}>
              {t.verdicts[verdict]}
            </span>
          </span>
          <span className="brain-passage">{text}</span>
          <span className="brain-muted">
            {trigger
              ? `${t.triggerKinds[trigger.kind]} ${trigger.subject}`
              : t.because(terms.join(' '), relevance.toFixed(2))}
          </span>
        </li>
      ))}
      {references.map(({ id, title, description, relevance, terms, verdict }) => (
        <li key={id} className="brain-card">
          <span className="brain-row">
            <strong>{id}</strong>
            <span className="brain-badge" data-verdict={verdict}>
              {t.reference(t.verdicts[verdict])}
            </span>
          </span>
          <span className="brain-passage">{description ?? title}</span>
          <span className="brain-muted">{t.because(terms.join(' '), relevance.toFixed(2))}</span>
        </li>
      ))}
    </ul>
  );
}

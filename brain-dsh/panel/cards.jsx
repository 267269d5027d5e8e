// The list of cards.
import { useContext, useState } from 'react';
import { useQuery } from './api.js';
import { Editor, NewCard } from './editor.jsx';
import { StatusMessage, Time } from './components.jsx';
import { MessagesContext } from './messages.js';
import { StaleCardList } from './stale-cards.jsx';

/**
 * @typedef {{ id: string, title: string, description: string, baseline: boolean, always: boolean, bytes: number,
 *   updated: string, withheld?: string }} Card
 * @typedef {{ layer: string, folder: string, count: number }} LayerSummary
 */

const REFRESH_MS = 6000;

/** @param {{ session?: string }} props */
export function Cards({ session }) {
  const t = useContext(MessagesContext);
  const [view, setView] = useState(
    /** @type {{ layer?: string, query: string, page: number }} */ ({ query: '', page: 0 }),
  );
  const [showsDeleted, setShowsDeleted] = useState(false);
  const [opened, setOpened] = useState(/** @type {{ id?: string, message?: string } | undefined} */ (undefined));
  const { data, error, reload } = useQuery(session, 'cards', view, REFRESH_MS);
  if (!data) return <StatusMessage error={error} />;

  /** @type {LayerSummary[]} */
  const layers = data.layers;
  const directory = layers.at(-1)?.folder ?? '';
  const closeEditor = () => {
    setOpened(undefined);
    reload();
  };
  if (opened?.id)
    return (
      <Editor session={session} directory={directory} id={opened.id} message={opened.message} onClose={closeEditor} />
    );
  if (opened) return <NewCard session={session} directory={directory} onCreated={setOpened} onClose={closeEditor} />;

  const total = layers.reduce((sum, { count }) => sum + count, 0);
  /** @param {Partial<typeof view>} changes */
  const updateFilter = (changes) => {
    setShowsDeleted(false);
    setView({ ...view, ...changes, page: 0 });
  };
  /** @param {string | undefined} layer @param {number} count */
  const renderLayerFilter = (layer, count) => (
    <button key={layer} aria-pressed={!showsDeleted && view.layer === layer} onClick={() => updateFilter({ layer })}>
      {t.layers[layer ?? 'all']} {count}
    </button>
  );
  return (
    <>
      <div className="brain-row">
        <input
          type="search"
          className="brain-grow"
          aria-label={t.search}
          placeholder={t.search}
          value={view.query}
          onChange={({ target }) => updateFilter({ query: target.value })}
        />
        <button className="brain-primary" onClick={() => setOpened({})}>
          {t.newCard}
        </button>
      </div>
      <div className="brain-row brain-filters">
        {renderLayerFilter(undefined, total)}
        {layers.map(({ layer, count }) => renderLayerFilter(layer, count))}
        <button aria-pressed={showsDeleted} onClick={() => setShowsDeleted(true)}>
          {t.deleted}
        </button>
      </div>
      <StatusMessage
        error={error}
        message={session ? layers.find(({ layer }) => layer === view.layer)?.folder : t.noSession}
      />
      {showsDeleted ? (
        <DeletedCardList session={session} onOpen={setOpened} />
      ) : total === 0 ? (
        <EmptyState />
      ) : (
        <CardList {...data} onOpen={setOpened} onPage={(page) => setView({ ...view, page })} />
      )}
      <StaleCardList session={session} onOpen={setOpened} />
      {data.problems.map((/** @type {string} */ problem) => (
        <p key={problem} className="brain-error">
          {problem}
        </p>
      ))}
    </>
  );
}

/**
 * @param {{ cards: { card: Card, passage?: string }[], page: number, pages: number,
 *   onOpen(card: { id: string }): void, onPage(page: number): void }} props
 */
function CardList({ cards, page, pages, onOpen, onPage }) {
  const t = useContext(MessagesContext);
  if (cards.length === 0) return <p className="brain-muted">{t.noMatch}</p>;
  return (
    <>
      <ul className="brain-list">
        {cards.map(({ card, passage }) => (
          <li key={card.id}>
            <button className="brain-card" onClick={() => onOpen({ id: card.id })}>
              <span className="brain-row">
                <strong>{card.title}</strong>
                {card.baseline && <span className="brain-badge">{card.always ? t.pinnedRule : t.profile}</span>}
                {card.withheld && <span className="brain-badge">{t.verdicts[card.withheld] ?? card.withheld}</span>}
              </span>
              <span className="brain-clamp">{passage ?? card.description}</span>
              <span className="brain-muted">
                {card.id} · {card.bytes.toLocaleString()} B · <Time time={card.updated} />
              </span>
            </button>
          </li>
        ))}
      </ul>
      {pages > 1 && (
        <div className="brain-row">
          <button disabled={page === 0} onClick={() => onPage(page - 1)}>
            {t.previous}
          </button>
          <span className="brain-muted">
            {page + 1} / {pages}
          </span>
          <button disabled={page + 1 === pages} onClick={() => onPage(page + 1)}>
            {t.next}
          </button>
        </div>
      )}
    </>
  );
}

/** @param {{ session?: string, onOpen(card: { id: string }): void }} props */
function DeletedCardList({ session, onOpen }) {
  const t = useContext(MessagesContext);
  const { data, error } = useQuery(session, 'deleted');
  if (!data?.length) return <StatusMessage error={error} message={data && t.noneDeleted} />;
  return (
    <ul className="brain-list">
      {data.map((/** @type {string} */ id) => (
        <li key={id}>
          <button className="brain-card" onClick={() => onOpen({ id })}>
            {id}
          </button>
        </li>
      ))}
    </ul>
  );
}

function EmptyState() {
  const t = useContext(MessagesContext);
  return (
    <div className="brain-box">
      <h2>{t.emptyTitle}</h2>
      <ul>
        {t.emptySteps.map((step) => (
          <li key={step}>{step}</li>
        ))}
      </ul>
    </div>
  );
}

// Creating, editing and restoring one card.
import { useContext, useState } from 'react';
import { sendRequest, useAction, useQuery } from './api.js';
import { StatusMessage, Time } from './components.jsx';
import { MessagesContext } from './messages.js';

/** Unsaved text outlives the editor, which a handoff or navigation may unmount. @type {Map<string, any>} */
const drafts = new Map();

/**
 * @template T
 * @param {string} key
 * @returns {[T | undefined, (draft: T | undefined) => void]}
 */
function useDraft(key) {
  const [draft, setDraft] = useState(drafts.get(key));
  /** @param {T | undefined} next */
  const updateDraft = (next) => {
    drafts.set(key, next);
    setDraft(next);
  };
  return [draft, updateDraft];
}

/**
 * Names the lines with a suspected secret, and offers to save them unchanged.
 * @param {{ lines?: number[], onAccept(): void }} props
 */
function SecretPrompt({ lines, onAccept }) {
  const t = useContext(MessagesContext);
  if (!lines) return null;
  return (
    <div className="brain-row">
      <StatusMessage error={t.suspectedSecret(lines)} />
      <button type="button" onClick={onAccept}>
        {t.saveVerbatim}
      </button>
    </div>
  );
}

/**
 * @param {import('react').ContextType<typeof MessagesContext>} t
 * @param {{ maskedLines?: number[], similarCards?: string[] }} result
 * @param {string} successMessage
 */
function describeSave(t, { maskedLines = [], similarCards = [] }, successMessage) {
  const message = maskedLines.length > 0 ? t.savedMasked(maskedLines) : successMessage;
  return similarCards.length > 0 ? `${message} ${t.similarCards(similarCards)}` : message;
}

/** @typedef {{ description?: string, keywords?: string }} SearchKeys */

/**
 * The values that a save writes into the card's front matter.
 * @param {{ keys?: SearchKeys, readOnly?: boolean, onChange(keys: SearchKeys): void }} props
 */
function SearchKeyFields({ keys, readOnly, onChange }) {
  const t = useContext(MessagesContext);
  return /** @type {const} */ (['description', 'keywords']).map((field) => (
    <div key={field} className="brain-row">
      <input
        className="brain-grow"
        readOnly={readOnly}
        aria-label={t.searchKeys[field]}
        placeholder={t.searchKeys[field]}
        value={keys?.[field] ?? ''}
        onChange={({ target }) => onChange({ ...keys, [field]: target.value })}
      />
    </div>
  ));
}

/**
 * @param {{ session?: string, directory: string, onCreated(card: { id: string, message: string }): void, onClose(): void }} props
 */
export function NewCard({ session, directory, onCreated, onClose }) {
  const t = useContext(MessagesContext);
  const layers = session ? ['project', 'global'] : ['global'];
  /** @type {ReturnType<typeof useDraft<{ layer: string, name: string, text: string, keys?: SearchKeys, suspectedLines?: number[] }>>} */
  const [draft = { layer: layers[0], name: '', text: '' }, setDraft] = useDraft(directory);
  const { run, error, isBusy } = useAction();
  /** @param {{ verbatim?: boolean }} [options] */
  const createCard = async (options) => {
    const request = { id: `${draft.layer}/${draft.name}`, text: draft.text, ...draft.keys, ...options };
    const { id, suspectedLines, ...result } = await sendRequest(session, 'create', request);
    if (suspectedLines) return setDraft({ ...draft, suspectedLines });
    setDraft(undefined);
    onCreated({ id, message: describeSave(t, result, t.saved) });
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        run(createCard);
      }}
    >
      <div className="brain-row">
        <button type="button" onClick={onClose}>
          {t.back}
        </button>
        <select
          aria-label={t.layer}
          value={draft.layer}
          onChange={({ target }) => setDraft({ ...draft, layer: target.value })}
        >
          {layers.map((layer) => (
            <option key={layer} value={layer}>
              {t.layers[layer]}
            </option>
          ))}
        </select>
        <input
          autoFocus
          required
          className="brain-grow"
          aria-label={t.name}
          placeholder={t.name}
          value={draft.name}
          onChange={({ target }) => setDraft({ ...draft, name: target.value })}
        />
        <button className="brain-primary">{t.save}</button>
      </div>
      <StatusMessage error={error} />
      <SecretPrompt lines={draft.suspectedLines} onAccept={() => run(() => createCard({ verbatim: true }))} />
      <SearchKeyFields keys={draft.keys} readOnly={isBusy} onChange={(keys) => setDraft({ ...draft, keys })} />
      <textarea
        required
        readOnly={isBusy}
        aria-label={t.text}
        value={draft.text}
        onChange={({ target }) => setDraft({ ...draft, text: target.value, suspectedLines: undefined })}
      />
    </form>
  );
}

/** @param {{ session?: string, directory: string, id: string, message?: string, onClose(): void }} props */
export function Editor({ session, directory, id, message, onClose }) {
  const t = useContext(MessagesContext);
  const { data, error, reload } = useQuery(session, 'card', { id });
  /** @type {ReturnType<typeof useDraft<{ text: string, base: string, keys?: SearchKeys, diskText?: string, suspectedLines?: number[] }>>} */
  const [draft, setDraft] = useDraft(`${directory}\n${id}`);
  const action = useAction();
  if (!data) return <StatusMessage error={error} />;
  const earlierVersions = /** @type {Version[]} */ (data.history).filter((version) => !version.isCurrent);

  /** @param {string} op @param {object} parameters @param {string} successMessage */
  const sendChange = (op, parameters, successMessage) =>
    action
      .run(async () => {
        const { conflict, suspectedLines, ...result } = await sendRequest(session, op, { id, ...parameters });
        if (draft && conflict !== undefined) return setDraft({ ...draft, base: conflict, diskText: conflict });
        if (draft && suspectedLines) return setDraft({ ...draft, suspectedLines });
        if (op === 'save' || op === 'create') setDraft(undefined);
        return describeSave(t, result, successMessage);
      })
      .then(reload);
  /** @param {{ verbatim?: boolean }} [options] */
  const save = (options) =>
    draft &&
    sendChange(
      data.text === null ? 'create' : 'save',
      { text: draft.text, base: draft.base, ...draft.keys, ...options },
      t.saved,
    );
  /** @param {import('react').KeyboardEvent} event */
  const onKeyDown = (event) => {
    if (event.key === 'Escape') onClose();
    if (event.key === 's' && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      save();
    }
  };
  return (
    <div onKeyDown={onKeyDown}>
      <div className="brain-row">
        <button autoFocus={data.text === null} onClick={onClose}>
          {t.back}
        </button>
        <strong className="brain-grow">{id}</strong>
        {draft && <button onClick={() => setDraft(undefined)}>{t.discard}</button>}
        {data.text !== null && <button onClick={() => sendChange('delete', {}, t.wasDeleted)}>{t.delete}</button>}
        <button className="brain-primary" disabled={!draft} onClick={() => save()}>
          {t.save}
        </button>
      </div>
      <StatusMessage
        error={action.error ?? error ?? (draft?.diskText === undefined ? undefined : t.conflict)}
        message={draft ? t.unsaved : (action.message ?? message)}
      />
      <SecretPrompt lines={draft?.suspectedLines} onAccept={() => save({ verbatim: true })} />
      {data.text !== null && /^(global|project)\//.test(id) && (
        <SearchKeyFields
          keys={draft?.keys}
          readOnly={action.isBusy}
          onChange={(keys) => setDraft({ text: data.text, base: data.text, ...draft, keys })}
        />
      )}
      <div className="brain-columns">
        {(draft || data.text !== null) && (
          <textarea
            autoFocus
            aria-label={t.text}
            value={draft?.text ?? data.text}
            readOnly={action.isBusy}
            onChange={({ target }) =>
              setDraft({ base: data.text, ...draft, text: target.value, suspectedLines: undefined })
            }
          />
        )}
        {draft?.diskText !== undefined && <textarea readOnly aria-label={t.theirs} value={draft.diskText} />}
      </div>
      {earlierVersions.length > 0 && <h2>{t.history}</h2>}
      {earlierVersions.toReversed().map((version) => (
        <VersionRow
          key={version.number}
          session={session}
          id={id}
          version={version}
          onRestore={() => sendChange('restore', { number: version.number }, t.restored)}
        />
      ))}
    </div>
  );
}

/** @typedef {{ number: number, writtenAt: string, replacedAt: string | null, isCurrent: boolean }} Version */

/** @param {{ session?: string, id: string, version: Version, onRestore(): void }} props */
function VersionRow({ session, id, version: { number, writtenAt, replacedAt }, onRestore }) {
  const t = useContext(MessagesContext);
  const { run, message, error } = useAction();
  return (
    <div className="brain-row brain-version">
      <details
        className="brain-grow"
        onToggle={() => message ?? run(() => sendRequest(session, 'version', { id, number }))}
      >
        <summary>
          {replacedAt ? t.version(number) : `#${number}`} <Time time={replacedAt ?? writtenAt} />
        </summary>
        <pre>{message ?? error}</pre>
      </details>
      <button aria-label={`${t.restore} ${number}`} onClick={onRestore}>
        {t.restore}
      </button>
    </div>
  );
}

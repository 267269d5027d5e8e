// Every key of settings.json. The addon validates them.
import { useContext, useState } from 'react';
import { sendRequest, useAction, useQuery } from './api.js';
import { StatusMessage } from './components.jsx';
import { MessagesContext } from './messages.js';

/** @param {{ session?: string }} props */
export function Settings({ session }) {
  const t = useContext(MessagesContext);
  const { data, error, reload } = useQuery(session, 'settings');
  const [changes, setChanges] = useState(/** @type {Record<string, string | boolean>} */ ({}));
  const action = useAction();
  if (!data) return <StatusMessage error={error} />;

  const saveSettings = async () => {
    await sendRequest(session, 'settings', { changes });
    reload();
    return t.settingsSaved;
  };
  /** @param {string} key */
  const renderField = (key) => {
    const value = changes[key] ?? data.values[key];
    const range = data.ranges[key];
    const setValue = (/** @type {string | boolean} */ next) => setChanges({ ...changes, [key]: next });
    return (
      <label key={key} className="brain-row brain-setting">
        <span className="brain-card brain-grow">
          {t.settings[key]}
          <span className="brain-muted">
            {key}
            {range && ` · ${range.start}–${range.end}`}
          </span>
        </span>
        {typeof value === 'boolean' ? (
          <input type="checkbox" checked={value} onChange={({ target }) => setValue(target.checked)} />
        ) : (
          <input
            required
            type={range ? 'number' : 'text'}
            min={range?.start}
            max={range?.end}
            value={value}
            onChange={({ target }) => setValue(target.value)}
          />
        )}
      </label>
    );
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        action.run(saveSettings);
      }}
    >
      {Object.keys(t.settings).map(renderField)}
      <div className="brain-row">
        <button className="brain-primary">{t.save}</button>
        <StatusMessage error={action.error} message={action.message} />
      </div>
      {data.problems.map((/** @type {string} */ problem) => (
        <p key={problem} className="brain-error">
          {problem}
        </p>
      ))}
      {data.lastError && (
        <p className="brain-muted">
          {t.lastError} {data.lastError}
        </p>
      )}
    </form>
  );
}

// Components that several tabs share.

/** Shows the `error` of a request, or else its `message`. @param {{ message?: string, error?: string }} props */
export function StatusMessage({ message, error }) {
  if (error)
    return (
      <p className="brain-error" role="alert">
        {error}
      </p>
    );
  return message ? (
    <p className="brain-muted" role="status">
      {message}
    </p>
  ) : null;
}

/** @param {{ time: string }} props */
export function Time({ time }) {
  const options = /** @type {const} */ ({ dateStyle: 'medium', timeStyle: 'short' });
  return (
    <time dateTime={time}>{new Date(time).toLocaleString(document.documentElement.lang || undefined, options)}</time>
  );
}

/** @param {number | null | undefined} count */
export function formatTokenCount(count) {
  if (!count) return '–';
  return count < 1000 ? String(count) : `${Math.round(count / 1000)}k`;
}

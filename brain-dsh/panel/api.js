// Requests to the plugin's HTTP route.
import { useCallback, useEffect, useState } from 'react';

/**
 * @param {string | undefined} session
 * @param {string} op
 * @param {object} [parameters]
 * @returns {Promise<any>}
 */
export async function sendRequest(session, op, parameters) {
  const response = await fetch('api/dsh-brain', {
    method: 'POST',
    body: JSON.stringify({ session, op, ...parameters }),
  });
  if (response.ok) return response.json();
  throw new Error(response.status === 400 ? (await response.json()).error : `HTTP ${response.status}`);
}

/**
 * Fetches `op`, and refetches it when `parameters` change, on `reload`, and every `pollIntervalMs`.
 * @param {string | undefined} session
 * @param {string} op
 * @param {object} [parameters]
 * @param {number} [pollIntervalMs]
 */
export function useQuery(session, op, parameters = {}, pollIntervalMs = 0) {
  const [response, setResponse] = useState(/** @type {{ data?: any, error?: string }} */ ({}));
  const [reloadCount, setReloadCount] = useState(0);
  const reload = useCallback(() => setReloadCount((count) => count + 1), []);
  const parametersJson = JSON.stringify(parameters);
  useEffect(() => {
    let isCurrent = true;
    sendRequest(session, op, JSON.parse(parametersJson)).then(
      (data) => isCurrent && setResponse({ data }),
      (error) => isCurrent && setResponse(({ data }) => ({ data, error: error.message })),
    );
    return () => void (isCurrent = false);
  }, [session, op, parametersJson, reloadCount]);
  useEffect(() => {
    const timer = pollIntervalMs ? setInterval(() => document.hidden || reload(), pollIntervalMs) : undefined;
    return () => clearInterval(timer);
  }, [pollIntervalMs, reload]);
  return { ...response, reload };
}

/** Runs actions one at a time, and stores the message or error of the last one. */
export function useAction() {
  const [state, setState] = useState(/** @type {{ isBusy?: boolean, message?: string, error?: string }} */ ({}));
  /** @param {() => Promise<string | void>} action */
  const run = async (action) => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      setState({ message: (await action()) ?? undefined });
    } catch (error) {
      setState({ error: /** @type {Error} */ (error).message });
    }
  };
  return { ...state, run };
}

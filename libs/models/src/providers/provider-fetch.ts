import { outboundFetch } from '@wakeline/worker';

/** A request is identified by its abort signal, which the providers' libraries pass through to `fetch`. */
const listenersBySignal = new WeakMap<AbortSignal, () => void>();

/** The `fetch` for all requests to model providers. It follows no redirects, and reports to `onBytesReceived`. */
export const providerFetch: typeof fetch = async (input, init) => {
  // A redirect would take the key's header to an address that nobody configured.
  const response = await outboundFetch(input, { ...init, redirect: 'manual' });
  const listener = init?.signal && listenersBySignal.get(init.signal);
  if (!listener || !response.ok || !response.body) return response;

  listener();
  const reportChunks = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      listener();
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(reportChunks), response);
};

/**
 * Calls the listener whenever bytes arrive for the request that has this signal. The providers' libraries drop pings
 * and comments, so on their streams a model that thinks for a long time looks the same as a dead connection.
 */
export function onBytesReceived(signal: AbortSignal, listener: () => void): void {
  listenersBySignal.set(signal, listener);
}

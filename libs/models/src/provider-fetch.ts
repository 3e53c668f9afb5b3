import { outboundFetch } from '@wakeline/worker';

const listeners = new WeakMap<AbortSignal, () => void>();

/**
 * Calls back whenever bytes arrive for the request that has this signal.
 * The providers' libraries drop pings and comments, so their streams can't tell a long think from a dead connection.
 */
export function onBytes(signal: AbortSignal, listener: () => void): void {
  listeners.set(signal, listener);
}

export const providerFetch: typeof fetch = async (input, init) => {
  // A redirect would take the key's header to an address that nobody configured.
  const response = await outboundFetch(input, { ...init, redirect: 'manual' });
  const listener = init?.signal && listeners.get(init.signal);
  if (!listener || !response.ok || !response.body) return response;
  listener();
  const watcher = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      listener();
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(watcher), response);
};

import { Child } from '../../tests/support/child.js';
import type { Bill, Endpoint } from './target.js';

/** The benchmark's handle on the provider that `stand-in-process.ts` runs. */
export interface StandIn extends Endpoint {
  /** Returns what has been billed since the last call. */
  takeBill(): Promise<Bill>;
  /** Ends the streams that are held open. */
  endStreams(): Promise<unknown>;
}

export async function startStandIn(): Promise<StandIn> {
  const child = new Child(process.execPath, ['scripts/run.mjs', 'bench/proxy/stand-in-process.ts']);
  const { url, key, controlUrl } = JSON.parse(await child.prints(/^\{.*\}$/m)) as Endpoint & { controlUrl: string };
  const post = async (path: string): Promise<string> => (await fetch(controlUrl + path, { method: 'POST' })).text();
  return {
    url,
    key,
    takeBill: async () => JSON.parse(await post('/take-bill')) as Bill,
    endStreams: () => post('/end-streams'),
  };
}

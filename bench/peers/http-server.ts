// What the peers share: the settings that bench/beside-peers.ts passes to them, and the HTTP server that takes the
// load.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Transition } from './workload.ts';

export const { DATABASE_URL = '', DATA_DIR = '' } = process.env;
/** The load goes to the first port. The other ports are for the peer's own servers. */
export const PORTS = (process.env.PORTS ?? '').split(',').map(Number) as [number, number, number, number];
export const MAX_CONNECTIONS = 16;

export interface Peer {
  create(id: string): Promise<unknown>;
  transition(id: string, transition: Transition): Promise<boolean>;
  /** The states that the agent has entered since it was created. */
  history(id: string): Promise<string[]>;
  run?(id: string): Promise<number>;
}

/**
 * Serves a peer's methods as `POST /agent/<id>/<method>`. Restate's own ingress has that form, so one client fits all.
 */
export function servePeer(peer: Peer): void {
  createServer((request, response) => {
    const [id = '', verb] = request.url?.split('/').slice(2) ?? [];
    text(request)
      .then((body) => peer[verb as 'transition'](id, JSON.parse(body) as Transition))
      .then(
        (answer) => response.end(JSON.stringify(answer ?? null)),
        (error: Error) => response.writeHead(500).end(error.stack),
      );
  }).listen(PORTS[0], '127.0.0.1');
}

import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Move } from './work.ts';

export const { DATABASE_URL = '', DATA_DIR = '' } = process.env;
/** The first is the one that the load goes to, and the others are for the peer's own servers. */
export const PORTS = (process.env.PORTS ?? '').split(',').map(Number) as [number, number, number, number];
export const CONNECTIONS = 16;

export interface Peer {
  create(id: string): Promise<unknown>;
  transition(id: string, move: Move): Promise<boolean>;
  /** The states that it has moved to. */
  history(id: string): Promise<string[]>;
  run?(id: string): Promise<number>;
}

/** `POST /agent/<id>/<verb>`, which is how Restate's own ingress names a call. */
export function serve(peer: Peer): void {
  createServer((request, response) => {
    const [id = '', verb] = request.url?.split('/').slice(2) ?? [];
    text(request)
      .then((body) => peer[verb as 'transition'](id, JSON.parse(body) as Move))
      .then(
        (answer) => response.end(JSON.stringify(answer ?? null)),
        (error: Error) => response.writeHead(500).end(error.stack),
      );
  }).listen(PORTS[0], '127.0.0.1');
}

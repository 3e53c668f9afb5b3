// A peer for `npm run bench:peers`: plain Postgres, with no framework. It is the baseline for the others.
import { servePeer } from './http-server.ts';
import { createSqlPeer } from './sql-peer.ts';

servePeer(await createSqlPeer());

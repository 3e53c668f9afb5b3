// A peer for `npm run bench:peers`: DBOS. A transition is a durable workflow around the plain Postgres peer's one
// statement, and a run is a workflow of five steps.
import { DBOS } from '@dbos-inc/dbos-sdk';
import { MAX_CONNECTIONS, DATABASE_URL, servePeer } from './http-server.ts';
import { createSqlPeer } from './sql-peer.ts';
import { runFiveSteps, type Transition } from './workload.ts';

const sqlPeer = await createSqlPeer();
const transitionWorkflow = DBOS.registerWorkflow(
  (id: string, input: Transition) => DBOS.runStep(() => sqlPeer.transition(id, input), { name: 'move' }),
  { name: 'transition' },
);
const countWorkflow = DBOS.registerWorkflow(
  () => runFiveSteps((count) => DBOS.runStep(() => Promise.resolve(count + 1), { name: 'add' })),
  { name: 'count' },
);

DBOS.setConfig({
  name: 'peer',
  systemDatabaseUrl: DATABASE_URL,
  systemDatabasePoolSize: MAX_CONNECTIONS,
  runAdminServer: false,
  enableOTLP: false,
  logLevel: 'error',
});
await DBOS.launch();
servePeer({ ...sqlPeer, transition: (id, input) => transitionWorkflow(id, input), run: () => countWorkflow() });

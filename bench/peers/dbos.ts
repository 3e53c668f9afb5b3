import { DBOS } from '@dbos-inc/dbos-sdk';
import { CONNECTIONS, DATABASE_URL, serve } from './front.ts';
import { byStatement } from './statement.ts';
import { fiveSteps, type Move } from './work.ts';

const tables = await byStatement();
const move = DBOS.registerWorkflow(
  (id: string, input: Move) => DBOS.runStep(() => tables.transition(id, input), { name: 'move' }),
  { name: 'transition' },
);
const count = DBOS.registerWorkflow(
  () => fiveSteps((before) => DBOS.runStep(() => Promise.resolve(before + 1), { name: 'add' })),
  { name: 'count' },
);
DBOS.setConfig({
  ...{ name: 'peer', systemDatabaseUrl: DATABASE_URL, systemDatabasePoolSize: CONNECTIONS },
  ...{ runAdminServer: false, enableOTLP: false, logLevel: 'error' },
});
await DBOS.launch();
serve({ ...tables, transition: (id, input) => move(id, input), run: () => count() });

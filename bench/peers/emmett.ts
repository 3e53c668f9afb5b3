import { CommandHandler, type Event } from '@event-driven-io/emmett';
import { getPostgreSQLEventStore } from '@event-driven-io/emmett-postgresql';
import pg from 'pg';
import { CONNECTIONS, DATABASE_URL, serve } from './front.ts';
import { mayMove } from './work.ts';

type Moved = Event<'moved', { to: string }>;

const pool = new pg.Pool({ connectionString: DATABASE_URL, max: CONNECTIONS });
const store = getPostgreSQLEventStore(DATABASE_URL, { connectionOptions: { pool }, schema: { autoMigration: 'None' } });
await store.schema.migrate();
const handle = CommandHandler<string, Moved>({ initialState: () => '', evolve: (_, { data }) => data.to });
const moved = (to: string): Moved[] => [{ type: 'moved', data: { to } }];

serve({
  create: (id) => handle(store, id, () => moved('starting')).then(() => true),
  async transition(id, move) {
    const { newEvents } = await handle(store, id, (state) => (mayMove(state, move) ? moved(move.to) : []));
    return newEvents.length > 0;
  },
  history: async (id) => (await store.readStream<Moved>(id)).events.map(({ data }) => data.to).slice(1),
});

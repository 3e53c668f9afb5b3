// A peer for `npm run bench:peers`: Emmett, an event-sourcing library, on Postgres. Each agent is one stream of events.
import { CommandHandler, type Event } from '@event-driven-io/emmett';
import { getPostgreSQLEventStore } from '@event-driven-io/emmett-postgresql';
import pg from 'pg';
import { MAX_CONNECTIONS, DATABASE_URL, servePeer } from './http-server.ts';
import { isAllowedTransition } from './workload.ts';

type MovedEvent = Event<'moved', { to: string }>;

const pool = new pg.Pool({ connectionString: DATABASE_URL, max: MAX_CONNECTIONS });
const store = getPostgreSQLEventStore(DATABASE_URL, { connectionOptions: { pool }, schema: { autoMigration: 'None' } });
await store.schema.migrate();

const handleCommand = CommandHandler<string, MovedEvent>({ initialState: () => '', evolve: (_, { data }) => data.to });
const eventsForMoveTo = (to: string): MovedEvent[] => [{ type: 'moved', data: { to } }];

servePeer({
  create: (id) => handleCommand(store, id, () => eventsForMoveTo('starting')).then(() => true),
  async transition(id, transition) {
    const { newEvents } = await handleCommand(store, id, (state) =>
      isAllowedTransition(state, transition) ? eventsForMoveTo(transition.to) : [],
    );
    return newEvents.length > 0;
  },
  async history(id) {
    const { events } = await store.readStream<MovedEvent>(id);
    // The first event is the agent's creation.
    return events.slice(1).map(({ data }) => data.to);
  },
});

import pg from 'pg';
import { CONNECTIONS, DATABASE_URL, type Peer } from './front.ts';
import { mayMove } from './work.ts';

/** The least that does the job: one prepared statement checks the state, changes it, and adds to the history. */
export async function byStatement(): Promise<Peer> {
  const pool = new pg.Pool({ connectionString: DATABASE_URL, max: CONNECTIONS });
  await pool.query(`
    create table current (id text primary key, state text not null default 'starting', revision int not null default 0);
    create table moves (id text, revision int, state text, time timestamptz default now(), primary key (id, revision))`);
  const move = {
    name: 'move',
    text: `with changed as (update current set state = $2, revision = revision + 1 where id = $1 and state = $3 returning *)
      insert into moves (id, revision, state) select id, revision, state from changed`,
  };
  return {
    create: (id) => pool.query('insert into current (id) values ($1)', [id]).then(() => true),
    transition: async (id, { from, to }) =>
      mayMove(from, { from, to }) && (await pool.query(move, [id, to, from])).rowCount === 1,
    async history(id) {
      const { rows } = await pool.query<{ state: string }>('select state from moves where id = $1 order by revision', [
        id,
      ]);
      return rows.map(({ state }) => state);
    },
  };
}

import pg from 'pg';
import { MAX_CONNECTIONS, DATABASE_URL, type Peer } from './http-server.ts';
import { isAllowedTransition } from './workload.ts';

/**
 * The simplest peer that does the job. One prepared statement checks the state, changes it, and adds to the history.
 */
export async function createSqlPeer(): Promise<Peer> {
  const pool = new pg.Pool({ connectionString: DATABASE_URL, max: MAX_CONNECTIONS });
  await pool.query(`
    create table current (id text primary key, state text not null default 'starting', revision int not null default 0);
    create table moves (id text, revision int, state text, time timestamptz default now(), primary key (id, revision))`);
  const transitionStatement = {
    name: 'move',
    text: `with changed as (update current set state = $2, revision = revision + 1 where id = $1 and state = $3 returning *)
      insert into moves (id, revision, state) select id, revision, state from changed`,
  };
  return {
    create: (id) => pool.query('insert into current (id) values ($1)', [id]).then(() => true),
    async transition(id, { from, to }) {
      if (!isAllowedTransition(from, { from, to })) return false;
      const { rowCount } = await pool.query(transitionStatement, [id, to, from]);
      return rowCount === 1;
    },
    async history(id) {
      const sql = 'select state from moves where id = $1 order by revision';
      const { rows } = await pool.query<{ state: string }>(sql, [id]);
      return rows.map(({ state }) => state);
    },
  };
}

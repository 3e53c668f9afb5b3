import { readdirSync } from 'node:fs';
import { folderOf, replayStored } from '@testing/stored';
import { newDatabase, openLog, query, serve, startNats, wakeline, writeAs } from '@testing';
import { KINDS, VIEWS } from '@wakeline/domain';

let natsUrl, database;
const ask = (text) => query(database, text);

async function faultyViews() {
  const { stdout } = await wakeline(['verify', '--json', '--nats', natsUrl]).result();
  return [...new Set(JSON.parse(stdout).faults.map(({ where }) => where))]
    .filter((where) => where.endsWith(' view'))
    .sort();
}

beforeAll(async () => {
  database = await newDatabase();
  natsUrl = await startNats();
  const log = await openLog(natsUrl);
  // With no lifecycle, no timer adds an event while a table is changed and put back.
  const env = { WAKELINE_NATS_URL: natsUrl, WAKELINE_DATABASE_URL: database };
  await Promise.all([serve('registry', env), serve('persistence', env)]);
  for (const kind of KINDS.filter(({ name }) => VIEWS.some((view) => view.kind === name))) {
    const files = readdirSync(folderOf(kind)).filter((file) => file.endsWith('.v1.jsonl'));
    for (const [index, file] of files.entries()) {
      const changes = replayStored(kind, file).events.map(({ type, data, time }) => [type.split('.')[2], data, time]);
      const kept = changes.filter(([name]) => name !== kind.erasure?.tombstone && name !== 'erased');
      await writeAs(kind.name, log, `stored-${index}`, ...kept);
    }
  }
  expect(await faultyViews()).toEqual([]);
});

/** Changes tables of all views at once, one of each view at a time. */
async function expectFound(changesByView) {
  for (let round = 0; Object.values(changesByView).some((changes) => changes[round]); round++) {
    const changes = Object.entries(changesByView).flatMap(([view, all]) =>
      all[round] ? [{ view, ...all[round] }] : [],
    );
    for (const { view, table, change } of changes)
      await ask(`create table "copy ${view}" as table ${table}; ${change}`);
    const statements = changes.map(({ change }) => change);
    expect([statements, await faultyViews()]).toEqual([statements, changes.map(({ view }) => `${view} view`).sort()]);
    for (const { view, table } of changes)
      await ask(`delete from ${table}; insert into ${table} table "copy ${view}"; drop table "copy ${view}"`);
  }
}

it('finds rows that are missing from any table of any view', async () => {
  const changesByView = {};
  for (const { name } of VIEWS) {
    const tables = await ask(
      `select tablename from pg_tables where schemaname = 'wakeline_${name}' and tablename <> 'checkpoint'`,
    );
    changesByView[name] = [];
    for (const table of tables.map(({ tablename }) => `wakeline_${name}.${tablename}`)) {
      // Most kinds have no tags, so there one is added.
      const change = table.endsWith('.tags')
        ? `insert into ${table} values ('forged', 'nobody')`
        : `delete from ${table}`;
      changesByView[name].push({ table, change });
    }
  }
  await expectFound(changesByView);
});

it('finds a column that was edited, beside the JSON', () => {
  const edit = (table, assignment) => ({
    table: `wakeline_${table}`,
    change: `update wakeline_${table} set ${assignment}`,
  });
  return expectFound({
    conversations: [edit('conversations.messages', `words = 'other'`), edit('conversations.turns', 'key = key + 1')],
    boards: [edit('boards.items', 'open = not open'), edit('boards.commits', `bundle = 'other'`)],
    runs: [edit('runs.parts', `part = part || 's'`), edit('runs.entities', `pool = 'other'`)],
    audit: [edit('audit.heads', 'position = position + 1')],
  });
});

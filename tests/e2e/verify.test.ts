import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  lifeOf,
  newDatabase,
  openLog,
  query,
  startDev,
  tempDir,
  until,
  wakeline,
  write,
  writeAs,
  writeNaming,
  dataWithEmptyViews,
} from '@testing';
import '@testing/tidy';
import { JetStreamBlobStore, sha256 } from '@wakeline/log';

let dev, api, log, database;
const run = (...args) => wakeline(args, { WAKELINE_URL: dev.url, WAKELINE_NATS_URL: dev.natsUrl }).result();
const remove = (position) => log.manager.streams.deleteMessage('WAKELINE', position);

/** Runs `verify`, and returns its faults, one a line. It must exit non-zero exactly when there are some. */
async function verify(...args) {
  const { code, stdout, stderr } = await run('verify', '--json', ...args);
  const report = JSON.parse(stdout || stderr);
  expect(code).toBe(report.faults.length > 0 ? 1 : 0);
  return { ...report, faults: report.faults.map(({ where, detail }) => `${where}: ${detail}`) };
}

// Positions 1 to 3 are a's, and 4 to 6 are b's.
async function begin(env) {
  database = await newDatabase();
  const options = env ? { env, data: await dataWithEmptyViews() } : { env: { WAKELINE_DATABASE_URL: database } };
  ({ api } = dev = await startDev(options));
  log = await openLog(dev.natsUrl);
  for (const id of ['a', 'b']) {
    await api.must(id, 'register', { name: id, version: '1', labels: { team: 'x' } });
    for (const to of ['starting', 'running']) await api.must(id, 'transition', { to });
  }
  await Promise.all([api.agent('b'), api.history('b')]);
}
afterEach(() => dev.child.kill('SIGKILL'));

it.each([
  ['Postgres', undefined],
  ['PGlite', {}],
])('finds no fault on a busy system, even during a rebuild, on %s', async (_, env) => {
  await begin(env);
  // All at once, the last of these would wait for NATS longer than a request may.
  for (let first = 0; first < 1300; first += 100) {
    const ids = Array.from({ length: 100 }, (_, index) => `many-${first + index}`);
    await Promise.all(ids.map((id) => write(log, id, ...lifeOf('many', 5))));
  }
  let busy = true;
  const load = ['a', 'many-1', 'many-999', 'z'].map(async (id) => {
    for (let step = 0; busy; step++) {
      // Without a pause, the log would grow with the time that the rebuilds take, and the rebuilds with the log.
      await sleep(env ? 100 : 40);
      await api.command(id, 'transition', { to: step % 2 ? 'starting' : 'failed' });
      await api.create(`${id}-${step}`);
    }
  });
  const [during, rebuild] = await Promise.all([verify(), run('rebuild')]);
  const after = await verify();
  busy = false;
  await Promise.all(load);
  expect([during.faults, after.faults, after.warnings, rebuild.stdout]).toEqual([
    [],
    [],
    [],
    'Rebuilt accounts\nRebuilt agents\nRebuilt boards\nRebuilt calls\nRebuilt conversations\nRebuilt feedback\nRebuilt memories\nRebuilt personas\nRebuilt projects\nRebuilt runs\nRebuilt schedules\nRebuilt transcripts\nRebuilt audit\n',
  ]);
  expect(after.events).toBeGreaterThan(during.events);
});

it('reports each edited, missing or added row, and a rebuild repairs them', async () => {
  await begin();
  for (const id of ['c', 'd', 'e']) await api.create(id);
  await Promise.all([api.agent('e'), api.history('e')]);
  await query(
    database,
    `update wakeline_agents.entities set json = replace(json, '"version":"1"', '"version":"2"') where id = 'a';
     delete from wakeline_agents.tags where id = 'b';
     update wakeline_agents.entities set state = 'failed' where id = 'c';
     update wakeline_agents.entities set id = 'forged' where id = 'd';
     update wakeline_audit.events set json = replace(json, 'starting', 'stopping') where position = 2;
     update wakeline_audit.events set caller = 'someone' where position = 3;
     update wakeline_audit.events set position = 99 where position = 5`,
  );
  expect((await verify()).faults.sort()).toEqual([
    'agents view: the row of agent a differs from the log',
    'agents view: the row of agent b differs from the log',
    'agents view: the row of agent c differs from the log',
    'agents view: the row of agent d is missing',
    'agents view: the row of agent forged has nothing behind it in the log',
    'audit view: the row at position 2 differs from the log',
    'audit view: the row at position 3 differs from the log',
    'audit view: the row at position 5 is missing',
    'audit view: the row at position 99 has nothing behind it in the log',
  ]);
  expect((await run('rebuild')).code).toBe(0);
  expect((await verify()).faults).toEqual([]);
  await query(database, 'delete from wakeline_audit.peaks');
  expect((await verify()).faults).toHaveLength(9);
});

it('reports a deleted entry, writes no seal, and keeps the events after it from removal', async () => {
  await begin();
  await remove(2);
  const seal = join(tempDir(), 'seal.json');
  expect(await verify('--seal', seal)).toMatchObject({
    faults: [
      'audit view: the row at position 2 has nothing behind it in the log',
      'log: 1 event is lost or damaged, at position 2',
      'log: the message at position 3 on wakeline.log.agent.a does not follow from the event before it',
    ],
  });
  expect(existsSync(seal)).toBe(false);
  await dev.child.kill('SIGTERM');
  dev = await startDev({ data: dev.data });
  expect((await run('doctor', '--remove', 3)).stderr).toContain('may be a real event');
});

it('detects with a seal what the hash chain alone misses: a truncated tail, and a rewritten one', async () => {
  await begin();
  const seal = join(tempDir(), 'seal.json');
  await verify('--seal', seal);
  await api.must('a', 'transition', { to: 'paused' });
  expect((await verify('--against', seal)).faults).toEqual([]);
  await remove(6);
  // Whoever can truncate the log can also explain the gap.
  await writeAs('system', log, 'main', ['accepted', { lost: 1 }]);
  expect((await verify('--no-views')).faults).toEqual([]);
  expect((await verify('--no-views', '--against', seal)).faults).toEqual([
    'seal: agent b was cut: it ends at revision 2, but revision 3 was sealed at position 6',
  ]);
  expect((await verify('--no-views', '--seal', seal)).faults).toEqual([expect.stringContaining('agent b was cut')]);
  await write(log, 'b', ['transitioned', { from: 'starting', to: 'failed', trigger: 'report' }]);
  expect((await verify('--no-views', '--against', seal)).faults).toEqual([
    'seal: agent b was rewritten: revision 3 is not the event that was sealed at position 6',
  ]);
});

it('reports a blob that is missing or altered', async () => {
  await begin();
  const blobs = new JetStreamBlobStore(log);
  for (const [id, stored] of [['whole', 'text'], ['altered', 'tExt'], ['missing']]) {
    if (stored) await blobs.put(`conversation.${id}.${sha256('text')}`, Buffer.from(stored));
    await writeNaming(log, id, 'text');
  }
  expect(await verify()).toMatchObject({
    blobs: 3,
    faults: [
      expect.stringMatching(/conversation.altered.* does not match its digest.*position 8/),
      expect.stringMatching(/conversation.missing.* is missing.*position 9/),
    ],
  });
});

it('backs up all events of a log that lacks a blob, and reports the blob until it is there', async () => {
  await begin();
  const [backup, name] = [tempDir(), `conversation.c.${sha256('text')}`];
  await writeNaming(log, 'c', 'text');
  for (let round = 0; round < 2; round++)
    expect(await run('backup', backup)).toMatchObject({ code: 1, stderr: expect.stringContaining(name) });
  await new JetStreamBlobStore(log).put(name, Buffer.from('text'));
  expect((await run('backup', backup)).code).toBe(0);
  expect(await verify('--backup', backup)).toMatchObject({ faults: [], events: 7, blobs: 1 });
});

it('reports a foreign message, as doctor does, and lets an admin remove it with an event that records the removal', async () => {
  await begin();
  const [seal, backup] = [join(tempDir(), 'seal.json'), tempDir()];
  await verify('--seal', seal);
  expect(await api.read('/v1/systems/main')).toMatchObject({ workersHeld: false, removedMessages: 0, revision: 0 });
  expect((await run('system', 'get', 'other')).stderr).toContain('There is no system other');
  const sound = await run('doctor');
  expect([sound.code, sound.stdout]).toEqual([
    0,
    expect.stringMatching(/ok +fsync +Each write is synced.*\n.*One copy.*\n.*→ Run.*\nok +disk/),
  ]);

  for (const [subject, body] of [
    ['agent.a', '\ufeff{}'],
    ['stray', 'junk'],
    ['agent.a', Uint8Array.of(0, 255)],
  ])
    await log.js.publish(`wakeline.log.${subject}`, body);
  expect((await verify()).faults).toEqual([
    'log: the message at position 7 on wakeline.log.agent.a is not an event',
    'log: the message at position 8 on wakeline.log.stray names no entity',
  ]);
  expect(await run('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/problem +quarantine .*position 7 .*\n.*doctor --remove/),
  });
  expect((await run('backup', backup)).code).toBe(0);

  expect((await run('doctor', '--remove', 3)).stderr).toContain('is a valid event');
  expect((await run('doctor', '--remove', 77)).stderr).toContain('no message at position 77');
  const codes = [];
  for (const position of [7, 8, 9]) codes.push((await run('doctor', '--remove', position)).code);
  expect(codes).toEqual([1, 1, 0]);
  await api.must('a', 'transition', { to: 'paused' });
  expect((await api.agent('a')).state).toBe('paused');
  expect((await api.read('/v1/systems/main/events')).items[1].event).toMatchObject({
    type: 'wakeline.system.removed.v1',
    authid: 'unauthenticated',
    data: { position: 8, subject: 'wakeline.log.stray', sha256: sha256('junk') },
  });
  expect(await verify('--against', seal)).toMatchObject({
    faults: [],
    warnings: [],
    erased: [7, 8, 9].map((at) => expect.stringContaining(`position ${at},`)),
  });

  // The backup has the foreign message too. Restoring that would quarantine the agent again.
  expect((await run('backup', backup)).code).toBe(0);
  expect((await verify('--backup', backup, '--against', seal)).faults).toEqual([]);
  await dev.child.kill('SIGKILL');
  dev = await startDev({ args: ['--restore', backup] });
  expect([(await dev.api.agent('a')).state, (await verify()).faults]).toEqual(['paused', []]);
});

it("removes a foreign message from the system's own subject, and does not trust a forged removal", async () => {
  await begin();
  const data = { position: 2, subject: 'wakeline.log.agent.a', sha256: sha256((await log.at(2)).body), size: 1 };
  const forged = {
    ...(await api.history('a'))[0],
    source: '/systems/main',
    type: 'wakeline.system.removed.v1',
    prevhash: 'none',
    data,
  };
  for (const body of ['junk', JSON.stringify(forged)]) await log.js.publish('wakeline.log.system.main', body);
  const backup = tempDir();
  await run('backup', backup);
  await dev.child.kill('SIGKILL');

  ({ api } = dev = await startDev({ args: ['--restore', backup] }));
  expect(await api.path('a')).toEqual(['starting', 'running']);
  expect((await run('system', 'release', 'main')).stderr).toContain('is quarantined');
  expect((await run('doctor', '--remove', 7)).code).toBe(0);
  expect((await run('system', 'release', 'main')).code).toBe(0);
  expect(await api.read('/v1/systems/main')).toMatchObject({ workersHeld: false, removedMessages: 2, revision: 4 });
  expect(await verify()).toMatchObject({ faults: [], warnings: [] });
});

it('finishes a rebuild that was killed', async () => {
  await begin();
  await Promise.all(Array.from({ length: 300 }, (_, index) => write(log, `many-${index}`, ...lifeOf('many', 50))));
  await query(database, `update wakeline_audit.events set caller = 'edited' where position = 1`);
  expect((await api.send('POST', '/v1/views/audit/rebuild')).body.rebuild).not.toBeNull();
  await dev.child.kill('SIGKILL');
  expect(await query(database, 'select version from wakeline_audit_next.checkpoint')).toHaveLength(1);
  dev = await startDev({ data: dev.data, env: { WAKELINE_DATABASE_URL: database } });
  await until(async () => (await dev.api.get('/v1/views/audit')).body.rebuild === null);
  expect((await verify()).faults).toEqual([]);
});

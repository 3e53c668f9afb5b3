import { join } from 'node:path';
import { sql } from 'kysely';
import { dataWithEmptyViews, EMBEDDED_WORKER } from '@testing';
import { filesWith } from '@testing/disk';
import { VIEWS } from '@wakeline/domain';
import { openEmbedded } from '@wakeline/projection';
import { scrubAndCloseViews } from './scrub-views.js';

it('scrubs the files again, once a view that was behind at the last stop has applied the delete', async () => {
  const dir = join(await dataWithEmptyViews(), 'views');
  async function runAndStop(...statements) {
    const database = await openEmbedded(dir, { worker: EMBEDDED_WORKER });
    for (const statement of statements) await sql.raw(statement).execute(database);
    await scrubAndCloseViews(database, dir);
  }

  await runAndStop(
    ...VIEWS.flatMap(({ name }) => [
      `create schema wakeline_${name}`,
      `create table wakeline_${name}.checkpoint as select ${name === 'conversations' ? 1 : 2} as position`,
    ]),
    `create table wakeline_audit.events as select 2 as position, 'e2' as event_id, 'wakeline.conversation.deleted.v1' as type`,
    `create table wakeline_conversations.messages as select 'averyprivateword' as json`,
  );
  expect(filesWith('averyprivateword', dir)).not.toEqual([]);
  await runAndStop(
    'delete from wakeline_conversations.messages',
    'update wakeline_conversations.checkpoint set position = 2',
  );
  expect(filesWith('averyprivateword', dir)).toEqual([]);
});

import { openLog, startNats } from '@testing';
import { STREAM } from './stream.js';
import { Reserve } from './reserve.js';

it("reports the log as unavailable, so that a command is retried, if the store can't be marked as full", async () => {
  const log = await openLog(await startNats());
  await log.manager.streams.delete(STREAM);
  await expect(new Reserve(log, 1).spend()).rejects.toMatchObject({ code: 'unavailable', reason: 'log_away' });
});

import { openLog, startNats } from '@testing';
import { STREAM } from './stream.js';
import { Reserve } from './reserve.js';

it("says that the log is away, so that a command is tried again, if it can't mark the store as full", async () => {
  const log = await openLog(await startNats());
  await log.manager.streams.delete(STREAM);
  await expect(new Reserve(log, 1).spend()).rejects.toMatchObject({ code: 'unavailable', reason: 'log_away' });
});

import type { z } from 'zod';
import { emit, unchanged, type Context, type Decision } from '../../core/index.js';
import type { BoardChange } from './events.js';
import type { RemoteStatus } from './inputs.js';
import { ifOtherAgent } from './items.js';
import type { BoardRecord } from './state.js';

const KEY_PREFIX = 'unreachable-';
/** An outage can hit a whole fleet, whose notices must not push out the board's others. */
const MAX_NOTICES = 8;

/** Puts up or takes down the notice that an agent's machine can't reach the remote. */
export function reportRemote(
  { notices }: BoardRecord,
  { agent, trouble }: z.output<typeof RemoteStatus>,
  now: Context,
): Decision<BoardChange> {
  const barred = ifOtherAgent(agent, now);
  if (barred) return barred;
  const key = KEY_PREFIX + agent;
  const shown = notices.find((notice) => notice.key === key);
  if (trouble === undefined) return shown ? emit({ name: 'dismissed', data: { key } }) : unchanged;

  const message = `The agent ${agent} can't reach origin: ${trouble}`;
  if (shown && isSameNotice(shown.message, message)) return unchanged;
  if (!shown && notices.filter(({ key }) => key.startsWith(KEY_PREFIX)).length >= MAX_NOTICES) return unchanged;
  return emit({ name: 'flagged', data: { key, kind: 'fault', message } });
}

/** Numbers don't count, or an error that names a duration or a port would make a new event each time. */
export function isSameNotice(one: string, other: string): boolean {
  return one.replace(/\d+/g, '') === other.replace(/\d+/g, '');
}

// The decisions that put up and take down a board's stored notices, which ask for a person's attention.
import { emit, unchanged, type Context } from '../../core/index.js';
import type { RaiseNoticeInput } from './bundler-inputs.js';
import { refuseIfOtherAgent } from './decisions/assignments.js';
import type { BoardDecision } from './events.js';
import type { DismissNoticeInput, ReportRemoteInput } from './inputs.js';
import type { BoardRecord } from './state.js';

const UNREACHABLE_KEY_PREFIX = 'unreachable-';
/** An outage can hit a whole fleet, and the agents' notices must not push out the board's other notices. */
const MAX_UNREACHABLE_NOTICES = 8;

/** Puts up a notice for the bundler. The notice replaces any earlier notice that has the same key. */
export function raiseNotice({ notices }: BoardRecord, { key, kind, message }: RaiseNoticeInput): BoardDecision {
  const isShown = notices.some((notice) => notice.key === key && notice.message === message);
  if (isShown) return unchanged;

  // An older release can't read these two kinds in a `raised` event, so they have an event of their own.
  if (kind === 'fault' || kind === 'unmerged') return emit({ name: 'flagged', data: { key, kind, message } });
  return emit({ name: 'raised', data: { key, kind, message } });
}

export function dismissNotice({ notices }: BoardRecord, input: DismissNoticeInput): BoardDecision {
  const isShown = notices.some(({ key }) => key === input.key);
  return isShown ? emit({ name: 'dismissed', data: input }) : unchanged;
}

/** Puts up the notice that an agent's machine can't reach the git remote. A report of no problem takes it down. */
export function reportRemote(
  { notices }: BoardRecord,
  { agent, trouble: problem }: ReportRemoteInput,
  context: Context,
): BoardDecision {
  const refusal = refuseIfOtherAgent(agent, context);
  if (refusal) return refusal;

  const key = UNREACHABLE_KEY_PREFIX + agent;
  const shownNotice = notices.find((notice) => notice.key === key);
  if (problem === undefined) return shownNotice ? emit({ name: 'dismissed', data: { key } }) : unchanged;

  const message = `The agent ${agent} can't reach origin: ${problem}`;
  if (shownNotice && isSameNotice(shownNotice.message, message)) return unchanged;

  const unreachableCount = notices.filter((notice) => notice.key.startsWith(UNREACHABLE_KEY_PREFIX)).length;
  if (!shownNotice && unreachableCount >= MAX_UNREACHABLE_NOTICES) return unchanged;
  return emit({ name: 'flagged', data: { key, kind: 'fault', message } });
}

/**
 * Whether two notices' messages are the same except for their numbers. Otherwise an error that names a duration or a
 * port would cause a new event each time that it is reported.
 */
export function isSameNotice(message: string, otherMessage: string): boolean {
  return message.replace(/\d+/g, '') === otherMessage.replace(/\d+/g, '');
}

// Queries the schedules, conversations, boards and views that belong on the fleet page's "Needs attention" card.

import { readAll, type BoardSummary, type ConversationSummary, type ScheduleSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { Freshness } from '../api/freshness.js';
import { hrefTo } from '../routing/navigation.js';
import { problemOfView, readViewStatuses } from '../settings/view-status.js';
import { formatCount } from '../ui/format.js';
import { MAX_CONCERNS_PER_CATEGORY, truncateConcerns, type Concern } from './concern.js';

/** One more than is listed, to learn whether there are more. */
const QUERY_LIMIT = MAX_CONCERNS_PER_CATEGORY + 1;

/** Schedules whose last firing failed or was missed, the latest firing first. */
export async function readScheduleConcerns(freshness: Freshness): Promise<Concern[]> {
  const { items: schedules } = await readAll<ScheduleSummary>(client, 'schedule', 'list', freshness);
  const concerns = schedules.map(concernOfSchedule).filter((concern) => concern !== undefined);
  concerns.sort(({ since: a = '' }, { since: b = '' }) => b.localeCompare(a));
  return truncateConcerns(concerns, { subject: 'More schedules', href: hrefTo('schedules') });
}

function concernOfSchedule({ id, lastFiring }: ScheduleSummary): Concern | undefined {
  if (!lastFiring) return undefined;

  const { outcome, time, error } = lastFiring;
  const common = { tone: 'bad', subject: `Schedule ${id}`, href: hrefTo(`schedules/${id}`), since: time } as const;
  if (outcome === 'failed') return { ...common, status: 'could not start a run', detail: error };
  if (outcome === 'missed') return { ...common, status: 'missed a firing', detail: 'It was too late to catch up' };
  return undefined;
}

/** Conversations that wait for a tool call's approval, or for a worker. */
export async function readConversationConcerns(freshness: Freshness): Promise<Concern[]> {
  const states = ['asking', 'waiting'] as const;
  const lists = await Promise.all(
    states.map((state) => client.conversations.list({ ...freshness, state, oldestFirst: true, limit: QUERY_LIMIT })),
  );

  const link = { subject: 'More conversations', href: hrefTo('conversations') };
  return lists.flatMap(({ items }) => truncateConcerns(items.map(concernOfConversation), link));
}

function concernOfConversation({ id, title, state, calls, pool, updatedAt }: ConversationSummary): Concern {
  const common = { subject: `Conversation “${title || id}”`, href: hrefTo(`conversations/${id}`), since: updatedAt };
  if (state === 'asking') {
    const tools = calls.filter((call) => call.state === 'asked').map(({ tool }) => tool);
    return { ...common, tone: 'attention', status: 'waits for approval', detail: `It would call ${tools.join(', ')}` };
  }
  return {
    ...common,
    tone: 'pending',
    status: 'waits for a worker',
    detail: `No worker of the pool ${pool} has taken it`,
  };
}

/** Boards that have notices or parked items, or that have landed work and no bundler to merge it. */
export async function readBoardConcerns(freshness: Freshness): Promise<Concern[]> {
  const { items: boards } = await readAll<BoardSummary>(client, 'board', 'list', freshness);
  return boards.map(concernOfBoard).filter((concern) => concern !== undefined);
}

function concernOfBoard({
  id,
  notices,
  parked,
  landed,
  bundled,
  bundler,
  updatedAt,
}: BoardSummary): Concern | undefined {
  const common = { subject: `Board ${id}`, href: hrefTo(`boards/${id}`) };
  if (parked > 0 || notices.length > 0) {
    const count = parked > 0 ? formatCount(parked, 'parked item') : formatCount(notices.length, 'notice');
    return { ...common, tone: 'attention', status: `has ${count}`, detail: notices.at(-1)?.message };
  }
  if (landed + bundled > 0 && !bundler) {
    const detail = `Nothing merges until \`wakeline bundle --board ${id}\` runs`;
    return { ...common, tone: 'pending', status: 'has no bundler', detail, since: updatedAt };
  }
  return undefined;
}

/** Views (the read models in Postgres) that have stalled, or have another problem. */
export async function readViewConcerns(): Promise<Concern[]> {
  const concerns: Concern[] = [];
  for (const view of await readViewStatuses()) {
    const problem = problemOfView(view);
    if (!problem) continue;
    const status = view.stall ? 'has stalled' : 'needs a look';
    concerns.push({ tone: 'bad', subject: `The view ${view.name}`, href: hrefTo('settings'), status, detail: problem });
  }
  return concerns;
}

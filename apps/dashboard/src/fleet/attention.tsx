import type { ReactNode } from 'react';
import {
  readAll,
  type AgentSummary,
  type BoardSummary,
  type ConversationSummary,
  type RunSummary,
} from 'wakeline/browser';
import { Release, whyNoSuccessor } from '../agent/lost-holder.js';
import { useCell } from '../live/cell.js';
import { useLoad } from '../live/load.js';
import { href, useAt, useNowMs } from '../live/route.js';
import { client, online, useHas } from '../live/session.js';
import { Answers } from '../runs/actions.js';
import { WhyQueued } from '../runs/why-queued.js';
import { readViews, troubleOf } from '../settings/views.js';
import { useStartMs } from '../time-bar.js';
import { Icon, type Tone } from '../ui/badge.js';
import { counted } from '../ui/format.js';
import { Ago, Card } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';

const EACH = 4;
/** Work that no worker has taken for this long is stuck. */
const STUCK_MS = 20_000;

interface Concern {
  tone: Tone;
  name: string;
  link: string;
  what: string;
  why?: ReactNode;
  since?: string | undefined;
  answer?: ReactNode;
}

function successorConcerns(agents: AgentSummary[]): Concern[] {
  const concerns = agents.flatMap((agent): Concern | [] => {
    const { id, lostHolder, updatedAt: since } = agent;
    if (!lostHolder?.successor) return [];
    const what = 'has a successor that waits';
    const why = whyNoSuccessor(lostHolder);
    return { tone: 'ask', name: id, link: href(`agents/${id}`), what, why, since, answer: <Release agent={agent} /> };
  });
  return orMore(concerns, 'More successors', href('', { state: 'failed' }));
}

function agentConcerns(agents: AgentSummary[]): Concern[] {
  // An order that no process has taken mends nothing.
  const failed = agents.filter(({ state, order }) => state === 'failed' || order?.lapsesTo?.state === 'failed');
  const latest = failed.sort((a, b) => (a.updatedAt < b.updatedAt ? 1 : -1)).slice(0, EACH);
  const concerns = latest.map(({ id, reason, updatedAt: since }): Concern => {
    return { tone: 'bad', name: id, link: href(`agents/${id}`), what: 'failed', why: reason, since };
  });
  const name = counted(failed.length - EACH, 'more agent');
  if (failed.length > EACH) concerns.push({ tone: 'bad', name, link: href('', { state: 'failed' }), what: 'failed' });
  return concerns;
}

/** Past the first few, a link stands for the rest. It is shown whenever the first of those would be. */
function orMore(concerns: Concern[], name: string, link: string): Concern[] {
  const { tone, since } = concerns[EACH] ?? {};
  const what = tone === 'bad' ? 'failed' : 'wait';
  return tone ? [...concerns.slice(0, EACH), { tone, name, link, what, since }] : concerns;
}

async function runConcerns(fresh: object): Promise<Concern[]> {
  const filters = [
    { state: 'waiting', oldestFirst: true },
    { outcome: 'failed' },
    { state: 'queued', oldestFirst: true },
  ] as const;
  const lists = await Promise.all(filters.map((filter) => client.runs.list({ ...fresh, ...filter, limit: EACH + 1 })));
  const concernOf = (run: RunSummary): Concern => {
    const { id, question, error, updatedAt: since } = run;
    const common = { name: `Run ${id}`, link: href(`runs/${id}`), since };
    if (question) {
      const what = `waits for a person at ${question.step}`;
      return { ...common, tone: 'ask', what, why: question.message, answer: <Answers run={run} /> };
    }
    if (run.outcome)
      return { ...common, tone: 'bad', what: `failed${error?.step ? ` at ${error.step}` : ''}`, why: error?.message };
    const what = run.requeued === 'agent_held' ? 'is held' : 'waits for a worker';
    return { ...common, tone: 'busy', what, why: <WhyQueued run={run} /> };
  };
  return lists.flatMap(({ items }) =>
    orMore(items.map(concernOf), 'More runs', href('runs', { state: items[0]?.outcome ?? items[0]?.state })),
  );
}

async function talkConcerns(fresh: object): Promise<Concern[]> {
  const read = (state: 'asking' | 'waiting'): ReturnType<typeof client.conversations.list> =>
    client.conversations.list({ ...fresh, state, oldestFirst: true, limit: EACH + 1 });
  const concernOf = ({ id, title, state, calls, pool, updatedAt: since }: ConversationSummary): Concern => {
    const common = { name: `Conversation “${title || id}”`, link: href(`conversations/${id}`), since };
    const tools = calls.filter((call) => call.state === 'asked').map(({ tool }) => tool);
    return state === 'asking'
      ? { ...common, tone: 'ask', what: 'waits for approval', why: `It would call ${tools.join(', ')}` }
      : { ...common, tone: 'busy', what: 'waits for a worker', why: `None of the pool ${pool} has taken it` };
  };
  const lists = await Promise.all([read('asking'), read('waiting')]);
  return lists.flatMap(({ items }) => orMore(items.map(concernOf), 'More conversations', href('conversations')));
}

async function boardConcerns(fresh: object): Promise<Concern[]> {
  const { items } = await readAll<BoardSummary>(client, 'board', 'list', fresh);
  return items.flatMap(({ id, notices, parked, landed, bundled, bundler, updatedAt: since }): Concern | [] => {
    const common = { name: `Board ${id}`, link: href(`boards/${id}`) };
    const what = `has ${parked > 0 ? counted(parked, 'parked item') : counted(notices.length, 'notice')}`;
    if (notices.length + parked > 0) return { ...common, tone: 'ask', what, why: notices.at(-1)?.message };
    const why = `Nothing merges until \`wakeline bundle --board ${id}\` runs`;
    return landed + bundled > 0 && !bundler ? { ...common, tone: 'busy', what: 'has no bundler', why, since } : [];
  });
}

async function viewConcerns(): Promise<Concern[]> {
  return (await readViews()).flatMap((view) => {
    const why = troubleOf(view);
    const what = view.stall ? 'has stalled' : 'needs a look';
    return why ? { tone: 'bad' as const, name: `The view ${view.name}`, link: href('settings'), what, why } : [];
  });
}

/** What is wrong or waits for a person. In the past it has only agents. */
export function Attention({ agents, complete }: { agents: AgentSummary[]; complete: boolean }): ReactNode {
  const [at, seesViews, nowMs] = [useAt(), useHas('view.get'), useNowMs()];
  const [startMs, connected] = [useStartMs(nowMs), useCell(online)];
  const none = (): Promise<Concern[]> => Promise.resolve([]);
  const [views, ...others] = [
    useLoad({ everyMs: 5000 }, [], at || !seesViews ? none : viewConcerns),
    useLoad({ kind: 'run' }, [], at ? none : runConcerns),
    useLoad({ kind: 'conversation' }, [], at ? none : talkConcerns),
    useLoad({ kind: 'board' }, [], at ? none : boardConcerns),
  ];
  const isWorthShowing = ({ tone, since = '' }: Concern): boolean => {
    // A wait for a worker matters only once it is long, and a failure only within the span that is shown.
    if (tone === 'busy') return nowMs - Date.parse(since) > STUCK_MS;
    return tone !== 'bad' || Date.parse(since) > startMs;
  };
  const unread = connected && others.find(({ error }) => error)?.error?.message;
  const concerns = [
    ...(views.data ?? []),
    ...(unread ? [{ tone: 'bad', name: 'Wakeline', link: href('settings'), what: "can't tell all", why: unread }] : []),
    ...successorConcerns(agents),
    ...agentConcerns(agents.filter(({ lostHolder }) => !lostHolder?.successor)),
    ...others.flatMap(({ data = [] }) => data.filter(isWorthShowing)),
  ] as Concern[];

  if (concerns.length === 0)
    return (
      <p className="calm">
        {complete && connected && others.every(({ data }) => data) && (
          <>
            <Icon tone="good" /> {at ? 'No agent had failed.' : 'Nothing needs attention.'}
          </>
        )}
      </p>
    );
  return (
    <Card title="Needs attention">
      <ul className="concerns">
        {concerns.map(({ tone, name, link, what, why, since, answer }) => (
          <li key={link + name}>
            <Icon tone={tone} />
            <div>
              <a href={link}>{name}</a> {what}
              {why && (
                <div className="detail">{typeof why === 'string' ? <ErrorText folded>{why}</ErrorText> : why}</div>
              )}
            </div>
            <div className="actions">
              {answer}
              {since && <Ago time={since} />}
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

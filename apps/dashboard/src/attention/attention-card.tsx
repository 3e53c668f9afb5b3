import type { ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { onlineStore } from '../api/client.js';
import { useRoleAllows } from '../api/permissions.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { useIsPast, useShownTimeMs } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { useSpanStartMs } from '../routing/time-span.js';
import { NEW_PERIOD_POLL_MS } from '../spend/budgets/read-budgets.js';
import { useStore } from '../state/store.js';
import { Card } from '../ui/card.js';
import { CollapsibleText } from '../ui/text.js';
import { TimeAgo } from '../ui/time-ago.js';
import { ToneIcon } from '../ui/tone.js';
import { agentConcernsOf } from './agent-concerns.js';
import { readBudgetConcerns } from './budget-concerns.js';
import type { Concern } from './concern.js';
import {
  readBoardConcerns,
  readConversationConcerns,
  readScheduleConcerns,
  readViewConcerns,
} from './read-concerns.js';
import { readRunConcerns, RUN_CONCERN_EVENTS } from './run-concerns.js';

const VIEWS_POLL_MS = 5000;
/** Work that no worker has taken for this long counts as stuck. */
const STUCK_AFTER_MS = 20_000;

interface AttentionCardProps {
  agents: AgentSummary[];
  /** Whether `agents` is the whole fleet yet. */
  isFleetComplete: boolean;
}

/**
 * The "Needs attention" card of the fleet page: what has failed, is stuck or waits for a person.
 * In the past it has only agents.
 */
export function AttentionCard({ agents, isFleetComplete }: AttentionCardProps): ReactNode {
  const isPast = useIsPast();
  const isOnline = useStore(onlineStore);
  const { concerns, hasLoaded } = useConcerns(agents, isOnline);

  if (concerns.length === 0) {
    const isKnownToBeClear = isFleetComplete && isOnline && hasLoaded;
    return (
      <p className="all-clear">
        {isKnownToBeClear && (
          <>
            <ToneIcon tone="good" /> {isPast ? 'No agent had failed.' : 'Nothing needs attention.'}
          </>
        )}
      </p>
    );
  }
  return (
    <Card title="Needs attention">
      <ul className="concerns">
        {concerns.map((concern) => (
          <ConcernRow key={concern.href + concern.subject} concern={concern} />
        ))}
      </ul>
    </Card>
  );
}

/** The card's rows, in order. `hasLoaded` says whether all but the views have been read. */
function useConcerns(agents: AgentSummary[], isOnline: boolean): { concerns: Concern[]; hasLoaded: boolean } {
  const isPast = useIsPast();
  const mayReadViews = useRoleAllows('view.get');
  const shownTimeMs = useShownTimeMs();
  const spanStartMs = useSpanStartMs(shownTimeMs);

  const views = useLiveQuery({ pollMs: VIEWS_POLL_MS }, [], isPast || !mayReadViews ? readNothing : readViewConcerns);
  const runs = useLiveQuery(
    { kind: 'run', eventTypes: RUN_CONCERN_EVENTS },
    [],
    isPast ? readNothing : readRunConcerns,
  );
  const conversations = useLiveQuery({ kind: 'conversation' }, [], isPast ? readNothing : readConversationConcerns);
  const boards = useLiveQuery({ kind: 'board' }, [], isPast ? readNothing : readBoardConcerns);
  const schedules = useLiveQuery({ kind: 'schedule' }, [], isPast ? readNothing : readScheduleConcerns);
  const budgetWatch = { kind: 'budget', pollMs: NEW_PERIOD_POLL_MS };
  const budgets = useLiveQuery(budgetWatch, [], isPast ? readNothing : readBudgetConcerns);
  const workQueries = [runs, conversations, boards];
  const requiredQueries = [budgets, schedules, ...workQueries];

  // A wait for a worker matters only once it is long, and a failure only within the time span that is shown.
  const isWorthShowing = ({ tone, since = '' }: Concern): boolean => {
    if (tone === 'pending') return shownTimeMs - Date.parse(since) > STUCK_AFTER_MS;
    if (tone === 'bad') return Date.parse(since) > spanStartMs;
    return true;
  };
  // While the dashboard is offline every query fails, and the time bar already says so.
  const queryError = isOnline ? requiredQueries.find(({ error }) => error)?.error?.message : undefined;

  const concerns = [
    ...(views.data ?? []),
    ...(queryError ? [concernOfQueryError(queryError)] : []),
    ...agentConcernsOf(agents),
    ...(budgets.data ?? []),
    // A schedule may fire less often than the time span is long, so it is listed until its next firing's outcome.
    ...(schedules.data ?? []),
    ...workQueries.flatMap(({ data = [] }) => data.filter(isWorthShowing)),
  ];
  return { concerns, hasLoaded: requiredQueries.every(({ data }) => data !== undefined) };
}

function readNothing(): Promise<Concern[]> {
  return Promise.resolve([]);
}

function concernOfQueryError(message: string): Concern {
  return {
    tone: 'bad',
    subject: 'Wakeline',
    href: hrefTo('settings'),
    status: "can't check everything",
    detail: message,
  };
}

function ConcernRow({ concern }: { concern: Concern }): ReactNode {
  const { tone, subject, href, status, detail, since, actions } = concern;
  return (
    <li>
      <ToneIcon tone={tone} />
      <div>
        <a href={href}>{subject}</a> {status}
        {detail && (
          <div className="detail">
            {typeof detail === 'string' ? <CollapsibleText>{detail}</CollapsibleText> : detail}
          </div>
        )}
      </div>
      <div className="actions">
        {actions}
        {since && <TimeAgo time={since} />}
      </div>
    </li>
  );
}

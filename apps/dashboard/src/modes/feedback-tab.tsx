import type { ReactNode } from 'react';
import type { FeedbackSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useEntityList } from '../api/use-entity-list.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { DeleteButton } from '../ui/delete-button.js';
import { ListDetailLayout } from '../conversations/list-detail-layout.js';
import { NoWorkersWarning } from '../pools/no-workers-warning.js';
import { usePastTime } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { Badge } from '../ui/badge.js';
import { CommandButton } from '../ui/buttons.js';
import { ErrorCallout } from '../ui/callout.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatCount } from '../ui/format.js';
import { PropertyList } from '../ui/property-list.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { RequestFeedbackForm } from './request-feedback-form.js';

const MAX_RATING = 10;

/** The tab for feedback, in which models that play personas rate something and comment on it. */
export function FeedbackTab(): ReactNode {
  const { id } = useRoute();
  const list = useEntityList<FeedbackSummary>('feedback');
  return (
    <ListDetailLayout
      list={list}
      titleOf={({ title }) => title}
      captionOf={({ rating, opinions }) => (rating ? formatRating(rating) : formatCount(opinions.length, 'persona'))}
      emptyState={
        <EmptyState cliCommand='wakeline feedback request ID --persona ada --context "…"'>
          Nobody has been asked yet.
        </EmptyState>
      }
    >
      {id ? <FeedbackDetail id={id} /> : <RequestFeedbackForm />}
    </ListDetailLayout>
  );
}

function FeedbackDetail({ id }: { id: string }): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'feedback', id }, [], (freshness) =>
    client.feedback.get(id, { ...freshness, at }),
  );
  return <WhenLoaded query={query}>{(feedback) => <FeedbackCard feedback={feedback} />}</WhenLoaded>;
}

function FeedbackCard({ feedback }: { feedback: FeedbackSummary }): ReactNode {
  const { id, title, state, rating, summary, pageUrl, hasScreenshot, opinions, pool } = feedback;
  const isWriting = state === 'writing';
  const properties = {
    State: <Badge state={state} />,
    Rating: rating && formatRating(rating),
    Summary: summary,
    Address: pageUrl,
    Screenshot: hasScreenshot && 'Sent with the question',
  };
  return (
    <Card title={title} actions={<DeleteButton kind="feedback" />}>
      <PropertyList properties={properties} />
      <ul className="rows">
        {opinions.map((opinion) => (
          <OpinionRow key={opinion.persona} opinion={opinion} isWriting={isWriting} />
        ))}
      </ul>
      {isWriting && <NoWorkersWarning pool={pool} />}
      {state === 'failed' && (
        <div className="padded">
          <CommandButton requires="feedback.retry" onPress={() => client.feedback.retry(id)}>
            Ask again
          </CommandButton>
        </div>
      )}
    </Card>
  );
}

/** One persona's rating and comment. The persona's name links to the conversation in which the model wrote them. */
function OpinionRow({
  opinion,
  isWriting,
}: {
  opinion: FeedbackSummary['opinions'][number];
  isWriting: boolean;
}): ReactNode {
  const { name, rating, comment, error, conversation } = opinion;
  const placeholder = isWriting ? 'No answer yet.' : 'No comment.';
  return (
    <li>
      <div className="row-head">
        <a href={hrefTo(`conversations/${conversation}`)}>{name}</a>
        {rating && <progress aria-label={`Rating of ${name}`} max={MAX_RATING} value={rating} />}
        <strong>{rating && formatRating(rating)}</strong>
      </div>
      {error ? <ErrorCallout>{error}</ErrorCallout> : <p className="text">{comment ?? placeholder}</p>}
    </li>
  );
}

function formatRating(rating: number): string {
  return `${rating} of ${MAX_RATING}`;
}

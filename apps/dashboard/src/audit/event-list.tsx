import type { ReactNode } from 'react';
import { narrate, subjectOf, type HistoryItem } from 'wakeline/browser';
import type { EntityRef } from '../api/live-events.js';
import { hrefTo, hrefToEntity } from '../routing/navigation.js';
import { describeCaller } from '../ui/caller.js';
import { capitalize, formatTime } from '../ui/format.js';
import { CollapsibleText } from '../ui/text.js';

interface EventListProps {
  items: HistoryItem[];
  /** The entity whose page this is. The sentences about its events leave out its name. */
  pageEntity?: EntityRef;
  /** Whether each event was caused by the next event in the list. */
  isCausalChain?: boolean;
}

/** Events as sentences, each with its time, its caller, and a link to the event on the audit page. */
export function EventList({ items, pageEntity, isCausalChain = false }: EventListProps): ReactNode {
  return (
    <ol className="event-list">
      {items.map((item, index) => (
        <EventSentence key={item.position} item={item} pageEntity={pageEntity} isCause={isCausalChain && index > 0} />
      ))}
    </ol>
  );
}

interface EventSentenceProps {
  item: HistoryItem;
  pageEntity: EntityRef | undefined;
  /** Whether this event caused the event above it. */
  isCause: boolean;
}

function EventSentence({ item: { position, event }, pageEntity, isCause }: EventSentenceProps): ReactNode {
  const entity = subjectOf(event);
  const isOtherEntity = pageEntity?.kind !== entity.kind || pageEntity.id !== entity.id;
  // `narrate` gives the words that follow the entity's name, such as "was ordered to pause".
  const sentence = narrate(event);
  const reason = event.data.reason ?? event.data.note;
  const hasExtraReason = typeof reason === 'string' && !sentence.includes(reason);

  return (
    <li>
      <div>
        {isCause && <span className="muted">Caused by: </span>}
        {isOtherEntity && <a href={hrefToEntity(entity)}>{`${capitalize(entity.kind)} ${entity.id}`}</a>}{' '}
        <CollapsibleText>{isOtherEntity ? sentence : capitalize(sentence)}</CollapsibleText>
        {hasExtraReason && (
          <div className="detail">
            <CollapsibleText>{reason}</CollapsibleText>
          </div>
        )}
      </div>
      <small>
        <a href={hrefTo('audit', { ...entity, event: String(position) })}>{formatTime(event.time)}</a>
        {describeCaller(event)}
      </small>
    </li>
  );
}

import { useState, type ReactNode } from 'react';
import type { BoardSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { CommandButton } from '../ui/buttons.js';
import { Callout } from '../ui/callout.js';
import { HeadlineWithOutput } from './program-output.js';

type NoticeKind = BoardSummary['notices'][number]['kind'];

const COLLAPSED_COUNT = 2;
/**
 * Problems that stop the whole board come first. Waiting bundles and parked items are also shown further down the page.
 */
const KINDS_BY_URGENCY: NoticeKind[] = [
  'fault',
  'permission',
  'bundler',
  'agent',
  'unmerged',
  'abandoned',
  'waiting',
  'parked',
];
/** Notices of these kinds last as long as their cause does. */
const UNDISMISSABLE_KINDS: NoticeKind[] = ['waiting', 'bundler', 'agent'];

/** A board's notices, which are messages that ask for a person's attention. Only the most urgent are shown at first. */
export function BoardNotices({ board: { id, notices } }: { board: BoardSummary }): ReactNode {
  const [isExpanded, setExpanded] = useState(false);
  if (notices.length === 0) return null;

  const sortedNotices = notices.toSorted((a, b) => KINDS_BY_URGENCY.indexOf(a.kind) - KINDS_BY_URGENCY.indexOf(b.kind));
  const shownNotices = isExpanded ? sortedNotices : sortedNotices.slice(0, COLLAPSED_COUNT);
  return (
    <section className="board-notices" aria-label="Notices">
      <Callout tone="attention">
        <ul tabIndex={0} className={isExpanded ? 'expanded' : ''}>
          {shownNotices.map(({ key, kind, message }) => (
            <li key={key}>
              <HeadlineWithOutput>{message}</HeadlineWithOutput>
              {!UNDISMISSABLE_KINDS.includes(kind) && (
                <CommandButton requires="board.dismiss" onPress={() => client.boards.dismiss(id, { key })}>
                  Dismiss
                </CommandButton>
              )}
            </li>
          ))}
        </ul>
        {notices.length > COLLAPSED_COUNT && (
          <button aria-expanded={isExpanded} onClick={() => setExpanded(!isExpanded)}>
            {isExpanded ? 'Show fewer' : `Show all ${notices.length} notices`}
          </button>
        )}
      </Callout>
    </section>
  );
}

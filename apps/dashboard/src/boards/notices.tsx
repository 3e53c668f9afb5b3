import { useState, type ReactNode } from 'react';
import type { BoardSummary } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Callout } from '../ui/parts.js';
import { Folded } from './output.js';

type Kind = BoardSummary['notices'][number]['kind'];

const SHOWN_AT_FIRST = 2;
/** What stops the whole board comes first. Waiting bundles and parked items show further down the page too. */
const URGENCY: Kind[] = ['fault', 'permission', 'bundler', 'agent', 'unmerged', 'abandoned', 'waiting', 'parked'];
/** Notices of these kinds last as long as their cause, and can't be dismissed. */
const LASTING: Kind[] = ['waiting', 'bundler', 'agent'];

export function BoardNotices({ id, notices }: BoardSummary): ReactNode {
  const [isOpen, setOpen] = useState(false);
  if (notices.length === 0) return null;
  const sorted = notices.toSorted((a, b) => URGENCY.indexOf(a.kind) - URGENCY.indexOf(b.kind));
  return (
    <section className="board-notices" aria-label="Notices">
      <Callout tone="ask">
        <ul tabIndex={0} className={isOpen ? 'all' : ''}>
          {(isOpen ? sorted : sorted.slice(0, SHOWN_AT_FIRST)).map(({ key, kind, message }) => (
            <li key={key}>
              <Folded>{message}</Folded>
              {!LASTING.includes(kind) && (
                <Action need="board.dismiss" run={() => client.boards.dismiss(id, { key })}>
                  Dismiss
                </Action>
              )}
            </li>
          ))}
        </ul>
        {notices.length > SHOWN_AT_FIRST && (
          <button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? 'Show fewer' : `Show all ${notices.length} notices`}
          </button>
        )}
      </Callout>
    </section>
  );
}

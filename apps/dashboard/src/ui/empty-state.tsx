import type { ReactNode } from 'react';
import { useIsPast } from '../routing/moment.js';

const COMMAND_FLAG = /(--\S*)/;

interface EmptyStateProps {
  children: ReactNode;
  /** A CLI command that would put something in the list. */
  cliCommand?: string | undefined;
}

/** Stands in for an empty list. In the past, a fixed sentence replaces both the message and the command. */
export function EmptyState({ children, cliCommand }: EmptyStateProps): ReactNode {
  const isPast = useIsPast();
  return (
    <div className="empty">
      <p>{isPast ? 'There was nothing here at that moment.' : children}</p>
      {cliCommand && !isPast && <code>{wrapFlags(cliCommand)}</code>}
    </div>
  );
}

/**
 * Puts each flag in a span that CSS keeps on one line. A browser would otherwise break the line at a flag's hyphens.
 */
function wrapFlags(command: string): ReactNode {
  // Splitting at a pattern with one group puts the group's matches at the odd indexes.
  return command.split(COMMAND_FLAG).map((part, index) => (index % 2 === 1 ? <span key={index}>{part}</span> : part));
}

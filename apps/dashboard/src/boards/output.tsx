import type { ReactNode } from 'react';
import { ErrorText, Prose } from '../ui/text.js';

/** A board's failures and notices are a line that says what happened, and then a program's output, if there is any. */
export function partsOf(text: string): { headline: string; output: string } {
  const [headline = '', ...rest] = text.trim().split('\n');
  return { headline, output: rest.join('\n').trim() };
}

/** Output is never prose, so even one line of it keeps its backticks. */
export function Output({ children }: { children: string }): ReactNode {
  return children.includes('\n') ? <ErrorText>{children}</ErrorText> : <pre tabIndex={0}>{children}</pre>;
}

/** The headline, which opens to the output. */
export function Folded({ children, className }: { children: string; className?: string }): ReactNode {
  const { headline, output } = partsOf(children);
  if (!output)
    return (
      <p className={className}>
        <Prose>{headline}</Prose>
      </p>
    );
  return (
    <details>
      <summary className={className}>
        <Prose>{headline}</Prose>
      </summary>
      <Output>{output}</Output>
    </details>
  );
}

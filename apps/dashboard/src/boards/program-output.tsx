// A board's failures and notices share one format: a headline that says what happened, and then, on further lines,
// the output of the program that failed, if there is any.

import type { ReactNode } from 'react';
import { CodeBlock, ErrorText, Prose } from '../ui/text.js';

/** Shows the headline, which opens to the output. */
export function HeadlineWithOutput({ children: text, className }: { children: string; className?: string }): ReactNode {
  const { headline, output } = splitHeadline(text);
  if (!output) {
    return (
      <p className={className}>
        <Prose>{headline}</Prose>
      </p>
    );
  }
  return (
    <details>
      <summary className={className}>
        <Prose>{headline}</Prose>
      </summary>
      <ProgramOutput>{output}</ProgramOutput>
    </details>
  );
}

export function ProgramOutput({ children: output }: { children: string }): ReactNode {
  // `ErrorText` would show a single line as prose, and take its backticks for markup.
  return output.includes('\n') ? <ErrorText>{output}</ErrorText> : <CodeBlock>{output}</CodeBlock>;
}

export function splitHeadline(text: string): { headline: string; output: string } {
  const [headline = '', ...outputLines] = text.trim().split('\n');
  return { headline, output: outputLines.join('\n').trim() };
}

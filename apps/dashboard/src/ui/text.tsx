// Shows texts that come from the server, such as messages, errors and programs' output. No HTML in them is rendered.

import type { ReactNode } from 'react';

const MAX_SUMMARY_CHARS = 240;
const BACKTICKED_CODE = /`([^`\n]+)`/;

/** A message in which `backticks` mark code. Everything else stays plain text. */
export function Prose({ children: text }: { children: string }): ReactNode {
  // Splitting at a pattern with one group puts the group's matches at the odd indexes.
  return text.split(BACKTICKED_CODE).map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part));
}

/** Preformatted text. It takes the focus, so that the keyboard can scroll it. */
export function CodeBlock({ children }: { children: string }): ReactNode {
  return <pre tabIndex={0}>{children}</pre>;
}

/** An error in full, with its line breaks. A long error scrolls, and starts scrolled to its end. */
export function ErrorText({ children }: { children: string }): ReactNode {
  const text = children.trim();
  return text.includes('\n') ? <ErrorBlock text={text} /> : <Prose>{text}</Prose>;
}

/** For places with little room. A long or multi-line text shows a one-line summary, which opens to the full text. */
export function CollapsibleText({ children }: { children: string }): ReactNode {
  const text = children.trim();
  const summary = oneLineSummaryOf(text);
  if (summary === text) return <Prose>{text}</Prose>;
  return (
    <details className="collapsible-text">
      <summary>
        <Prose>{summary}</Prose>
      </summary>
      <ErrorBlock text={text} />
    </details>
  );
}

function ErrorBlock({ text }: { text: string }): ReactNode {
  return (
    <pre className="error-text" tabIndex={0}>
      <span>{text}</span>
    </pre>
  );
}

/**
 * Shortens a text to one line. Both ends are kept, since some programs name an error's cause first, and others last.
 */
export function oneLineSummaryOf(text: string): string {
  const lines = text.trim().split('\n');
  if (lines.length === 1) return truncateMiddle(text.trim(), MAX_SUMMARY_CHARS);

  const firstAndLast = [lines[0], lines.at(-1)];
  return firstAndLast.map((line = '') => truncateMiddle(line.trim(), MAX_SUMMARY_CHARS / 2)).join(' … ');
}

function truncateMiddle(line: string, maxChars: number): string {
  if (line.length <= maxChars) return line;
  return `${line.slice(0, maxChars / 2)}…${line.slice(-maxChars / 2)}`;
}

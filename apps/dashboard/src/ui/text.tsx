import type { ReactNode } from 'react';

const SHORT_CHARS = 240;

/** A message in which `backticks` mark code. Everything else stays text. */
export function Prose({ children }: { children: string }): ReactNode {
  // Splitting at a pattern with one group puts the group's matches at the odd places.
  return children.split(/`([^`\n]+)`/).map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part));
}

function shortened(line: string, chars: number): string {
  return line.length <= chars ? line : `${line.slice(0, chars / 2)}…${line.slice(-chars / 2)}`;
}

/** An error in one line. Both ends are kept, since some programs name the cause first and others last. */
export function gistOf(error: string): string {
  const lines = error.trim().split('\n');
  if (lines.length === 1) return shortened(error.trim(), SHORT_CHARS);
  return [lines[0], lines.at(-1)].map((line = '') => shortened(line.trim(), SHORT_CHARS / 2)).join(' … ');
}

/**
 * An error, whole and with its lines. A long one scrolls, and opens at its end.
 * Where room is short, `folded` shows its gist, which opens to the whole.
 */
export function ErrorText({ children, folded }: { children: string; folded?: boolean }): ReactNode {
  const text = children.trim();
  const gist = gistOf(text);
  const fitsAsProse = folded ? gist === text : !text.includes('\n');
  if (fitsAsProse) return <Prose>{text}</Prose>;
  const whole = (
    <pre className="error-text" tabIndex={0}>
      <span>{text}</span>
    </pre>
  );
  if (!folded) return whole;
  return (
    <details className="folded-error">
      <summary>
        <Prose>{gist}</Prose>
      </summary>
      {whole}
    </details>
  );
}

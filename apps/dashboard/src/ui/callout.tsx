import type { ReactNode } from 'react';
import { ErrorText } from './text.js';
import { ToneIcon, type Tone } from './tone.js';

/** A message in a tinted box, with the icon of its tone. */
export function Callout({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <div className={`callout ${tone}`}>
      <ToneIcon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

/** A callout for an error's text, which may have many lines. */
export function ErrorCallout({ tone = 'bad', children }: { tone?: Tone; children: string }): ReactNode {
  return (
    <Callout tone={tone}>
      <ErrorText>{children}</ErrorText>
    </Callout>
  );
}

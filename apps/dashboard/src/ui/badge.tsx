import type { ReactNode } from 'react';
import { ToneIcon, toneOf, type Tone } from './tone.js';

/** A state's name in a coloured pill, with an icon. The tone follows from the state unless it is given. */
export function Badge({ state, tone = toneOf(state) }: { state: string; tone?: Tone | undefined }): ReactNode {
  return (
    <span className={`badge ${tone}`}>
      <ToneIcon tone={tone} />
      {state}
    </span>
  );
}

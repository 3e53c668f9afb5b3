import type { ReactNode } from 'react';

/** Each tone has a shape of its own, so that no state is told by its colour alone. */
const SHAPES = {
  live: 'M4 2.5v9l7.5-4.5z',
  good: 'M1.8 7.6l1.4-1.4 2.3 2.3 5.3-5.3 1.4 1.4-6.7 6.7z',
  busy: 'M3 2h8v2L8.2 7 11 10v2H3v-2l2.8-3L3 4z',
  held: 'M3 2.5h3v9H3zM8 2.5h3v9H8z',
  ask: 'M7 1l6.5 11.5H.5zM6.25 5.2v3.8h1.5V5.2zm0 4.7v1.5h1.5V9.9z',
  bad: 'M3.6 2.2L7 5.6l3.4-3.4 1.4 1.4L8.4 7l3.4 3.4-1.4 1.4L7 8.4l-3.4 3.4-1.4-1.4L5.6 7 2.2 3.6z',
  rest: 'M3 3h8v8H3z',
  none: 'M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zm0 1.5a3 3 0 110 6 3 3 0 010-6z',
};
export type Tone = keyof typeof SHAPES;

const STATES: Record<Tone, string> = {
  live: 'running replying writing working',
  good: 'succeeded merged completed done active healthy valid current allowed reused',
  busy: 'starting stopping queued waiting importing assigned landed bundled open rebuilding behind',
  held: 'paused split draft',
  ask: 'asking asked parked notice',
  bad: 'failed rejected stalled unhealthy denied interrupted',
  rest: 'stopped cancelled aborted revoked expired retired dissolved removed',
  none: '',
};
const TONES = new Map(
  Object.entries(STATES).flatMap(([tone, states]) => states.split(' ').map((state) => [state, tone as Tone])),
);

export function toneOf(state: string): Tone {
  return TONES.get(state) ?? 'none';
}

export function Icon({ tone }: { tone: Tone }): ReactNode {
  return (
    <svg className={`icon ${tone}`} viewBox="0 0 14 14" width="14" height="14" aria-hidden="true">
      <path d={SHAPES[tone]} fillRule="evenodd" />
    </svg>
  );
}

export function Badge({ state, tone = toneOf(state) }: { state: string; tone?: Tone | undefined }): ReactNode {
  return (
    <span className={`badge ${tone}`}>
      <Icon tone={tone} />
      {state}
    </span>
  );
}

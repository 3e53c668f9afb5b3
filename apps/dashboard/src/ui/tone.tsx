import type { ReactNode } from 'react';

/** How a status looks. Each tone has an icon here, and a CSS class of the same name that sets its colours. */
export type Tone = 'live' | 'good' | 'pending' | 'paused' | 'attention' | 'bad' | 'ended' | 'neutral';

/** The states of all kinds of entity, by the tone that they are shown in. */
const STATES_BY_TONE: Record<Tone, string[]> = {
  live: ['running', 'replying', 'writing', 'working'],
  good: ['succeeded', 'merged', 'completed', 'done', 'active', 'healthy', 'valid', 'current', 'allowed', 'reused'],
  pending: [
    'starting',
    'stopping',
    'queued',
    'retrying',
    'waiting',
    'importing',
    'assigned',
    'landed',
    'bundled',
    'open',
    'rebuilding',
    'behind',
  ],
  paused: ['paused', 'split', 'draft'],
  attention: ['asking', 'asked', 'parked', 'notice'],
  bad: ['failed', 'rejected', 'stalled', 'unhealthy', 'denied', 'interrupted'],
  ended: ['stopped', 'cancelled', 'aborted', 'revoked', 'expired', 'retired', 'dissolved', 'removed'],
  neutral: [],
};

const TONE_BY_STATE = new Map<string, Tone>();
for (const [tone, states] of Object.entries(STATES_BY_TONE)) {
  for (const state of states) TONE_BY_STATE.set(state, tone as Tone);
}

/** Each tone has a shape of its own, so that nobody has to tell states apart by colour alone. */
const ICON_PATHS: Record<Tone, string> = {
  live: 'M4 2.5v9l7.5-4.5z', // play
  good: 'M1.8 7.6l1.4-1.4 2.3 2.3 5.3-5.3 1.4 1.4-6.7 6.7z', // tick
  pending: 'M3 2h8v2L8.2 7 11 10v2H3v-2l2.8-3L3 4z', // hourglass
  paused: 'M3 2.5h3v9H3zM8 2.5h3v9H8z', // two bars
  attention: 'M7 1l6.5 11.5H.5zM6.25 5.2v3.8h1.5V5.2zm0 4.7v1.5h1.5V9.9z', // warning triangle
  bad: 'M3.6 2.2L7 5.6l3.4-3.4 1.4 1.4L8.4 7l3.4 3.4-1.4 1.4L7 8.4l-3.4 3.4-1.4-1.4L5.6 7 2.2 3.6z', // cross
  ended: 'M3 3h8v8H3z', // square
  neutral: 'M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zm0 1.5a3 3 0 110 6 3 3 0 010-6z', // ring
};

export function toneOf(state: string): Tone {
  return TONE_BY_STATE.get(state) ?? 'neutral';
}

export function ToneIcon({ tone }: { tone: Tone }): ReactNode {
  return (
    <svg className={`icon ${tone}`} viewBox="0 0 14 14" width="14" height="14" aria-hidden="true">
      <path d={ICON_PATHS[tone]} fillRule="evenodd" />
    </svg>
  );
}

import type { ReactNode } from 'react';
import { useCell, useClock } from './live/cell.js';
import { setParams, useRoute } from './live/route.js';
import { online, session } from './live/session.js';
import { Icon } from './ui/badge.js';
import { ago, clock } from './ui/format.js';
import { useParam } from './ui/parts.js';
import { TimeField } from './ui/time-field.js';

const SPANS: Record<string, number> = { '15 min': 900_000, '1 hour': 3_600_000, '1 day': 86_400_000, all: Infinity };
const SHORTEST_MS = 30_000;
const STEPS = 300;

/** Where the chosen span begins if it ends at this time. It reaches no further back than the log does. */
export function useStartMs(endMs: number): number {
  const [{ span = '' }, now] = [useRoute().params, useCell(session)];
  const beganMs = now.state === 'open' ? now.beganMs - 1000 : 0;
  return Math.min(endMs - SHORTEST_MS, Math.max(beganMs, endMs - (Number(SPANS[span]) || 900_000)));
}

export function TimeBar(): ReactNode {
  const [at, setAt] = useParam('at');
  const { params, position, unusableAt } = useRoute();
  const [nowMs, connected] = [useClock(), useCell(online)];
  const atMs = at ? Date.parse(at) : nowMs;
  const startMs = Math.min(useStartMs(nowMs), atMs);
  const stepMs = (nowMs - startMs) / STEPS;
  const moveTo = (ms: number): void => setAt(ms > 0 && ms < nowMs ? new Date(ms).toISOString() : '');
  const backToNow = (): void => {
    // A time that was typed an instant ago must not follow.
    setAt('');
    setParams({ at: undefined });
  };
  return (
    <section className={`time ${at ? 'past' : ''}`} aria-label="Time">
      <p role="status" className={connected ? '' : 'bad'}>
        <Icon tone={!connected ? 'bad' : at ? 'held' : 'live'} />
        {!connected ? 'Reconnecting…' : at || position !== undefined ? 'The past, read-only' : 'Live'}
        {unusableAt && ' (the address’s “at” is no past time or position)'}
      </p>
      <input
        type="range"
        aria-label="Rewind"
        aria-valuetext={at ? clock(at) : 'Now'}
        min={-STEPS}
        max={0}
        value={Math.round((atMs - nowMs) / stepMs)}
        onChange={({ target }) => moveTo(nowMs + target.valueAsNumber * stepMs)}
      />
      {at ? (
        <>
          <TimeField
            aria-label="Moment"
            title={ago(at, nowMs)}
            valueMs={atMs}
            accepts={(ms) => ms > 0 && ms < nowMs}
            onChange={moveTo}
          />
          <button className="primary" onClick={backToNow}>
            Back to now
          </button>
        </>
      ) : (
        <label className="muted">
          Drag to rewind, over{' '}
          <select value={params.span ?? '15 min'} onChange={({ target }) => setParams({ span: target.value })}>
            {Object.keys(SPANS).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
    </section>
  );
}

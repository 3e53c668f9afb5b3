import type { ReactNode } from 'react';
import { onlineStore } from '../api/client.js';
import { setParams } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { DEFAULT_SPAN, SPANS_MS, useSpanStartMs } from '../routing/time-span.js';
import { useDebouncedParam } from '../routing/use-debounced-param.js';
import { useClockMs } from '../state/clock.js';
import { useStore } from '../state/store.js';
import { formatAgo, formatTime } from '../ui/format.js';
import { TimeField } from '../ui/time-field.js';
import { ToneIcon } from '../ui/tone.js';

const SLIDER_STEPS = 300;

/**
 * The bar above every page. It says whether the dashboard is live, and its slider rewinds all pages to a past moment,
 * by setting `at` in the address.
 */
export function TimeBar(): ReactNode {
  const [at, setAt] = useDebouncedParam('at');
  const nowMs = useClockMs();
  const spanStartMs = useSpanStartMs(nowMs);

  const shownMs = at ? Date.parse(at) : nowMs;
  const sliderStartMs = Math.min(spanStartMs, shownMs);
  const stepMs = (nowMs - sliderStartMs) / SLIDER_STEPS;
  const isPastTime = (ms: number): boolean => ms > 0 && ms < nowMs;
  const rewindTo = (ms: number): void => setAt(isPastTime(ms) ? new Date(ms).toISOString() : '');
  const backToNow = (): void => {
    // This replaces a debounced time that is still on its way to the address, and would rewind the page again.
    setAt('');
    setParams({ at: undefined });
  };

  return (
    <section className={`time-bar ${at ? 'past' : ''}`} aria-label="Time">
      <LiveStatus at={at} />
      <input
        type="range"
        aria-label="Rewind"
        aria-valuetext={at ? formatTime(at) : 'Now'}
        min={-SLIDER_STEPS}
        max={0}
        value={Math.round((shownMs - nowMs) / stepMs)}
        onChange={({ target }) => rewindTo(nowMs + target.valueAsNumber * stepMs)}
      />
      {at ? (
        <>
          <TimeField
            aria-label="Moment"
            title={formatAgo(at, nowMs)}
            valueMs={shownMs}
            accepts={isPastTime}
            onChange={rewindTo}
          />
          <button className="primary" onClick={backToNow}>
            Back to now
          </button>
        </>
      ) : (
        <SpanSelect />
      )}
    </section>
  );
}

function LiveStatus({ at }: { at: string }): ReactNode {
  const { position, invalidAt } = useRoute();
  const isOnline = useStore(onlineStore);
  const isPast = at !== '' || position !== undefined;
  const onlineTone = at ? 'paused' : 'live';
  const onlineText = isPast ? 'The past, read-only' : 'Live';
  return (
    <p role="status" className={isOnline ? '' : 'bad'}>
      <ToneIcon tone={isOnline ? onlineTone : 'bad'} />
      {isOnline ? onlineText : 'Reconnecting…'}
      {invalidAt && ' (the address’s “at” is no past time or position)'}
    </p>
  );
}

function SpanSelect(): ReactNode {
  const { span = DEFAULT_SPAN } = useRoute().params;
  return (
    <label className="muted">
      Drag to rewind, over{' '}
      <select value={span} onChange={({ target }) => setParams({ span: target.value })}>
        {Object.keys(SPANS_MS).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  );
}

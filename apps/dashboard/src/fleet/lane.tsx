import { useEffect, useState, type ReactNode } from 'react';
import type { HistoryItem } from 'wakeline/browser';
import { freshly } from '../live/load.js';
import { useAt, useNowMs } from '../live/route.js';
import { client, listen } from '../live/session.js';
import { useStartMs } from '../time-bar.js';
import { toneOf } from '../ui/badge.js';
import { clock } from '../ui/format.js';

const MOVED = 'wakeline.agent.transitioned.v1';
const MOST_MOVES = 100;
const EARLIER = 'earlier moves not drawn';
/** A row that is only scrolled past asks for nothing. */
const SETTLE_MS = 120;

interface Move {
  position: number;
  atMs: number;
  state: string;
}

function useMoves(id: string): Move[] {
  const at = useAt();
  const [moves, setMoves] = useState<Move[]>([]);
  useEffect(() => {
    let known = new Map<number, Move>();
    let timer: number | undefined;
    const add = (items: HistoryItem[], into: typeof known): void => {
      if (into !== known) return;
      for (const { position, event } of items)
        known.set(position, { position, atMs: Date.parse(event.time), state: String(event.data.to) });
      const all = [...known.values()].sort((a, b) => a.position - b.position);
      for (const { position } of all.splice(0, all.length - MOST_MOVES)) known.delete(position);
      setMoves(all);
    };
    const read = (position: number, into: typeof known): void =>
      void freshly(position, (fresh) =>
        client.agents.events(id, { ...fresh, at, type: MOVED, newestFirst: true, limit: MOST_MOVES }),
      ).then(
        ({ items }) => add(items, into),
        // The page says what is wrong. The lane only tries again.
        () => into === known && (timer = window.setTimeout(read, 5000, position, into)),
      );
    const end = listen({
      reset: (position) => (
        clearTimeout(timer),
        (timer = window.setTimeout(read, SETTLE_MS, position, (known = new Map())))
      ),
      event: (item, subject) => void (subject.id === id && !at && item.event.type === MOVED && add([item], known)),
    });
    return () => (end(), clearTimeout(timer), void (known = new Map()));
  }, [id, at]);
  return moves;
}

/** An agent's states over the span that is shown. Each has its own height or pattern, as well as its colour. */
export function Lane({ id }: { id: string }): ReactNode {
  const [moves, nowMs] = [useMoves(id), useNowMs()];
  const moment = useAt();
  const startMs = useStartMs(nowMs);
  const place = (ms: number): number => Math.max(0, Math.min(100, (100 * (ms - startMs)) / (nowMs - startMs)));
  const past = moves.filter(({ atMs }) => !moment || atMs <= nowMs);
  const shown = past.filter((_, at) => (past[at + 1]?.atMs ?? Infinity) > startMs);
  const knownFromMs = moves.length === MOST_MOVES ? (moves[0]?.atMs ?? 0) : 0;
  const states = shown.slice(-5).map(({ state }) => state);
  return (
    <div className="lane" role="img" aria-label={`Lately: ${states.join(', ') || 'no change of state'}`}>
      {knownFromMs > startMs && (
        <span className="earlier" style={{ width: `${place(knownFromMs)}%` }} title={EARLIER}>
          {EARLIER}
        </span>
      )}
      {shown.map(({ position, atMs, state }, at) => (
        <i
          key={position}
          className={toneOf(state)}
          title={`${state} from ${clock(atMs)}`}
          style={{ left: `min(${place(atMs)}%, 100% - 3px)`, right: `${100 - place(shown[at + 1]?.atMs ?? nowMs)}%` }}
        />
      ))}
    </div>
  );
}

export function Axis(): ReactNode {
  const [nowMs, at] = [useNowMs(), useAt()];
  const startMs = useStartMs(nowMs);
  return (
    <div className="axis" aria-hidden="true">
      <span>{clock(startMs)}</span>
      <span>{clock((startMs + nowMs) / 2)}</span>
      <span>{at ? clock(at) : 'now'}</span>
    </div>
  );
}

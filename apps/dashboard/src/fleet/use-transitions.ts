import { useEffect, useState } from 'react';
import type { HistoryItem } from 'wakeline/browser';
import { client } from '../api/client.js';
import { readFresh } from '../api/freshness.js';
import { subscribeToLog } from '../api/live-events.js';
import { usePastTime } from '../routing/moment.js';

const TRANSITION_EVENT_TYPE = 'wakeline.agent.transitioned.v1';
export const MAX_TRANSITIONS = 100;
/** The first query waits this long, so that a row that is only scrolled past sends no query. */
const READ_DELAY_MS = 120;
const RETRY_DELAY_MS = 5000;

export interface Transition {
  /** Its event's position in the log. */
  position: number;
  atMs: number;
  /** The state that the agent entered. */
  state: string;
}

/** An agent's latest transitions up to the moment that is shown, oldest first. It is the data of a `StateTimeline`. */
export function useTransitions(agentId: string): Transition[] {
  const at = usePastTime();
  const [transitions, setTransitions] = useState<Transition[]>([]);

  useEffect(() => {
    let history: TransitionHistory | undefined;
    const unsubscribe = subscribeToLog({
      onReset(position) {
        history?.stop();
        history = new TransitionHistory(agentId, at, setTransitions);
        history.scheduleRead(position, READ_DELAY_MS);
      },
      onEvent(item, entity) {
        if (entity.id === agentId && !at && item.event.type === TRANSITION_EVENT_TYPE) history?.add([item]);
      },
    });
    return () => {
      unsubscribe();
      history?.stop();
    };
  }, [agentId, at]);

  return transitions;
}

/** Merges the transitions that one query returns with those that arrive live. The two may overlap. */
class TransitionHistory {
  private readonly byPosition = new Map<number, Transition>();
  private timer: number | undefined;
  /** A query that is answered after `stop` must not change the timeline. */
  private isStopped = false;

  constructor(
    private readonly agentId: string,
    private readonly at: string | undefined,
    private readonly onChange: (transitions: Transition[]) => void,
  ) {}

  scheduleRead(minPosition: number, delayMs: number): void {
    if (!this.isStopped) this.timer = window.setTimeout(() => this.read(minPosition), delayMs);
  }

  add(items: HistoryItem[]): void {
    if (this.isStopped) return;
    for (const { position, event } of items) {
      this.byPosition.set(position, { position, atMs: Date.parse(event.time), state: String(event.data.to) });
    }

    const oldestFirst = [...this.byPosition.values()].sort((a, b) => a.position - b.position);
    for (const { position } of oldestFirst.slice(0, -MAX_TRANSITIONS)) this.byPosition.delete(position);
    this.onChange(oldestFirst.slice(-MAX_TRANSITIONS));
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private read(minPosition: number): void {
    const filter = { at: this.at, type: TRANSITION_EVENT_TYPE, newestFirst: true, limit: MAX_TRANSITIONS };
    readFresh(minPosition, (freshness) => client.agents.events(this.agentId, { ...freshness, ...filter })).then(
      ({ items }) => this.add(items),
      // The page's own query reports what is wrong, so the timeline only tries again.
      () => this.scheduleRead(minPosition, RETRY_DELAY_MS),
    );
  }
}

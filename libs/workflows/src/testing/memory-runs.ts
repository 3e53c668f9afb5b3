import { eventType, fireTimer, notFoundError, run, WakelineError } from '@wakeline/domain';
import type { Change, CloudEvent, Command, CommandResult, Effects, HistoryItem } from '@wakeline/domain';
import type { Kind, RunRecord } from '@wakeline/domain';

type Decider = Pick<Command<RunRecord>, 'create' | 'decide'>;

const kind: Kind<RunRecord> = run;

/** No agent is paused, no restore or throttle holds the workers, and there are no blueprints. */
const FACTS = { agent: undefined, workersHeld: false, throttleRefusal: null, startingPoint: {}, inputHash: '' };

/**
 * Runs, in memory, on a clock that only moves when it is told to. Every change is decided and folded by the same code
 * as in lifecycle, so a workflow meets the same rules in a test as in production.
 */
export class MemoryRuns {
  nowMs = Date.now();
  readonly states = new Map<string, RunRecord>();
  private readonly histories = new Map<string, HistoryItem[]>();
  private lastPosition = 0;

  constructor(private readonly onChange: (state: RunRecord) => void) {}

  /** When the earliest sleep or timeout of any run is due. */
  get nextDueMs(): number | undefined {
    const timers = [...this.states.values()].flatMap((state) => kind.timers?.(state) ?? []);
    return timers.length > 0 ? timers.reduce((earliest, { dueMs }) => Math.min(earliest, dueMs), Infinity) : undefined;
  }

  eventsAfter(id: string, position: number): HistoryItem[] {
    return this.histories.get(id)?.filter((item) => item.position > position) ?? [];
  }

  execute(id: string, command: Decider, input: unknown, caller: string): CommandResult<RunRecord> {
    const before = this.states.get(id);
    const context = { id, nowMs: this.nowMs, via: 'nats', caller, facts: FACTS } as const;
    const decision = before ? command.decide(before, input, context) : command.create?.(input, context);
    if (decision?.outcome === 'refuse') throw new WakelineError(decision.code, decision.detail, decision);

    const changes = decision?.outcome === 'emit' ? decision.changes : [];
    const events = changes.map((change) => this.append(id, change, caller));
    const state = this.states.get(id);
    if (!state) throw notFoundError(run.name, id);
    if (events.length > 0) this.onChange(state);

    const position = this.histories.get(id)?.at(-1)?.position ?? 0;
    return { id, input, facts: FACTS, before, state, event: events.at(-1) ?? null, position, revision: state.revision };
  }

  /** Does what lifecycle's sweeper would do next. It returns false if no timer is due and no outbox has an item. */
  async doPendingWork(): Promise<boolean> {
    for (const state of this.states.values()) {
      const [item] = kind.outbox?.pendingItems(state) ?? [];
      const receipt = item && (await kind.outbox?.deliver(item, state, this.effects()));
      const decide: Decider['decide'] = (current, _, context) =>
        receipt && kind.outbox
          ? kind.outbox.settle(current, receipt)
          : fireTimer(kind.timers?.(current) ?? [], context);
      if (this.execute(state.id, { decide }, {}, 'sweeper').event) return true;
    }
    return false;
  }

  /** The outbox of a run only sends commands to other runs. */
  private effects(): Effects {
    const send = (_kind: unknown, id: string, command: Decider, input: unknown): Promise<CommandResult> =>
      Promise.resolve().then(() => this.execute(id, command, input, 'courier'));
    return { send } as unknown as Effects;
  }

  private append(id: string, change: Change, caller: string): CloudEvent {
    const history = this.histories.get(id) ?? [];
    const event: CloudEvent = {
      specversion: '1.0',
      id: crypto.randomUUID(),
      source: `/${run.plural}/${id}`,
      type: eventType(run.name, change.name),
      time: new Date(this.nowMs).toISOString(),
      revision: history.length + 1,
      authid: caller,
      data: change.data,
    };
    this.lastPosition++;
    history.push({ position: this.lastPosition, event });
    this.histories.set(id, history);
    this.states.set(id, kind.fold(this.states.get(id), change, event));
    return event;
  }
}

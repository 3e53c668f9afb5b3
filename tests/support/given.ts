import { eventType, fireTimer, readChange, validate } from '@wakeline/domain';
import type { Cause, Change, CloudEvent, Context, Decision, Kind } from '@wakeline/domain';

const T0 = Date.parse('2026-01-01T00:00:00.000Z');

function frozen<T>(value: T): T {
  if (typeof value === 'object' && value && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

/** Runs commands through a kind's decider and fold, with a clock, a caller and facts that only the test sets. */
export class Given<State> {
  state: State | undefined;
  ms = 0;
  facts: object = {};
  who: Pick<Context, 'caller' | 'role'> = { caller: 'ops', role: 'admin' };
  readonly events: CloudEvent[] = [];

  constructor(
    private readonly kind: Kind<State>,
    private readonly id: string,
  ) {}

  /** Besides the kind's commands, it takes the sweeper's: `expire` ends a lease, and `fire` runs a timer that is due. */
  when(verb: string, input: object = {}): Decision | undefined {
    const { kind, state, id, facts } = this;
    const context = { id, nowMs: T0 + this.ms, via: 'nats', facts, ...this.who } as const;
    if (verb === 'fire') return state ? fireTimer(kind.timers?.(state) ?? [], context.nowMs) : undefined;
    if (verb === 'expire') {
      const { lease, restore } = input as { lease: string; restore?: Cause };
      return state ? kind.lease?.expire(state, lease, restore) : undefined;
    }
    const command = kind.commands[verb];
    if (!command) throw new Error(`There is no verb ${verb}`);
    const valid = validate(command.input, input);
    return state ? command.decide(state, valid, context) : command.create?.(valid, context);
  }

  /** A command that must not be refused. */
  do(verb: string, input?: object): this {
    const decision = this.when(verb, input);
    if (!decision || decision.outcome === 'refuse') throw new Error(`${verb} was refused: ${decision?.detail}`);
    if (decision.outcome === 'emit') decision.changes.forEach((change) => this.store(change));
    return this;
  }

  /** Stores a change as its event would be read back from the log. */
  store({ name, data }: Change): this {
    const { kind, id, events } = this;
    const revision = events.length + 1;
    const event: CloudEvent = {
      specversion: '1.0',
      id: `e${revision}`,
      source: `/${kind.plural}/${id}`,
      type: eventType(kind.name, name),
      time: new Date(T0 + this.ms).toISOString(),
      revision,
      authid: this.who.caller,
      data: JSON.parse(JSON.stringify(data)) as Change['data'],
    };
    const change = readChange(kind.name, event);
    if (typeof change === 'string') throw new Error(`The event ${name} can't be read`);
    events.push(event);
    // Lifecycle folds an event before it knows that the append succeeds, and views keep states between commits.
    this.state = frozen(kind.fold(this.state, change, event));
    return this;
  }
}

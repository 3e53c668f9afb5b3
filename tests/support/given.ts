import { eventType, fireTimer, readChange, validate } from '@wakeline/domain';
import type { Cause, Change, CloudEvent, DecisionContext, Decision, Kind } from '@wakeline/domain';

const START_MS = Date.parse('2026-01-01T00:00:00.000Z');

function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value && !Object.isFrozen(value)) {
    Object.freeze(value);
    Object.values(value).forEach(deepFreeze);
  }
  return value;
}

/**
 * Tests one entity's decisions, with no log: it runs commands through a kind's decider and fold. The test sets the
 * clock, the caller and the facts.
 */
export class Given<State> {
  state: State | undefined;
  /** The clock, in milliseconds since `START_MS`. */
  ms = 0;
  facts: object = {};
  /** The caller of the next commands. */
  who: Pick<DecisionContext, 'caller' | 'role'> = { caller: 'ops', role: 'admin' };
  readonly events: CloudEvent[] = [];

  constructor(
    private readonly kind: Kind<State>,
    private readonly id: string,
  ) {}

  /**
   * Returns the decision for a command, and stores nothing. It also takes two verbs for what the sweeper does: `expire`
   * ends a lease, and `fire` runs a timer that is due.
   */
  when(verb: string, input: object = {}): Decision | undefined {
    const { kind, state, id, facts } = this;
    const context = { id, nowMs: START_MS + this.ms, via: 'nats', facts, ...this.who } as const;
    if (verb === 'fire') return state ? fireTimer(kind.timers?.(state) ?? [], context) : undefined;
    if (verb === 'expire') {
      const { lease, restore } = input as { lease: string; restore?: Cause };
      return state ? kind.lease?.expire(state, lease, restore) : undefined;
    }

    const command = kind.commands[verb];
    if (!command) throw new Error(`There is no verb ${verb}`);
    const validInput = validate(command.input, input);
    return state ? command.decide(state, validInput, context) : command.create?.(validInput, context);
  }

  /** Decides a command and stores its events. Throws if the command is refused. */
  do(verb: string, input?: object): this {
    const decision = this.when(verb, input);
    if (!decision || decision.outcome === 'refuse') throw new Error(`${verb} was refused: ${decision?.detail}`);
    if (decision.outcome === 'emit') decision.changes.forEach((change) => this.store(change));
    return this;
  }

  /** Adds a change to the history, and folds it as its event would be read back from the log. */
  store({ name, data }: Change): this {
    const { kind, id, events } = this;
    const revision = events.length + 1;
    const event: CloudEvent = {
      specversion: '1.0',
      id: `e${revision}`,
      source: `/${kind.plural}/${id}`,
      type: eventType(kind.name, name),
      time: new Date(START_MS + this.ms).toISOString(),
      revision,
      authid: this.who.caller,
      data: JSON.parse(JSON.stringify(data)) as Change['data'],
    };
    const change = readChange(kind.name, event);
    if (typeof change === 'string') throw new Error(`The event ${name} can't be read`);
    events.push(event);
    // A fold must not mutate a state: lifecycle folds an event before it knows that the append succeeds, and views keep
    // states between commits.
    this.state = deepFreeze(kind.fold(this.state, change, event));
    return this;
  }
}

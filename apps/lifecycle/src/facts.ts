import { Inject, Injectable } from '@nestjs/common';
import {
  agent,
  canonical,
  conversation,
  conversationWantedBy,
  dayOf,
  hourOf,
  Id,
  persona,
  run,
  settings,
  system,
  SYSTEM_ID,
} from '@wakeline/domain';
import type { Called, Delivery, Kind, PersonaRecord, SettingsSummary } from '@wakeline/domain';
import type {
  AgentFacts,
  AgentRecord,
  BlueprintFacts,
  BlueprintRecord,
  ConversationFacts,
  ConversationRecord,
} from '@wakeline/domain';
import type { BoardFacts, RunFacts, RunRecord, SettingsRecord, Start, SystemSummary } from '@wakeline/domain';
import { DraftStore, sha256 } from '@wakeline/log';
import { askJson, Connection, SPENT } from '@wakeline/service';
import { Blueprints } from './blueprints.js';
import { Entities, unlessQuarantined } from './entities.js';
import { isCallRecorded } from './run-history.js';
import type { Request, Task } from './task.js';

/** Without the state, `runs` has no earlier ones, and leaves those to be settled by a later command. */
const STATE_OPTIONAL = ['taker', 'runs', 'servedConversation'];
const SAMPLED_RUNS = 2;
const MAX_READ_RUNS = 256;

type All = AgentFacts & ConversationFacts & RunFacts & BlueprintFacts & BoardFacts & { personas: PersonaRecord[] };
/** Each takes the entity's state, if it has one yet, the command's input, and the entity's id. */
type Readers = { [Name in keyof All]-?: (state: never, input: never, id: string) => All[Name] | Promise<All[Name]> };

/** Reads what a command declares that it needs to know beyond its own entity. */
@Injectable()
export class Facts {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(DraftStore) private readonly drafts: DraftStore,
    @Inject(Blueprints) private readonly blueprints: Blueprints,
  ) {}

  /** Reads an agent that would take work while its command waits for its turn. On a busy board it would hold up the line. */
  ahead(names: readonly string[] = [], input: unknown): Promise<object> | undefined {
    return names.includes('taker') ? this.read(['taker'], undefined, { input, id: '' }) : undefined;
  }

  async of({ request: { id, command, input, facts }, ahead }: Task, state: unknown): Promise<unknown> {
    const names = command.reads?.(input);
    return names ? this.read(names, state, { input, id }, (await ahead) ?? (facts as object | undefined)) : facts;
  }

  /** The same for a command that goes along with an earlier one. Nothing, unless its facts can do without the state. */
  async beside(task: Task): Promise<{ facts: unknown } | undefined> {
    const { command, input } = task.request;
    const can = command.reads?.(input).every((name) => STATE_OPTIONAL.includes(name)) ?? true;
    return can ? { facts: await this.of(task, undefined) } : undefined;
  }

  private async read(
    names: readonly string[],
    state: unknown,
    { input, id }: Pick<Request, 'input' | 'id'>,
    known: object = {},
  ): Promise<object> {
    const read = async (name: string): Promise<[string, unknown]> => [
      name,
      await this.readers[name as keyof Readers](state as never, input as never, id),
    ];
    return { ...known, ...Object.fromEntries(await Promise.all(names.filter((name) => !(name in known)).map(read))) };
  }

  private async agent(id: string | undefined): Promise<AgentRecord | undefined> {
    return id
      ? ((await this.entities.load(agent, id).catch(() => undefined))?.state as AgentRecord | undefined)
      : undefined;
  }

  private async settings(pool: string): Promise<SettingsSummary> {
    return settings.summarize((await this.entities.read(settings, { id: pool })) as SettingsRecord);
  }

  /** Those that there are. */
  private async all<State>(kind: Kind<State>, ids: readonly string[]): Promise<State[]> {
    const loaded = await Promise.all(
      [...new Set(ids)].map((id) => this.entities.load(kind, id).catch(unlessQuarantined)),
    );
    return loaded.flatMap((entity) => (entity ? (entity.state as State) : []));
  }

  /**
   * The open runs that are worth reading, since reading all for each new one would cost their number squared. A run that
   * the cache has as reflecting may have ended on another replica, so the oldest and a random few are read anyway.
   */
  private maybeSettled(open: string[]): string[] {
    const phaseOf = (id: string): unknown => (this.entities.cached(run, id)?.state as RunRecord | undefined)?.phase;
    const isSampled = (index: number): boolean => index < SAMPLED_RUNS || Math.random() * open.length < SAMPLED_RUNS;
    return open.filter((id, index) => isSampled(index) || phaseOf(id) !== 'reflecting').slice(0, MAX_READ_RUNS);
  }

  private readonly readers: Readers = {
    budget: async ({ pool, owner }: ConversationRecord) => {
      const given = await this.settings(pool);
      if (given.ownerTokensPerDay + given.rateLimit === 0) return { settings: given, spentToday: 0 };
      const { nats, log } = this.connection;
      const input = { owner, day: dayOf(Date.now()), hour: hourOf(Date.now()), minPosition: await log.end() };
      const spent = await askJson<{ tokens: number; thisHour?: number }>(nats, 'persistence', SPENT, input);
      return { settings: given, spentToday: spent.tokens, spentThisHour: spent.thisHour ?? 0 };
    },
    settings: (state: { pool: string } | undefined, input: { pool: string }) => this.settings((state ?? input).pool),
    personas: (_, input: { persona?: string; personas?: string[] }) =>
      this.all<PersonaRecord>(persona, input.personas ?? [input.persona ?? '']),
    senders: ({ inbox }: ConversationRecord, { from }: Delivery) =>
      this.all(conversation, [from, ...Object.keys(inbox).map((key) => key.slice(0, key.indexOf('.')))]),
    workersHeld: async () => {
      // Only a restore holds them, so an installation that never had one pays for no read.
      if (!(await this.connection.gate.pass())) return false;
      return ((await this.entities.read(system, { id: SYSTEM_ID })) as SystemSummary).workersHeld;
    },
    // Before a conversation's first claim, its agent is the one that the claim proposes.
    agent: (state: ConversationRecord | RunRecord, input: { agent?: string }) => this.agent(state.agent ?? input.agent),
    servedConversation: async (known: AgentRecord | undefined, profile: AgentRecord, id) => {
      const wanted = known ? undefined : conversationWantedBy(id, profile);
      if (!Id.safeParse(wanted).success) return undefined;
      const [served] = await this.all<ConversationRecord>(conversation, [wanted ?? '']);
      return served;
    },
    taker: (_, input: { agent: string }) => this.agent(input.agent),
    // An abort must work without the buffer, too.
    draft: async ({ id, lease }: ConversationRecord) =>
      lease ? this.drafts.read(id, lease.id).catch(() => undefined) : undefined,
    inputHash: (_, input) => sha256(canonical(input)),
    definitionHash: (_, { definition }: { definition: object }) => sha256(canonical(definition)),
    basis: async (known: RunRecord | undefined, input: Start) => (known ? {} : this.blueprints.basis(input)),
    isCallRecorded: ({ id }: RunRecord, call: Called & { lease: string }) =>
      isCallRecorded(this.connection.log, id, call),
    runs: (known: BlueprintRecord | undefined, input: { run: string }) =>
      this.all(run, [input.run, ...this.maybeSettled(known?.open ?? [])]),
  };
}

import { Inject, Injectable } from '@nestjs/common';
import { agent, dayOf, settings, system, SYSTEM_ID } from '@wakeline/domain';
import type {
  AgentRecord,
  ConversationFacts,
  ConversationRecord,
  SettingsRecord,
  SystemSummary,
} from '@wakeline/domain';
import { Drafts } from '@wakeline/log';
import { askJson, Connection, SPENT } from '@wakeline/service';
import { Entities } from './entities.js';

type Readers = { [Name in keyof ConversationFacts]-?: (of: ConversationRecord) => Promise<ConversationFacts[Name]> };

/** Reads what a command declares that it needs to know beyond its own entity. */
@Injectable()
export class Facts {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Drafts) private readonly drafts: Drafts,
  ) {}

  async read(names: readonly string[], state: unknown): Promise<ConversationFacts> {
    const read = async (name: string): Promise<[string, unknown]> => [
      name,
      await this.readers[name as keyof Readers](state as ConversationRecord),
    ];
    return Object.fromEntries(await Promise.all(names.map(read)));
  }

  private readonly readers: Readers = {
    budget: async ({ pool, owner }) => {
      const given = settings.summarize((await this.entities.read(settings, { id: pool })) as SettingsRecord);
      if (given.ownerTokensPerDay === 0) return { settings: given, spentToday: 0 };
      const { nats, log } = this.connection;
      const input = { owner, day: dayOf(Date.now()), minPosition: await log.end() };
      const { tokens } = await askJson<{ tokens: number }>(nats, 'persistence', SPENT, input);
      return { settings: given, spentToday: tokens };
    },
    workersHeld: async () => {
      // Only a restore holds them, so an installation that never had one pays for no read.
      if (!(await this.connection.gate.pass())) return false;
      return ((await this.entities.read(system, { id: SYSTEM_ID })) as SystemSummary).workersHeld;
    },
    agent: async ({ agent: id }) =>
      id ? ((await this.entities.load(agent, id).catch(() => undefined))?.state as AgentRecord | undefined) : undefined,
    // An abort must work without the buffer, too.
    draft: async ({ id, lease }) => (lease ? this.drafts.read(id, lease.id).catch(() => undefined) : undefined),
  };
}

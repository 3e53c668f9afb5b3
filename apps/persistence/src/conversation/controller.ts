import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { conversation, ownerFilterOf, Position, OWNER_SPENDING_SUBJECT } from '@wakeline/domain';
import { type ViewRunner } from '@wakeline/projection';
import { inputOf, OnQuery } from '@wakeline/service';
import type { RequestFor } from '@wakeline/service';
import { z } from 'zod';
import { CONVERSATIONS, type ConversationTables } from './projection.js';
import { ConversationQueries } from './queries.js';

type Queries = typeof conversation.queries;

const SpendingQuery = z.object({
  owner: z.string(),
  day: z.string(),
  hour: z.string().default(''),
  minPosition: Position,
});

/** Answers the queries on the view of conversations, and lifecycle's query for an owner's token use. */
@Controller()
export class ConversationsController {
  private readonly queries: ConversationQueries;

  constructor(@Inject(CONVERSATIONS) private readonly view: ViewRunner<ConversationTables>) {
    this.queries = new ConversationQueries(view);
  }

  @OnQuery(conversation.name, 'list')
  list({ input, caller }: RequestFor<Queries['list']>): Promise<object> {
    return this.queries.list(input, ownerFilterOf(caller));
  }

  @OnQuery(conversation.name, 'messages')
  messages({ input }: RequestFor<Queries['messages']>): Promise<object> {
    return this.queries.parts('messages', input);
  }

  @OnQuery(conversation.name, 'turns')
  turns({ input }: RequestFor<Queries['turns']>): Promise<object> {
    return this.queries.parts('turns', input);
  }

  @MessagePattern(OWNER_SPENDING_SUBJECT)
  spent(message: Msg): Promise<object> {
    const { owner, day, hour, minPosition } = inputOf(message, SpendingQuery);
    return this.queries.spent(owner, day, hour, minPosition);
  }
}

import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { conversation, onlyOwner, Position, SPENT } from '@wakeline/domain';
import { type Runner } from '@wakeline/projection';
import { inputOf, OnQuery } from '@wakeline/service';
import type { CallOf } from '@wakeline/service';
import { z } from 'zod';
import { CONVERSATIONS, type ConversationTables } from './projection.js';
import { ConversationQueries } from './queries.js';

type Queries = typeof conversation.queries;

const Spending = z.object({
  owner: z.string(),
  day: z.string(),
  hour: z.string().default(''),
  minPosition: Position,
});

@Controller()
export class ConversationsController {
  private readonly queries: ConversationQueries;

  constructor(@Inject(CONVERSATIONS) private readonly view: Runner<ConversationTables>) {
    this.queries = new ConversationQueries(view);
  }

  @OnQuery(conversation.name, 'list')
  list({ input, caller }: CallOf<Queries['list']>): Promise<object> {
    return this.queries.list(input, onlyOwner(caller));
  }

  @OnQuery(conversation.name, 'messages')
  messages({ input }: CallOf<Queries['messages']>): Promise<object> {
    return this.queries.parts('messages', input);
  }

  @OnQuery(conversation.name, 'turns')
  turns({ input }: CallOf<Queries['turns']>): Promise<object> {
    return this.queries.parts('turns', input);
  }

  @MessagePattern(SPENT)
  spent(message: Msg): Promise<object> {
    const { owner, day, hour, minPosition } = inputOf(message, Spending);
    return this.queries.spent(owner, day, hour, minPosition);
  }
}

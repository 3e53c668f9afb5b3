import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { memory } from '@wakeline/domain';
import { readEntity, watched, type Runner } from '@wakeline/projection';
import { askPast, Connection, inputOf, OnQuery, WATCHED, Watching, type CallOf } from '@wakeline/service';
import { memories, type MemoryTables } from './projection.js';
import { listMemories } from './search.js';

@Controller()
export class MemoriesController {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(memories.name) private readonly view: Runner<MemoryTables>,
  ) {}

  @OnQuery(memory.name, 'get')
  async get(call: CallOf<typeof memory.queries.get>): Promise<object> {
    if (call.input.at !== undefined) return askPast(this.connection.nats, call);
    return memory.summarize(await readEntity(this.view, memory, call.input));
  }

  @OnQuery(memory.name, 'list')
  list({ input }: CallOf<typeof memory.queries.list>): Promise<object> {
    return this.view.read(input.minPosition, (db) => listMemories(db, input));
  }

  @MessagePattern(WATCHED + memory.name)
  watched(message: Msg): Promise<object> {
    return watched(this.view, inputOf(message, Watching));
  }
}

import { Controller, Inject } from '@nestjs/common';
import { memory } from '@wakeline/domain';
import type { Runner } from '@wakeline/projection';
import { OnQuery, type CallOf } from '@wakeline/service';
import { memories, type MemoryTables } from './projection.js';
import { listMemories } from './search.js';

/** Answers the list of memories, which is also how they are searched. */
@Controller()
export class MemoriesController {
  constructor(@Inject(memories.name) private readonly view: Runner<MemoryTables>) {}

  @OnQuery(memory.name, 'list')
  list({ input }: CallOf<typeof memory.queries.list>): Promise<object> {
    return this.view.read(input.minPosition, (db) => listMemories(db, input));
  }
}

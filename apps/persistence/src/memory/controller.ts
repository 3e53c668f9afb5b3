import { Controller, Inject } from '@nestjs/common';
import { memory } from '@wakeline/domain';
import type { ViewRunner } from '@wakeline/projection';
import { OnQuery, type RequestFor } from '@wakeline/service';
import { memoryProjection, type MemoryTables } from './projection.js';
import { listMemories } from './search.js';

/** Answers the list of memories, which is also how they are searched. */
@Controller()
export class MemoriesController {
  constructor(@Inject(memoryProjection.name) private readonly view: ViewRunner<MemoryTables>) {}

  @OnQuery(memory.name, 'list')
  list({ input }: RequestFor<typeof memory.queries.list>): Promise<object> {
    return this.view.read(input.minPosition, (db) => listMemories(db, input));
  }
}

import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { querySubject, run, type RunPart } from '@wakeline/domain';
import { summaryOf, byTime, hashTag, partsPage, type Runner } from '@wakeline/projection';
import { OnQuery, type CallOf } from '@wakeline/service';
import { runs, type RunTables } from './projection.js';

type Queries = typeof run.queries;

const PARTS: RunPart[] = ['log', 'decisions', 'trace', 'calls'];

/** Answers the queries on the view of runs: the list, and each run's log, planning decisions, trace and model calls. */
@Controller()
export class RunsController {
  constructor(@Inject(runs.name) private readonly view: Runner<RunTables>) {}

  @OnQuery(run.name, 'list')
  list({ input }: CallOf<Queries['list']>): Promise<object> {
    return this.view.read(input.minPosition, (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']);
      for (const column of ['agent', 'blueprint', 'pool', 'phase', 'state', 'outcome', 'complete'] as const)
        if (input[column] !== undefined) query = query.where(column, '=', input[column]);
      if (input.rcId !== undefined) query = query.where('rc', '=', hashTag(input.rcId));
      return byTime(query, 'started_ms', input, summaryOf(run));
    });
  }

  @MessagePattern(PARTS.map((part) => querySubject(run.name, part)))
  parts({ input, action }: CallOf<Queries[RunPart]>): Promise<object> {
    return this.view.read(input.minPosition, async (db) => {
      await this.view.checkEntity(run.name, input.id);
      const part = action.verb as RunPart;
      const rows = db.selectFrom('parts').select(['key', 'json']).where('id', '=', input.id).where('part', '=', part);
      return partsPage(db, rows, input, run.queries[part].output.shape.items.element);
    });
  }
}

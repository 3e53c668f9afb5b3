import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { querySubject, run, type RunCollection, type RunRecord } from '@wakeline/domain';
import {
  summarizerOf,
  readPageByTime,
  toHashedKey,
  readCollectionPage,
  type EntityViewRunner,
} from '@wakeline/projection';
import { Host, OnQuery, type RequestFor } from '@wakeline/service';
import { registerRunMetrics } from './metrics.js';
import { runProjection, type RunTables } from './projection.js';

type Queries = typeof run.queries;

const PARTS: RunCollection[] = ['log', 'decisions', 'trace', 'calls'];
/** The fields of the list's input that must equal the column of the same name. */
const FILTERS = [
  'agent',
  'blueprint',
  'workflow',
  'parent',
  'schedule',
  'pool',
  'phase',
  'state',
  'outcome',
  'asking',
  'declined',
  'complete',
] as const;

/** Answers the queries on the view of runs: the list, and each run's log, planning decisions, trace and model calls. */
@Controller()
export class RunsController {
  constructor(
    @Inject(Host) host: Host,
    @Inject(runProjection.name) private readonly view: EntityViewRunner<RunRecord, RunTables>,
  ) {
    registerRunMetrics(host, view);
  }

  @OnQuery(run.name, 'list')
  list({ input }: RequestFor<Queries['list']>): Promise<object> {
    return this.view.read(input.minPosition, (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']).where('state', '<>', 'deleted');
      for (const column of FILTERS) {
        if (input[column] !== undefined) query = query.where(column, '=', input[column]);
      }
      // `rcId` names the release or change that a run is part of. The column holds its hash.
      if (input.rcId !== undefined) query = query.where('rc', '=', toHashedKey(input.rcId));
      return readPageByTime(query, 'started_ms', input, summarizerOf(run));
    });
  }

  @MessagePattern(PARTS.map((part) => querySubject(run.name, part)))
  async parts({ input, action }: RequestFor<Queries[RunCollection]>): Promise<object> {
    // This throws if the run is missing, deleted or quarantined.
    await this.view.entity(input);
    return this.view.read(input.minPosition, (db) => {
      const part = action.verb as RunCollection;
      const rows = db.selectFrom('parts').select(['key', 'json']).where('id', '=', input.id).where('part', '=', part);
      return readCollectionPage(db, rows, input, run.queries[part].output.shape.items.element);
    });
  }
}

import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { querySubject, run, type RunPart, type RunRecord, type RunSummary } from '@wakeline/domain';
import { byTime, hashTag, partsPage, readEntity, watched, type Runner } from '@wakeline/projection';
import { askPast, Connection, inputOf, OnQuery, WATCHED, Watching, type CallOf } from '@wakeline/service';
import { runs, type RunTables } from './projection.js';

type Queries = typeof run.queries;

const PARTS: RunPart[] = ['log', 'decisions', 'trace', 'calls'];

function summaryOf({ json }: { json: string }): RunSummary {
  return run.summarize(JSON.parse(json) as RunRecord);
}

@Controller()
export class RunsController {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(runs.name) private readonly view: Runner<RunTables>,
  ) {}

  @OnQuery(run.name, 'get')
  async get(call: CallOf<Queries['get']>): Promise<object> {
    if (call.input.at !== undefined) return askPast(this.connection.nats, call);
    return run.summarize(await readEntity(this.view, run, call.input));
  }

  @OnQuery(run.name, 'list')
  list({ input }: CallOf<Queries['list']>): Promise<object> {
    return this.view.read(input.minPosition, (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']);
      for (const column of ['agent', 'blueprint', 'pool', 'phase', 'state', 'outcome', 'complete'] as const)
        if (input[column] !== undefined) query = query.where(column, '=', input[column]);
      if (input.rcId !== undefined) query = query.where('rc', '=', hashTag(input.rcId));
      return byTime(query, 'started_ms', input, summaryOf);
    });
  }

  @MessagePattern(PARTS.map((part) => querySubject(run.name, part)))
  parts({ input, action }: CallOf<Queries[RunPart]>): Promise<object> {
    return this.view.read(input.minPosition, async (db) => {
      await this.view.checkEntity(run.name, input.id);
      const own = db.selectFrom('parts').select(['key', 'json']).where('id', '=', input.id);
      return partsPage(db, own.where('part', '=', action.verb as RunPart), input);
    });
  }

  @MessagePattern(WATCHED + run.name)
  watched(message: Msg): Promise<object> {
    return watched(this.view, inputOf(message, Watching));
  }
}

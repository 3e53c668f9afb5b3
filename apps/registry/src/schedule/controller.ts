import { Controller, Inject } from '@nestjs/common';
import { schedule } from '@wakeline/domain';
import { readPageByTime, summarizerOf, type ViewRunner } from '@wakeline/projection';
import { Host, OnQuery, type RequestFor } from '@wakeline/service';
import { registerScheduleMetrics } from './metrics.js';
import { scheduleProjection, type ScheduleTables } from './projection.js';

/** Answers the list of schedules. */
@Controller()
export class SchedulesController {
  constructor(
    @Inject(Host) host: Host,
    @Inject(scheduleProjection.name) private readonly view: ViewRunner<ScheduleTables>,
  ) {
    registerScheduleMetrics(host, view);
  }

  @OnQuery(schedule.name, 'list')
  list({ input }: RequestFor<typeof schedule.queries.list>): Promise<object> {
    return this.view.read(input.minPosition, (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']).where('state', '<>', 'deleted');
      if (input.state !== undefined) query = query.where('state', '=', input.state);
      if (input.blueprint !== undefined) query = query.where('blueprint', '=', input.blueprint);
      return readPageByTime(query, 'created_ms', input, summarizerOf(schedule));
    });
  }
}

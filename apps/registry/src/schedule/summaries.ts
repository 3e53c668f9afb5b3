import { Injectable } from '@nestjs/common';
import { notFoundError, schedule, type ScheduleRecord, type ScheduleSummary } from '@wakeline/domain';
import type { Summaries } from '@wakeline/service';

/** A deleted schedule keeps its row, because its id can be set again. To a query, it is not there. */
@Injectable()
export class ScheduleSummaries implements Summaries<ScheduleRecord> {
  of(record: ScheduleRecord): ScheduleSummary {
    if (record.state === 'deleted') throw notFoundError(schedule.name, record.id);
    return schedule.summarize(record);
  }
}

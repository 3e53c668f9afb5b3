import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import {
  call,
  CallSelector,
  ownerFilterOf,
  PERIOD_SPENDING_SUBJECT,
  Position,
  type spendQuery,
} from '@wakeline/domain';
import type { ViewRunner } from '@wakeline/projection';
import { inputOf, OnQuery, type RequestFor } from '@wakeline/service';
import { z } from 'zod';
import { callProjection, type CallTables } from './projection.js';
import { CallQueries } from './queries.js';

const PeriodSpendingQuery = CallSelector.extend({ period: z.string(), minPosition: Position });

/** Answers the list of calls, the report of spending, and lifecycle's query for what a new budget starts from. */
@Controller()
export class CallsController {
  private readonly queries: CallQueries;

  constructor(@Inject(callProjection.name) view: ViewRunner<CallTables>) {
    this.queries = new CallQueries(view);
  }

  @OnQuery(call.name, 'list')
  list({ input, caller }: RequestFor<typeof call.queries.list>): Promise<object> {
    return this.queries.list(input, ownerFilterOf(caller));
  }

  @OnQuery('spend', 'list')
  spend({ input, caller }: RequestFor<typeof spendQuery>): Promise<object> {
    return this.queries.spend(input, ownerFilterOf(caller));
  }

  @MessagePattern(PERIOD_SPENDING_SUBJECT)
  spentInPeriod(message: Msg): Promise<object> {
    const { period, minPosition, ...selector } = inputOf(message, PeriodSpendingQuery);
    return this.queries.spentIn(period, selector, minPosition);
  }
}

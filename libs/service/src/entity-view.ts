import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, type Provider, type Type } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { Position, viewSubject, type Kind, type GetEntityInput } from '@wakeline/domain';
import type { Log } from '@wakeline/log';
import { z } from 'zod';
import { type AdmittedRequest, inputOf } from './request.js';
import { Connection } from './connection.js';
import type { Host } from './host.js';
import { queryThePast, OnQuery, WATCHED_PREFIX, WatchedQuery } from './internal-api.js';
import { hostView, type ViewModule, type View } from './view.js';

const FinishedInput = z.object({
  untilMs: z.int(),
  after: z.object({ id: z.string(), finishedMs: z.int() }).optional(),
  limit: z.int(),
});
const CountFinishedInput = z.object({ untilMs: z.int(), minPosition: Position });

/** A view that keeps one row for each entity of a kind. */
interface EntityView<State> extends View {
  entity(input: z.output<typeof GetEntityInput>): Promise<State>;
  watched(input: z.output<typeof WatchedQuery>): Promise<object>;
  finished(input: z.output<typeof FinishedInput>): Promise<object>;
  countFinished(input: z.output<typeof CountFinishedInput>): Promise<object>;
}

/**
 * Turns an entity's state into the summary that queries return. A kind has its own if its summary needs another view.
 */
export interface Summaries<State> {
  of(state: State): object | Promise<object>;
}

/**
 * Runs the view of one kind in a Nest service, under the kind's plural as its name. Besides all that `hostView` gives,
 * it answers the kind's `get` query, the sweeper's query for leases and pending work, and the queries of retention
 * rules.
 */
export function hostEntityView<State>(
  kind: Kind<State>,
  start: (host: Host, log: Log) => EntityView<State>,
  summaries?: Type<Summaries<State>>,
): ViewModule {
  const defaultSummaries: Summaries<State> = { of: (state) => kind.summarize(state, Date.now()) };
  const summariesToken = summaries ?? `${kind.name} summaries`;
  const summariesProvider: Provider = summaries ?? { provide: summariesToken, useValue: defaultSummaries };

  @Controller()
  class EntitiesController {
    constructor(
      @Inject(Connection) private readonly connection: Connection,
      @Inject(kind.plural) private readonly view: EntityView<State>,
      @Inject(summariesToken) private readonly summaries: Summaries<State>,
    ) {}

    @OnQuery(kind.name, 'get')
    async get(call: AdmittedRequest<z.output<typeof GetEntityInput>>): Promise<object> {
      if (call.input.at !== undefined) return queryThePast(this.connection.nats, call);
      return this.summaries.of(await this.view.entity(call.input));
    }

    @MessagePattern(WATCHED_PREFIX + kind.name)
    watched(message: Msg): Promise<object> {
      return this.view.watched(inputOf(message, WatchedQuery));
    }

    @MessagePattern(viewSubject(kind.plural, 'finished'))
    finished(message: Msg): Promise<object> {
      return this.view.finished(inputOf(message, FinishedInput));
    }

    @MessagePattern(viewSubject(kind.plural, 'count-finished'))
    countFinished(message: Msg): Promise<object> {
      return this.view.countFinished(inputOf(message, CountFinishedInput));
    }
  }
  const { controllers, providers } = hostView(kind.plural, start);
  return { controllers: [...controllers, EntitiesController], providers: [...providers, summariesProvider] };
}

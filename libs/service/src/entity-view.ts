import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, type Provider, type Type } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import type { Kind, One } from '@wakeline/domain';
import type { Log } from '@wakeline/log';
import type { z } from 'zod';
import { type Call, inputOf } from './call.js';
import { Connection } from './connection.js';
import type { Host } from './host.js';
import { askPast, OnQuery, WATCHED, Watching } from './requests.js';
import { hostView, type Hosted, type View } from './view.js';

/** A view that keeps one row for each entity of a kind. */
interface EntityView<State> extends View {
  entity(input: z.output<typeof One>): Promise<State>;
  watched(input: z.output<typeof Watching>): Promise<object>;
}

/**
 * Turns an entity's state into the summary that queries return. A kind has its own if its summary needs another view.
 */
export interface Summaries<State> {
  of(state: State): object | Promise<object>;
}

/**
 * Runs the view of one kind in a Nest service, under the kind's plural as its name. Besides all that `hostView` gives,
 * it answers the kind's `get` query, and the sweeper's query for leases and pending work.
 */
export function hostEntities<State>(
  kind: Kind<State>,
  start: (host: Host, log: Log) => EntityView<State>,
  summaries?: Type<Summaries<State>>,
): Hosted {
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
    async get(call: Call<z.output<typeof One>>): Promise<object> {
      if (call.input.at !== undefined) return askPast(this.connection.nats, call);
      return this.summaries.of(await this.view.entity(call.input));
    }

    @MessagePattern(WATCHED + kind.name)
    watched(message: Msg): Promise<object> {
      return this.view.watched(inputOf(message, Watching));
    }
  }
  const { controllers, providers } = hostView(kind.plural, start);
  return { controllers: [...controllers, EntitiesController], providers: [...providers, summariesProvider] };
}

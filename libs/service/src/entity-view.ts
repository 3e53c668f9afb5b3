import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import type { Kind, One } from '@wakeline/domain';
import type { Log } from '@wakeline/log';
import type { z } from 'zod';
import type { Call } from './call.js';
import { Connection } from './connection.js';
import type { Host } from './host.js';
import { askPast, inputOf, OnQuery, WATCHED, Watching } from './requests.js';
import { hostView, type Hosted, type View } from './view.js';

interface EntityView<State> extends View {
  entity(input: z.output<typeof One>): Promise<State>;
  watched(input: z.output<typeof Watching>): Promise<object>;
}

/** As `hostView`, for the view of a kind, which has the kind's plural as its name. It answers `get`, and the sweeper. */
export function hostEntities<State>(kind: Kind<State>, start: (host: Host, log: Log) => EntityView<State>): Hosted {
  @Controller()
  class EntitiesController {
    constructor(
      @Inject(Connection) private readonly connection: Connection,
      @Inject(kind.plural) private readonly view: EntityView<State>,
    ) {}

    @OnQuery(kind.name, 'get')
    async get(call: Call<z.output<typeof One>>): Promise<object> {
      if (call.input.at !== undefined) return askPast(this.connection.nats, call);
      return kind.summarize(await this.view.entity(call.input), Date.now());
    }

    @MessagePattern(WATCHED + kind.name)
    watched(message: Msg): Promise<object> {
      return this.view.watched(inputOf(message, Watching));
    }
  }
  const { controllers, providers } = hostView(kind.plural, start);
  return { controllers: [...controllers, EntitiesController], providers };
}

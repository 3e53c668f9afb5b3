import type { NatsConnection } from '@nats-io/transport-node';
import { messageOf, VIEWS, viewSubject, type ViewStatus } from '@wakeline/domain';
import { askJson } from '@wakeline/service';
import type { ViewStatuses } from './view-statuses.js';

export function askView(nats: NatsConnection, name: string, verb: 'get' | 'rebuild'): Promise<ViewStatus> {
  const service = VIEWS.find((view) => view.name === name)?.service ?? name;
  return askJson(nats, service, viewSubject(name, verb));
}

export function askAllViews(nats: NatsConnection): Promise<ViewStatuses> {
  return Promise.all(
    VIEWS.map(async ({ name }): Promise<ViewStatuses[number]> => [
      name,
      await askView(nats, name, 'get').catch(messageOf),
    ]),
  );
}

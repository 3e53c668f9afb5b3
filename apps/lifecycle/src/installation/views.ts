import type { NatsConnection } from '@nats-io/transport-node';
import { messageOf, VIEWS, viewSubject, type ViewStatus } from '@wakeline/domain';
import { callServiceJson } from '@wakeline/service';
import type { ViewStatuses } from './view-statuses.js';

/** Asks a view's service for the view's status, or to rebuild it. */
export function callView(nats: NatsConnection, name: string, verb: 'get' | 'rebuild'): Promise<ViewStatus> {
  const service = VIEWS.find((view) => view.name === name)?.service ?? name;
  return callServiceJson(nats, service, viewSubject(name, verb));
}

/** The status of every view. A view that can't be reached has an error message in its place. */
export function readViewStatuses(nats: NatsConnection): Promise<ViewStatuses> {
  return Promise.all(
    VIEWS.map(async ({ name }): Promise<ViewStatuses[number]> => [
      name,
      await callView(nats, name, 'get').catch(messageOf),
    ]),
  );
}

import type { NatsConnection } from '@nats-io/transport-node';
import { messageOf, VIEWS, viewSubject, type SetAside, type ViewStatus } from '@wakeline/domain';
import { askJson } from '@wakeline/service';

/** Each view's status, or why it gave none. */
export type ViewStatuses = [name: string, status: ViewStatus | string][];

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

export function setAsideOf(views: ViewStatuses): SetAside[] {
  return views.flatMap(([, status]) => (typeof status === 'string' ? [] : status.setAside));
}

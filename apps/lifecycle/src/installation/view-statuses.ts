import type { SetAside, ViewStatus } from '@wakeline/domain';

/** Each view's status, or why it gave none. */
export type ViewStatuses = [name: string, status: ViewStatus | string][];

export function setAsideOf(views: ViewStatuses): SetAside[] {
  return views.flatMap(([, status]) => (typeof status === 'string' ? [] : status.setAside));
}

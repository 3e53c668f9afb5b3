import type { SetAsideSummary, ViewStatus } from '@wakeline/domain';

/** Each view's name with its status, or with the error that the request for its status gave. */
export type ViewStatuses = [name: string, status: ViewStatus | string][];

/** The tables that the views have set aside, because they hold events that the log has lost. */
export function setAsideOf(views: ViewStatuses): SetAsideSummary[] {
  return views.flatMap(([, status]) => (typeof status === 'string' ? [] : status.setAside));
}

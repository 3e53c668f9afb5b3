import { durationTextOf, type RunSummary } from 'wakeline/browser';

/** Such as "crm: 2 at once, 10 per 1m". */
export function describeThrottle({ key, concurrency, rate, per }: NonNullable<RunSummary['throttle']>): string {
  const period = typeof per === 'number' ? durationTextOf(per) : per;
  const limits = [concurrency && `${concurrency} at once`, rate && `${rate} per ${period}`];
  return `${key}: ${limits.filter(Boolean).join(', ')}`;
}

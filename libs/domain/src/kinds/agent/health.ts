import { loadExisting, WakelineError, type Reader } from '../../core/index.js';
import { AGENT } from './state.js';

/** Lifecycle answers this query, since an agent's own check comes with heartbeats, which no view sees. */
export async function health({ id }: { id: string }, reader: Reader): Promise<object> {
  const { state, lease, retired } = await loadExisting(reader, AGENT, id);
  if (state !== 'running' || retired) {
    const detail = `${id} is ${retired ? 'retired' : state}, not running`;
    throw new WakelineError('unavailable', detail, { reason: 'not_running' });
  }
  const healthy = lease ? reader.reportedHealth(AGENT, id, lease) : true;
  if (healthy) return { id, state, healthy };
  const why = healthy === false ? 'its own check fails' : 'its holder has not been heard from yet';
  throw new WakelineError('unavailable', `${id} is running, but ${why}`, { reason: 'unhealthy' });
}

import { loadOrThrow, notFoundError, WakelineError, type DomainReader } from '../../core/index.js';
import { AGENT } from './state.js';

/**
 * Answers the agent query `health`. Throws `unavailable` unless the agent is running and its own health check passes.
 * Lifecycle answers this query, because the result of that check arrives in heartbeats, which no view sees.
 */
export async function answerHealth({ id }: { id: string }, reader: DomainReader): Promise<object> {
  const { state, lease, retired, erasure } = await loadOrThrow(reader, AGENT, id);
  if (erasure) throw notFoundError(AGENT.name, id);
  if (state !== 'running' || retired) {
    const detail = `${id} is ${retired ? 'retired' : state}, not running`;
    throw new WakelineError('unavailable', detail, { reason: 'not_running' });
  }

  // An agent with no holder only reports its transitions. It sends no heartbeats and has no health check, so it counts
  // as healthy.
  const isHealthy = lease ? reader.reportedHealth(AGENT, id, lease) : true;
  if (isHealthy) return { id, state, healthy: true };

  const problem = isHealthy === false ? 'its own check fails' : 'its holder has not been heard from yet';
  throw new WakelineError('unavailable', `${id} is running, but ${problem}`, { reason: 'unhealthy' });
}

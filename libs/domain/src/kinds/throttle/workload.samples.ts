import { WORKFLOW } from '../run/workflow/workload.samples.js';

const RULES = [
  { key: 'narrow', concurrency: 1 },
  { key: 'slow', rate: 3, per: 2000 },
];

export function act({ client, random, recentId }) {
  const throttle = random.pick(RULES);
  return client.runs.start(recentId(throttle.key), { workflow: WORKFLOW, throttle });
}

/** No more runs begin in any stretch of time than the rate allows. */
export function checkEvent({ data: { rule }, event }, earlier) {
  const counted = rule.rate && earlier.at(-rule.rate);
  const isTooSoon = counted && Date.parse(event.time) - Date.parse(counted.event.time) < rule.per;
  return isTooSoon ? `admits more than ${rule.rate} runs in ${rule.per} ms` : undefined;
}

/** No more admitted leases are held at once than the rule allows, and no worker writes under any other lease. */
export function checkSettled({ id, rule }, admissions, history) {
  const leaseOf = ({ state }) => state.lease?.id;
  const endOf = ({ data: { run, lease } }) => {
    const events = history.eventsOf('run', run);
    return events[events.findLastIndex((event) => leaseOf(event) === lease) + 1]?.position ?? Infinity;
  };
  for (const [index, { position }] of admissions.entries()) {
    const heldCount = admissions.slice(0, index + 1).filter((admission) => endOf(admission) > position).length;
    if (heldCount > (rule.concurrency ?? Infinity)) return `has ${heldCount} runs at work at position ${position}`;
  }

  const admittedLeases = new Set(admissions.map(({ data }) => data.lease));
  const steps = history.events.filter(({ name, state }) => name === 'attempted' && state.throttle?.key === id);
  const unadmitted = steps.find((step) => !admittedLeases.has(leaseOf(step)));
  return unadmitted && `never admitted the lease of position ${unadmitted.position}`;
}

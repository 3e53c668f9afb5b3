const BLUEPRINT = { id: 'scheduled', goal: 'Do it on time', steps: [{ id: 'work', skill: 'work' }] };

/** A few seconds of the present minute. The schedule then rests until tomorrow, so that all work can get done. */
function cronForThisMinute(random) {
  const now = new Date(Date.now());
  const firstSecond = Math.min(now.getUTCSeconds() + 1, 58);
  const lastSecond = Math.min(firstSecond + 12, 59);
  const step = Math.min(random.between(2, 6), lastSecond - firstSecond);
  return `${firstSecond}-${lastSecond}/${step} ${now.getUTCMinutes()} ${now.getUTCHours()} * * *`;
}

export async function act({ client, random, recentId }) {
  const id = recentId('schedule');
  const verb = random.pick(['set', 'set', 'set', 'set', 'trigger', 'pause', 'resume', 'resume', 'delete']);
  if (verb !== 'set') return client.schedules[verb](id);

  await client.blueprints.publish(BLUEPRINT.id, { definition: BLUEPRINT });
  return client.schedules.set(id, {
    cron: cronForThisMinute(random),
    overlap: random.pick(['skip', 'queue', 'cancel', 'allow']),
    catchUp: random.pick(['0s', '1m']),
    start: { blueprint: BLUEPRINT.id },
  });
}

/** A time fires once, and never early. */
export function checkEvent({ name, data, event }, earlier) {
  if (name !== 'fired') return undefined;
  if (data.time > event.time) return `fires early for ${data.time}`;
  const hasFired = earlier.some((other) => other.name === 'fired' && other.data.time === data.time);
  return hasFired ? `fires again for ${data.time}` : undefined;
}

/** A firing starts exactly one run, and that run overlaps the run before it only if the policy allows that. */
export function checkSettled({ state }, events, history) {
  const runStarts = history.events.filter(({ kind, name }) => kind.name === 'run' && name === 'initialized');
  const firings = events.filter(({ name }) => name === 'fired' || name === 'triggered');
  for (const firing of firings) {
    const starts = runStarts.filter(({ event }) => event.causationid === firing.event.id);
    const isRecorded = events.some(({ name, event }) => name === 'started' && event.causationid === firing.event.id);
    if (starts.length > 1 || (isRecorded && starts.length === 0)) {
      return `has ${starts.length} runs for its firing at position ${firing.position}`;
    }

    const wasDropped = events.some(({ name, position }) => name === 'deleted' && position > firing.position);
    if (!isRecorded && !wasDropped && state !== 'paused') return `has no run for position ${firing.position}`;
    if (isRecorded && firing.state.overlap !== 'allow' && overlapsRunBefore(starts[0], events, history)) {
      return `has let the run ${starts[0].id} overlap the run before it`;
    }
  }
  return undefined;
}

function overlapsRunBefore(start, events, history) {
  const runIds = events.filter(({ name }) => name === 'started').map(({ data }) => data.run);
  const runBefore = runIds[runIds.indexOf(start.id) - 1];
  if (!runBefore) return false;
  const end = history.eventsOf('run', runBefore).find(({ name }) => name === 'terminated');
  return !end || end.position > start.position;
}

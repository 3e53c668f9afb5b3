const KINDS = ['run', 'call', 'agent'];

/** Sets and removes rules while the other workloads finish their work. */
export function act({ client, random }) {
  const kind = random.pick(KINDS);
  if (random.chance(0.3)) return client.retentions.delete(kind);
  return client.retentions.set(kind, { keep: `${random.between(5000, 30_000)}ms`, overwrite: random.chance(0.3) });
}

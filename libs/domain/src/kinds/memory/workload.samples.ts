export async function act({ client: { memories }, random, recentId }) {
  const id = recentId('memory');
  if (random.chance(0.2)) return memories.forget(id);
  return memories.remember(id, { agent: 'scout', text: 'The build is flaky on Mondays' });
}

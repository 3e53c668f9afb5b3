import { client } from '../live/session.js';
import type { Item } from './contents.js';

/** Takes an item back from the assignment that the page showed. A board answers an outdated release with no event. */
export async function releaseItem(
  id: string,
  { item, assignment }: Pick<Item, 'item' | 'assignment'>,
  input: { agent?: string; failure?: string | undefined },
): Promise<void> {
  const { event } = await client.boards.release(id, { ...input, item, assignment: assignment ?? undefined });
  if (!event) throw new Error(`#${item} has moved on since you asked, so nothing was released`);
}

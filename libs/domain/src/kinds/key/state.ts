// A proxy key's one event, its state and its fold.
import { z } from 'zod';
import { entityIdOf, Id, Time, type ChangeOf, type CloudEvent, type KindRef } from '../../core/index.js';

/** Every proxy key begins with this, by which the proxy tells it from a token. */
export const KEY_PREFIX = 'wlk_';

const KeyGrant = z.object({
  owner: z.string().describe("The owner of the key's calls"),
  agent: z.string(),
  run: z.string().optional().describe("If this is given, the lease is the run's, and not the agent's"),
  lease: z.string(),
  board: z.string().optional(),
  item: z.string().optional(),
});

export const events = {
  /** The key was issued. It works for as long as the lease lasts. */
  issued: KeyGrant,
};
export type KeyChange = ChangeOf<typeof events>;

export const KeySummary = z.object({ id: Id, ...KeyGrant.shape, createdAt: Time, revision: z.int() });
export type KeySummary = z.infer<typeof KeySummary>;

export const KEY: KindRef<KeySummary, KeyChange> = { name: 'key' };

export function fold(_: KeySummary | undefined, { data }: KeyChange, event: CloudEvent): KeySummary {
  return { id: entityIdOf(event), ...data, createdAt: event.time, revision: event.revision };
}

import type { ReactNode } from 'react';
import { go, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';

/** Deletes the entity that the URL names. */
export function Remove({ kind }: { kind: string }): ReactNode {
  const { page, id = '' } = useRoute();
  const remove = async (): Promise<void> => {
    // The page goes first, or it would ask for the entity again and show that it is missing.
    go(page);
    await client.command(kind, id, 'delete');
  };
  return (
    <Action need={`${kind}.delete`} className="danger" confirm={`Erase this ${kind} for good?`} run={remove}>
      Delete
    </Action>
  );
}

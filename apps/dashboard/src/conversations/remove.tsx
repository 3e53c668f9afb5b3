import type { ReactNode } from 'react';
import { go, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';

/** Deletes the entity that the URL names, and leaves its page first. */
export function Remove({ kind }: { kind: string }): ReactNode {
  const { page, id = '' } = useRoute();
  return (
    <Action
      className="danger"
      confirm={`Erase this ${kind} for good?`}
      run={() => (go(page), client.command(kind, id, 'delete'))}
    >
      Delete
    </Action>
  );
}

import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { navigateTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { CommandButton } from '../ui/buttons.js';

/** Erases the entity that the address names, after a confirmation, and returns to its list. */
export function DeleteButton({ kind }: { kind: string }): ReactNode {
  const { page, id = '' } = useRoute();
  const deleteEntity = async (): Promise<void> => {
    // The entity's page closes first. Otherwise it would query the entity again, and show that it is missing.
    navigateTo(page);
    await client.command(kind, id, 'delete');
  };
  return (
    <CommandButton
      requires={`${kind}.delete`}
      className="danger"
      confirmText={`Erase this ${kind} for good?`}
      onPress={deleteEntity}
    >
      Delete
    </CommandButton>
  );
}

// The buttons with which an admin sets, edits and deletes budgets and prices.

import type { ReactNode } from 'react';
import { hrefTo } from '../routing/navigation.js';
import { CommandButton } from '../ui/buttons.js';
import { IfPermitted } from '../ui/if-permitted.js';
import type { TermsKind } from './terms.js';

export function NewTermsButton({ kind }: { kind: TermsKind }): ReactNode {
  return (
    <IfPermitted requires={`${kind}.set`}>
      <a className="button" href={hrefTo(`${kind}s`, { view: 'new' })}>
        New {kind}
      </a>
    </IfPermitted>
  );
}

interface TermsButtonsProps {
  kind: TermsKind;
  id: string;
  /** What follows from deleting, as a sentence for the confirmation. */
  consequence: string;
  onDelete: () => Promise<unknown>;
}

export function TermsButtons({ kind, id, consequence, onDelete }: TermsButtonsProps): ReactNode {
  return (
    <div className="actions">
      <IfPermitted requires={`${kind}.set`}>
        <a className="button" aria-label={`Edit the ${kind} ${id}`} href={hrefTo(`${kind}s/${id}`)}>
          Edit
        </a>
      </IfPermitted>
      <CommandButton
        requires={`${kind}.delete`}
        className="danger"
        aria-label={`Delete the ${kind} ${id}`}
        confirmText={`Delete the ${kind} ${id}? ${consequence}`}
        onPress={onDelete}
      >
        Delete
      </CommandButton>
    </div>
  );
}

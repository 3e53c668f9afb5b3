import type { ReactNode } from 'react';
import { AsyncButton } from '../ui/buttons.js';
import type { FormDraft } from './use-form-draft.js';

interface DiscardButtonProps {
  draft: Pick<FormDraft, 'editedFields' | 'clear'>;
  onDiscarded: () => void;
}

/** Throws away a form's unsaved input. If anything was typed, it asks first. */
export function DiscardButton({ draft, onDiscarded }: DiscardButtonProps): ReactNode {
  const discard = (): Promise<void> => {
    draft.clear();
    onDiscarded();
    return Promise.resolve();
  };
  const hasEdits = draft.editedFields.length > 0;
  return (
    <AsyncButton confirmText={hasEdits ? 'Discard what you have typed?' : undefined} onPress={discard}>
      Discard
    </AsyncButton>
  );
}

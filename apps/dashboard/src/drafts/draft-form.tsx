import type { ReactNode } from 'react';
import { Callout } from '../ui/callout.js';
import { CommandForm, type CommandFormProps, type FieldReader } from '../ui/command-form.js';
import { CodeBlock } from '../ui/text.js';
import type { FormDraft } from './use-form-draft.js';

type DraftFormProps<Name extends string> = Omit<CommandFormProps, 'shouldReset'> & { draft: FormDraft<Name> };

/**
 * A form whose unsaved input is kept in a draft from `useFormDraft`. A successful submit clears the draft.
 * If someone else has changed a field that is being edited, the form saves nothing until the person chooses a version.
 */
export function DraftForm<Name extends string>({
  draft,
  onSubmit,
  children,
  ...formProps
}: DraftFormProps<Name>): ReactNode {
  const submit = async (readField: FieldReader, data: FormData): Promise<void> => {
    const [conflictingField] = draft.conflictingFields;
    if (conflictingField) {
      throw new Error(`Nothing was saved. First choose which version of the ${conflictingField} to keep`);
    }
    await onSubmit(readField, data);
    draft.clear();
  };

  return (
    <CommandForm {...formProps} onSubmit={submit} shouldReset={false}>
      {children}
      {draft.conflictingFields.map((name) => (
        <Callout key={name} tone="attention">
          <p role="alert">The {name} was changed elsewhere while you were editing. It now reads:</p>
          <CodeBlock>{draft.savedValues[name] || '(empty)'}</CodeBlock>
          <div className="actions">
            <button type="button" onClick={() => draft.keepEdit(name)}>
              Keep mine
            </button>
            <button type="button" onClick={() => draft.set(name, draft.savedValues[name])}>
              Discard mine
            </button>
          </div>
        </Callout>
      ))}
    </CommandForm>
  );
}

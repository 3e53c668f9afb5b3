import type { ComponentProps, ReactNode } from 'react';
import { Form } from '../ui/actions.js';
import { Callout, Code } from '../ui/parts.js';
import type { Draft } from './use-draft.js';

type Props<Name extends string> = Omit<ComponentProps<typeof Form>, 'keep'> & { draft: Draft<Name> };

/** A form whose draft goes once it is saved. It saves nothing while a field conflicts with a change made elsewhere. */
export function DraftForm<Name extends string>({ draft, submit, children, ...form }: Props<Name>): ReactNode {
  const save: typeof submit = async (field, data) => {
    const [conflict] = draft.conflicts;
    if (conflict) throw new Error(`Nothing was saved. First choose which version of the ${conflict} to keep`);
    await submit(field, data);
    draft.clear();
  };
  return (
    <Form {...form} submit={save} keep>
      {children}
      {draft.conflicts.map((name) => (
        <Callout key={name} tone="ask">
          <p role="alert">The {name} was changed elsewhere while you were editing. It now reads:</p>
          <Code>{draft.saved[name] || '(empty)'}</Code>
          <div className="actions">
            <button type="button" onClick={() => draft.keep(name)}>
              Keep mine
            </button>
            <button type="button" onClick={() => draft.set(name, draft.saved[name])}>
              Discard mine
            </button>
          </div>
        </Callout>
      ))}
    </Form>
  );
}

import type { ReactNode, SyntheticEvent } from 'react';
import type { OperationName } from '../api/permissions.js';
import { IfPermitted } from './if-permitted.js';
import { useAsyncAction } from './use-async-action.js';

/** Gives the trimmed text of a submitted form's field, by the field's name. A missing field gives an empty text. */
export type FieldReader = (name: string) => string;

export interface CommandFormProps {
  /** The form's accessible name. */
  label: string;
  /** The command that the form sends, such as `run.start`. */
  requires: OperationName;
  /** If this fails, the error is shown as a toast, and the fields keep what was typed. */
  onSubmit: (readField: FieldReader, data: FormData) => Promise<unknown>;
  /** Whether the fields are reset after a success. */
  shouldReset?: boolean;
  className?: string;
  children: ReactNode;
}

/** A form that sends a command. It is hidden in the past, and from a caller who may not send that command. */
export function CommandForm(props: CommandFormProps): ReactNode {
  const { label, requires, onSubmit, shouldReset = true, className = 'form', children } = props;
  const { isBusy, perform } = useAsyncAction();

  const submit = async (event: SyntheticEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault();
    const form = event.currentTarget;
    const data = new FormData(form);
    const readField: FieldReader = (name) => ((data.get(name) as string | null) ?? '').trim();

    const hasSucceeded = await perform(() => onSubmit(readField, data));
    if (hasSucceeded && shouldReset) form.reset();
  };
  return (
    <IfPermitted requires={requires}>
      <form className={className} aria-label={label} aria-busy={isBusy} onSubmit={(event) => void submit(event)}>
        {children}
      </form>
    </IfPermitted>
  );
}

import type { ComponentProps, ReactNode } from 'react';

/** A form control with its label. The control is `children`, or else an `<input>` with the remaining props. */
export function Field({ label, children, ...inputProps }: ComponentProps<'input'> & { label: string }): ReactNode {
  return (
    <label className={inputProps.type === 'checkbox' ? 'checkbox-field' : 'field'}>
      <span>{label}</span>
      {children ?? <input autoComplete="off" {...inputProps} />}
    </label>
  );
}

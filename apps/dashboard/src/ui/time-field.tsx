import { useState, type ComponentProps, type ReactNode } from 'react';

type Props = Omit<ComponentProps<'input'>, 'value' | 'onChange'> & {
  /** NaN leaves the field empty. */
  valueMs: number;
  /** Whether a time may be chosen. It is asked about NaN when the field is emptied. */
  accepts: (ms: number) => boolean;
  onChange: (ms: number) => void;
};

function asLocal(ms: number): string {
  if (Number.isNaN(ms)) return '';
  return new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** A local time. Typing one passes through times that were never meant, so those that are not accepted change nothing. */
export function TimeField({ valueMs, accepts, onChange, ...input }: Props): ReactNode {
  const [typed, setTyped] = useState<string>();
  const change = ({ value, validity }: HTMLInputElement): void => {
    setTyped(value);
    const isPartlyTyped = validity.badInput;
    if (!isPartlyTyped && accepts(Date.parse(value))) onChange(Date.parse(value));
  };
  return (
    <input
      type="datetime-local"
      step={1}
      max="9999-12-31T23:59:59"
      value={typed ?? asLocal(valueMs)}
      aria-invalid={typed !== undefined && !accepts(Date.parse(typed))}
      onChange={({ target }) => change(target)}
      onBlur={() => setTyped(undefined)}
      {...input}
    />
  );
}

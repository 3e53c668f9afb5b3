import { useState, type ComponentProps, type ReactNode } from 'react';

const MINUTE_MS = 60_000;

type TimeFieldProps = Omit<ComponentProps<'input'>, 'value' | 'onChange'> & {
  /** NaN leaves the field empty. */
  valueMs: number;
  /** Whether a time may be chosen. It is called with NaN when the field is emptied. */
  accepts: (ms: number) => boolean;
  onChange: (ms: number) => void;
};

/**
 * A field for a date and time in the browser's time zone. Typing a time passes through times that were never meant,
 * such as the year 0002, so a time that is not accepted only marks the field as invalid.
 */
export function TimeField({ valueMs, accepts, onChange, ...inputProps }: TimeFieldProps): ReactNode {
  const [typedText, setTypedText] = useState<string>();

  const handleChange = ({ value, validity }: HTMLInputElement): void => {
    setTypedText(value);
    const isPartlyTyped = validity.badInput;
    const typedMs = Date.parse(value);
    if (!isPartlyTyped && accepts(typedMs)) onChange(typedMs);
  };
  return (
    <input
      type="datetime-local"
      step={1}
      max="9999-12-31T23:59:59"
      value={typedText ?? toInputValue(valueMs)}
      aria-invalid={typedText !== undefined && !accepts(Date.parse(typedText))}
      onChange={({ target }) => handleChange(target)}
      onBlur={() => setTypedText(undefined)}
      {...inputProps}
    />
  );
}

/** The local time, in the form that a `datetime-local` input takes. */
function toInputValue(ms: number): string {
  if (Number.isNaN(ms)) return '';
  const localMs = ms - new Date(ms).getTimezoneOffset() * MINUTE_MS;
  return new Date(localMs).toISOString().slice(0, 'YYYY-MM-DDThh:mm:ss'.length);
}

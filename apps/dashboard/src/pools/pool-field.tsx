import { useEffect, useState, type ComponentProps, type ReactNode } from 'react';
import { Field } from '../ui/field.js';
import { NoWorkersWarning } from './no-workers-warning.js';

const DEBOUNCE_MS = 300;

/** A form field for the name of a pool of workers. Once typing stops, it warns if that pool has no worker. */
export function PoolField(inputProps: ComponentProps<'input'> & { value: string }): ReactNode {
  const typedPool = inputProps.value.trim();
  const [poolToCheck, setPoolToCheck] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setPoolToCheck(typedPool), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typedPool]);

  return (
    <>
      <Field label="Pool of workers" required {...inputProps} />
      {poolToCheck && <NoWorkersWarning pool={poolToCheck} />}
    </>
  );
}

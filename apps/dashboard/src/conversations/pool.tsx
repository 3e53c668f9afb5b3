import { useEffect, useState, type ComponentProps, type ReactNode } from 'react';
import { useIsUnserved } from '../live/workers.js';
import { Field } from '../ui/actions.js';
import { Callout } from '../ui/parts.js';

const TYPING_MS = 300;

/** Says so if no worker serves the pool. */
export function UnservedPool({ pool }: { pool: string }): ReactNode {
  if (!useIsUnserved(pool)) return null;
  return (
    <Callout tone="ask">
      No worker is running in the pool <strong>{pool}</strong>, so nothing will be written until one starts. Check the
      pool's name.
    </Callout>
  );
}

export function PoolField(input: ComponentProps<'input'> & { value: string }): ReactNode {
  const typed = input.value.trim();
  const [pool, setPool] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setPool(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <>
      <Field label="Pool of workers" required {...input} />
      {pool && <UnservedPool pool={pool} />}
    </>
  );
}

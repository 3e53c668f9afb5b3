import { useEffect, useState, type ComponentProps, type ReactNode } from 'react';
import { useLoad } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Field } from '../ui/actions.js';
import { Callout } from '../ui/parts.js';

const CHECK_EVERY_MS = 3000;
const TYPING_MS = 300;

/** Says so if no worker serves the pool. Pools are not declared, so a mistyped name is only one without workers. */
export function UnservedPool({ pool }: { pool: string }): ReactNode {
  const at = useAt();
  // Naming echo spares the pool's real provider a check every few seconds.
  const { data: workers } = useLoad({ id: pool, everyMs: CHECK_EVERY_MS }, [], async () =>
    at ? undefined : (await client.settings.validate(pool, { provider: 'echo' })).workers,
  );
  if (workers !== 0) return null;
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

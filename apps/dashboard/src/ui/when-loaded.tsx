import type { ReactNode } from 'react';
import { isNotFound } from '../api/errors.js';
import type { QueryResult } from '../api/live-query.js';
import { ErrorCallout } from './callout.js';

interface WhenLoadedProps<T> {
  query: QueryResult<T>;
  children: (data: T) => ReactNode;
}

/**
 * Renders a query's data, or "Loading…" until there is any. An error is shown above whatever data the query still has.
 */
export function WhenLoaded<T>({ query: { data, error }, children }: WhenLoadedProps<T>): ReactNode {
  const placeholder = error ? null : <p className="loading">Loading…</p>;
  return (
    <>
      {error && <ErrorCallout tone={isNotFound(error) ? 'neutral' : 'bad'}>{error.message}</ErrorCallout>}
      {data === undefined ? placeholder : children(data)}
    </>
  );
}

import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { useMayCommand } from '../api/permissions.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { EmptyState } from '../ui/empty-state.js';
import { PageHead } from '../ui/page-head.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import type { Terms, TermsKind } from './terms.js';

interface TermsPageProps<Entity> {
  kind: TermsKind;
  /** The entity to edit. Without it, the form creates an entity. */
  id: string | undefined;
  children: (saved: Entity | undefined) => ReactNode;
}

/** The page around the form that creates or edits a budget or a price. */
export function TermsPage<Entity extends Terms>({ kind, id, children }: TermsPageProps<Entity>): ReactNode {
  const maySet = useMayCommand(`${kind}.set`);
  const form = id === undefined ? children(undefined) : <SavedTerms kind={kind} id={id} children={children} />;
  return (
    <>
      <PageHead title={id ? `Edit the ${kind} ${id}` : `New ${kind}`} parent={{ name: 'Spend', path: 'spend' }} />
      {maySet ? form : <EmptyState>Your role can't set {kind}s.</EmptyState>}
    </>
  );
}

function SavedTerms<Entity extends Terms>({ kind, id, children }: TermsPageProps<Entity>): ReactNode {
  const query = useLiveQuery(
    { kind, id },
    [],
    (freshness) => client.query(kind, 'get', { ...freshness, id }) as Promise<Entity>,
  );
  return (
    <WhenLoaded query={query}>
      {(saved) => (saved.state === 'removed' ? <EmptyState>This {kind} was deleted.</EmptyState> : children(saved))}
    </WhenLoaded>
  );
}

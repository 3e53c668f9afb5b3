// Keeps the unsaved input of all forms in the tab's session storage, and drops it when its entity is erased.
// A draft's key is the prefix, the form's path and the person's name: `wakeline.draft/persona/ada/alice`.

import { client } from '../api/client.js';
import { isNotFound } from '../api/errors.js';
import { subscribeToLog, type EntityRef } from '../api/live-events.js';
import { sessionStore } from '../api/session.js';
import { Store } from '../state/store.js';

const KEY_PREFIX = 'wakeline.draft/';
/** The kinds that have drafts, and whose entities can be erased. */
const ERASABLE_KINDS = ['conversation', 'persona', 'project'];

/**
 * One form's edits, by the field's name.
 * `typed` is the new text, and `base` is the saved text that the editing began from.
 */
export type FieldEdits = Record<string, { typed: string; base: string }>;

/** All drafts by their keys. This is a copy of session storage that components can subscribe to. */
export const draftStore = new Store(loadDrafts());

subscribeToLog({
  onReset: () => undefined,
  onEvent({ event }, entity) {
    if (event.type.startsWith(`wakeline.${entity.kind}.deleted.`)) dropDraftsOf(entity);
  },
});

sessionStore.subscribe(() => {
  const session = sessionStore.value;
  if (session.state === 'open') void dropDraftsOfErasedEntities(session.identity.name);
});

export function draftKeyOf(formPath: string, callerName: string): string {
  return `${KEY_PREFIX}${formPath}/${encodeURIComponent(callerName)}`;
}

export function updateDraft(key: string, change: (edits: FieldEdits) => FieldEdits): void {
  const edits = change(draftStore.value.get(key) ?? {});
  draftStore.set(new Map(draftStore.value).set(key, edits));

  // The old version is removed first, so that it does not come back after a reload if the new version doesn't fit.
  sessionStorage.removeItem(key);
  try {
    if (Object.keys(edits).length > 0) sessionStorage.setItem(key, JSON.stringify(edits));
  } catch (error) {
    console.warn('The browser has no room for this draft, so it lasts only until the page is reloaded', error);
  }
}

function loadDrafts(): Map<string, FieldEdits> {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(KEY_PREFIX));
  return new Map(keys.map((key) => [key, JSON.parse(sessionStorage.getItem(key) ?? '{}') as FieldEdits]));
}

/**
 * A draft has a copy of the entity's saved text, so it must go when the entity is erased, from this tab or elsewhere.
 */
function dropDraftsOf({ kind, id }: EntityRef): void {
  for (const key of draftStore.value.keys()) {
    if (key.startsWith(`${KEY_PREFIX}${kind}/${id}/`)) updateDraft(key, () => ({}));
  }
}

/**
 * A tab receives no events while it is hidden or signed out.
 * So when the session opens again, the tab checks that its drafts' entities still exist.
 */
async function dropDraftsOfErasedEntities(callerName: string): Promise<void> {
  for (const [key, edits] of draftStore.value) {
    const [kind = '', id = ''] = key.slice(KEY_PREFIX.length).split('/');
    const isCallersDraft = key.endsWith(`/${encodeURIComponent(callerName)}`);
    const isEmpty = Object.keys(edits).length === 0;
    if (!isCallersDraft || !ERASABLE_KINDS.includes(kind) || isEmpty) continue;

    try {
      await client.query(kind, 'get', { id });
    } catch (error) {
      if (isNotFound(error)) dropDraftsOf({ kind, id });
      else console.warn(`The draft stays, as it is not known whether the ${kind} ${id} still exists`, error);
    }
  }
}

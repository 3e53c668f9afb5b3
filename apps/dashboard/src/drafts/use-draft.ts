import type { ChangeEvent } from 'react';
import { WakelineError } from 'wakeline/browser';
import { Cell, useCell } from '../live/cell.js';
import { client, listen, session, useCallerName } from '../live/session.js';

const PREFIX = 'wakeline.draft/';
/** The kinds that have drafts, and whose entities can be erased. */
const ERASABLE_KINDS = ['conversation', 'persona', 'project'];

/** A field that was typed in, and the saved text that the typing began from. */
type Edits = Record<string, { typed: string; base: string }>;
type Change = ChangeEvent<HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>;

export interface Draft<Name extends string = string> {
  /** What was typed into each field, or else its saved text. */
  values: Record<Name, string>;
  saved: Record<Name, string>;
  edited: Name[];
  /** The edited fields whose saved text has changed since the typing began. */
  conflicts: Name[];
  set(name: Name, typed: string | ((now: string) => string)): void;
  /** The properties of an input, a textarea or a select. */
  text(name: Name): { name: Name; value: string; onChange: (event: Change) => void };
  /** The properties of a checkbox, whose value is `on` or empty. */
  check(name: Name): { type: 'checkbox'; checked: boolean; onChange: (event: ChangeEvent<HTMLInputElement>) => void };
  /** Ends a field's conflict in favour of what was typed. */
  keep(name: Name): void;
  /** Forgets the edits of this render. What was typed since, such as during a save, stays. */
  clear(): void;
}

const stored = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
const drafts = new Cell(new Map(stored.map((key) => [key, JSON.parse(sessionStorage.getItem(key) ?? '{}') as Edits])));

function update(key: string, change: (edits: Edits) => Edits): void {
  const edits = change(drafts.value.get(key) ?? {});
  drafts.set(new Map(drafts.value).set(key, edits));
  sessionStorage.removeItem(key);
  try {
    if (Object.keys(edits).length > 0) sessionStorage.setItem(key, JSON.stringify(edits));
  } catch (error) {
    console.warn('The browser has no room for this draft, so it lasts only until the page is reloaded', error);
  }
}

function useKey(path: string): string {
  return `${PREFIX}${path}/${encodeURIComponent(useCallerName())}`;
}

export function useHasDraft(path: string): boolean {
  const key = useKey(path);
  return Object.keys(useCell(drafts).get(key) ?? {}).length > 0;
}

/**
 * Keeps what is typed into a form until it is sent or discarded, through moves to other pages and reloads.
 * Drafts are kept for each tab and each person. `path` names the form, and begins with its entity's kind and id.
 */
export function useDraft<Name extends string>(path: string, saved: Record<Name, string>): Draft<Name> {
  const key = useKey(path);
  const edits = useCell(drafts).get(key) ?? {};
  const edited = (Object.keys(saved) as Name[]).filter((name) => edits[name] && edits[name].typed !== saved[name]);
  const values = { ...saved, ...Object.fromEntries(edited.map((name) => [name, edits[name]?.typed])) };
  const set: Draft<Name>['set'] = (name, given) =>
    update(key, ({ [name]: edit, ...others }) => {
      const typed = typeof given === 'string' ? given : given(edit?.typed ?? saved[name]);
      const wasEdited = edit !== undefined && edit.typed !== saved[name];
      const base = wasEdited ? edit.base : saved[name];
      return typed === saved[name] ? others : { ...others, [name]: { typed, base } };
    });
  return {
    values,
    saved,
    edited,
    conflicts: edited.filter((name) => edits[name]?.base !== saved[name]),
    set,
    text: (name) => ({ name, value: values[name], onChange: ({ target }) => set(name, target.value) }),
    check: (name) => ({
      type: 'checkbox',
      checked: values[name] === 'on',
      onChange: ({ target }) => set(name, target.checked ? 'on' : ''),
    }),
    keep: (name) => update(key, (now) => ({ ...now, [name]: { typed: values[name], base: saved[name] } })),
    clear: () =>
      update(key, (now) => Object.fromEntries(Object.entries(now).filter(([name, edit]) => edit !== edits[name]))),
  };
}

/** A draft holds a copy of the saved text, so it goes when its entity is erased, here or elsewhere. */
function dropDraftsOf(kind: string, id: string): void {
  for (const key of drafts.value.keys()) {
    if (key.startsWith(`${PREFIX}${kind}/${id}/`)) update(key, () => ({}));
  }
}

/** A tab gets no events while it is hidden or signed out, so it asks whether its drafts' entities still exist. */
async function dropDraftsOfErased(caller: string): Promise<void> {
  for (const [key, edits] of drafts.value) {
    const [kind = '', id = ''] = key.slice(PREFIX.length).split('/');
    const isOwn = key.endsWith(`/${encodeURIComponent(caller)}`);
    if (!isOwn || !ERASABLE_KINDS.includes(kind) || Object.keys(edits).length === 0) continue;
    try {
      await client.query(kind, 'get', { id });
    } catch (error) {
      if (error instanceof WakelineError && error.code === 'not_found') dropDraftsOf(kind, id);
      else console.warn(`The draft stays, as it is not known whether the ${kind} ${id} still exists`, error);
    }
  }
}

listen({
  reset: () => undefined,
  event({ event }, { kind, id }) {
    if (event.type.startsWith(`wakeline.${kind}.deleted.`)) dropDraftsOf(kind, id);
  },
});

session.subscribe(() => {
  if (session.value.state === 'open') void dropDraftsOfErased(session.value.identity.name);
});

import type { ChangeEvent } from 'react';
import { useCallerName } from '../api/session.js';
import { useStore } from '../state/store.js';
import { draftKeyOf, draftStore, updateDraft, type FieldEdits } from './draft-storage.js';

type TextChangeEvent = ChangeEvent<HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>;

/** A form's unsaved input. `Name` is the union of its fields' names. */
export interface FormDraft<Name extends string = string> {
  /** What was typed into each field, or else the field's saved text. */
  values: Record<Name, string>;
  savedValues: Record<Name, string>;
  editedFields: Name[];
  /** The edited fields whose saved text has changed since the editing began. */
  conflictingFields: Name[];
  set(name: Name, value: string | ((current: string) => string)): void;
  /** The props that bind an input, a textarea or a select to this field. */
  inputProps(name: Name): { name: Name; value: string; onChange: (event: TextChangeEvent) => void };
  /** The props that bind a checkbox to this field. The field's value is `on` or empty. */
  checkboxProps(name: Name): {
    type: 'checkbox';
    checked: boolean;
    onChange: (event: ChangeEvent<HTMLInputElement>) => void;
  };
  /** Resolves a field's conflict in favour of what was typed. */
  keepEdit(name: Name): void;
  /** Forgets the edits that this render has seen. What was typed since, such as during a save, stays. */
  clear(): void;
}

/**
 * Keeps what is typed into a form until it is sent or discarded, even through a visit to another page or a reload.
 * Each tab and each person has separate drafts.
 *
 * `formPath` names the form. For the form of an entity it must begin with `kind/id`, so that an erasure finds the
 * draft. `savedValues` has each field's current text on the server, or its default in a form that creates something.
 */
export function useFormDraft<Name extends string>(
  formPath: string,
  savedValues: Record<Name, string>,
): FormDraft<Name> {
  const { key, edits } = useStoredEdits(formPath);
  const fieldNames = Object.keys(savedValues) as Name[];
  const editedFields = fieldNames.filter((name) => edits[name] && edits[name].typed !== savedValues[name]);
  const typedValues = Object.fromEntries(editedFields.map((name) => [name, edits[name]?.typed]));
  const values = { ...savedValues, ...typedValues };

  const set: FormDraft<Name>['set'] = (name, value) =>
    updateDraft(key, (latestEdits) => withEdit(latestEdits, name, value, savedValues[name]));

  return {
    values,
    savedValues,
    editedFields,
    conflictingFields: editedFields.filter((name) => edits[name]?.base !== savedValues[name]),
    set,
    inputProps: (name) => ({ name, value: values[name], onChange: ({ target }) => set(name, target.value) }),
    checkboxProps: (name) => ({
      type: 'checkbox',
      checked: values[name] === 'on',
      onChange: ({ target }) => set(name, target.checked ? 'on' : ''),
    }),
    keepEdit(name) {
      updateDraft(key, (latestEdits) => ({ ...latestEdits, [name]: { typed: values[name], base: savedValues[name] } }));
    },
    clear() {
      updateDraft(key, (latestEdits) => {
        const editsSinceRender = Object.entries(latestEdits).filter(([name, edit]) => edit !== edits[name]);
        return Object.fromEntries(editsSinceRender);
      });
    },
  };
}

export function useHasFormDraft(formPath: string): boolean {
  const { edits } = useStoredEdits(formPath);
  return Object.keys(edits).length > 0;
}

function useStoredEdits(formPath: string): { key: string; edits: FieldEdits } {
  const key = draftKeyOf(formPath, useCallerName());
  const drafts = useStore(draftStore);
  return { key, edits: drafts.get(key) ?? {} };
}

/** The edits with one field set to a new value. A field that is back at its saved text has no edit. */
function withEdit(
  edits: FieldEdits,
  name: string,
  value: string | ((current: string) => string),
  savedText: string,
): FieldEdits {
  const { [name]: edit, ...otherEdits } = edits;
  const typed = typeof value === 'string' ? value : value(edit?.typed ?? savedText);
  if (typed === savedText) return otherEdits;

  const wasEdited = edit !== undefined && edit.typed !== savedText;
  const base = wasEdited ? edit.base : savedText;
  return { ...otherEdits, [name]: { typed, base } };
}

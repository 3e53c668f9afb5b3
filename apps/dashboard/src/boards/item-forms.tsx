// The forms that add an item to a board, and that edit an item.

import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { DiscardButton } from '../drafts/discard-button.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft, type FormDraft } from '../drafts/use-form-draft.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';
import { showToast } from '../ui/toasts.js';
import type { Item } from './use-board.js';

type ItemDraft = FormDraft<'title' | 'body' | 'unblocker'>;

export function AddItemForm({ boardId }: { boardId: string }): ReactNode {
  const draft = useFormDraft(`board/${boardId}/new-item`, { item: '', title: '', body: '', unblocker: '' });

  const addItem = async (readField: FieldReader): Promise<void> => {
    const itemId = readField('item');
    const { body, unblocker } = draft.values;
    const input = { item: itemId, title: readField('title'), body, unblocker: unblocker === 'on' };
    const { event } = await client.boards.add(boardId, input);
    // On a long board the new card is out of sight, so a toast confirms it.
    // A command that changes nothing has no event.
    showToast(event ? `#${itemId} is added` : `#${itemId} is on the board already`);
  };
  return (
    <DraftForm requires="board.add" label="Add an item" className="card form" draft={draft} onSubmit={addItem}>
      <h2>Add an item</h2>
      <div className="fields">
        <Field label="Item id" required {...draft.inputProps('item')} />
        <Field label="Title" required {...draft.inputProps('title')} />
      </div>
      <Field label="Body">
        <textarea rows={2} {...draft.inputProps('body')} />
      </Field>
      <Field label="It unblocks others" {...draft.checkboxProps('unblocker')} />
      <button className="primary">Add</button>
    </DraftForm>
  );
}

/**
 * The draft for `EditItemForm`.
 * The form's parent calls this, so that it can reopen the form when there are unsaved edits.
 */
export function useItemDraft(boardId: string, { added, title, body = '', unblocker }: Item): ItemDraft {
  return useFormDraft(`board/${boardId}/${added}`, { title, body, unblocker: unblocker ? 'on' : '' });
}

interface EditItemFormProps {
  boardId: string;
  item: Item;
  draft: ItemDraft;
  onClose: () => void;
}

export function EditItemForm({ boardId, item, draft, onClose }: EditItemFormProps): ReactNode {
  const { values, savedValues, editedFields } = draft;

  const save = async (readField: FieldReader): Promise<void> => {
    await throwIfItemChanged(boardId, item, savedValues);
    await client.boards.edit(boardId, {
      item: item.item,
      title: editedFields.includes('title') ? readField('title') : undefined,
      body: editedFields.includes('body') ? values.body : undefined,
      unblocker: editedFields.includes('unblocker') ? values.unblocker === 'on' : undefined,
    });
    onClose();
  };
  return (
    <DraftForm requires="board.edit" label={`Edit #${item.item}`} draft={draft} onSubmit={save}>
      <Field label="Title" required autoFocus {...draft.inputProps('title')} />
      <Field label="Body">
        <textarea rows={8} {...draft.inputProps('body')} />
      </Field>
      <Field label="It unblocks others" {...draft.checkboxProps('unblocker')} />
      <div className="actions">
        <button className="primary">Save</button>
        <DiscardButton draft={draft} onDiscarded={onClose} />
      </div>
    </DraftForm>
  );
}

/**
 * A board's state does not hold its items' texts, so the server can't refuse an edit of an outdated text.
 * This page may be behind, so it reads the item again just before it saves.
 */
async function throwIfItemChanged(
  boardId: string,
  { item: itemId, added }: Item,
  expected: ItemDraft['savedValues'],
): Promise<void> {
  const [currentItem] = (await client.boards.items(boardId, { item: itemId, open: true })).items;
  // An id can be reused. `added`, the board's revision when the item was added, tells the items apart.
  if (currentItem?.added !== added) throw new Error(`#${itemId} is no longer on the board, so nothing was saved`);
  if (currentItem.title !== expected.title || currentItem.body !== expected.body) {
    throw new Error(`#${itemId} has just been changed elsewhere, so nothing was saved`);
  }
}

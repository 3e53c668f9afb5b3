import type { ReactNode } from 'react';
import { DraftForm } from '../drafts/form.js';
import { useDraft, type Draft } from '../drafts/use-draft.js';
import { client } from '../live/session.js';
import { Button, Field, type Fields } from '../ui/actions.js';
import { notify } from '../ui/notices.js';
import type { Item } from './contents.js';

type ItemDraft = Draft<'title' | 'body' | 'unblocker'>;

export function AddItem({ id }: { id: string }): ReactNode {
  const draft = useDraft(`board/${id}/new-item`, { item: '', title: '', body: '', unblocker: '' });
  const add = async (field: Fields): Promise<void> => {
    const item = field('item');
    const { body, unblocker } = draft.values;
    const { event } = await client.boards.add(id, { item, title: field('title'), body, unblocker: unblocker === 'on' });
    // On a long board, the new card is out of sight.
    notify(event ? `#${item} is added` : `#${item} is on the board already`);
  };
  return (
    <DraftForm need="board.add" label="Add an item" className="card form" draft={draft} submit={add}>
      <h2>Add an item</h2>
      <div className="fields">
        <Field label="Item id" required {...draft.text('item')} />
        <Field label="Title" required {...draft.text('title')} />
      </div>
      <Field label="Body">
        <textarea rows={2} {...draft.text('body')} />
      </Field>
      <Field label="It unblocks others" {...draft.check('unblocker')} />
      <button className="primary">Add</button>
    </DraftForm>
  );
}

export function useItemDraft(id: string, { added, title, body = '', unblocker }: Item): ItemDraft {
  return useDraft(`board/${id}/${added}`, { title, body, unblocker: unblocker ? 'on' : '' });
}

interface EditProps {
  id: string;
  found: Item;
  draft: ItemDraft;
  close: () => void;
}

export function EditItem({ id, found: { item, added }, draft, close }: EditProps): ReactNode {
  const { values, saved, edited } = draft;
  const save = async (field: Fields): Promise<void> => {
    // A board's state has no texts, so its commands can't refuse an outdated edit. This page may be behind, so it looks again.
    const [now] = (await client.boards.items(id, { item, open: true })).items;
    if (now?.added !== added) throw new Error(`#${item} is no longer on the board, so nothing was saved`);
    if (now.title !== saved.title || now.body !== saved.body)
      throw new Error(`#${item} has just been changed elsewhere, so nothing was saved`);
    await client.boards.edit(id, {
      item,
      title: edited.includes('title') ? field('title') : undefined,
      body: edited.includes('body') ? values.body : undefined,
      unblocker: edited.includes('unblocker') ? values.unblocker === 'on' : undefined,
    });
    close();
  };
  const discard = (): Promise<void> => {
    draft.clear();
    return Promise.resolve(close());
  };
  return (
    <DraftForm need="board.edit" label={`Edit #${item}`} draft={draft} submit={save}>
      <Field label="Title" required autoFocus {...draft.text('title')} />
      <Field label="Body">
        <textarea rows={8} {...draft.text('body')} />
      </Field>
      <Field label="It unblocks others" {...draft.check('unblocker')} />
      <div className="actions">
        <button className="primary">Save</button>
        <Button confirm={edited.length > 0 ? 'Discard what you have typed?' : undefined} run={discard}>
          Discard
        </Button>
      </div>
    </DraftForm>
  );
}

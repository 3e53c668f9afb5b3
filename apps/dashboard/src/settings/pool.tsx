import { useEffect, useState, type ReactNode } from 'react';
import type { SettingsSummary } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { useAt, useRoute } from '../live/route.js';
import { client, useCallerName, useMay } from '../live/session.js';
import { Action, Field, May } from '../ui/actions.js';
import { notify } from '../ui/notices.js';
import { Callout, Card, Filter, Show } from '../ui/parts.js';
import { FIELDS, GROUPS, valueOf, type Group, type SettingName, type Texts } from './fields.js';
import { MODEL_LIST_ID, ProviderStatus } from './provider-status.js';

const NAMES = Object.keys(FIELDS) as SettingName[];

export function Pool(): ReactNode {
  const { at, pool } = useRoute().params;
  const id = pool || 'default';
  const loaded = useLoad({ kind: 'settings', id }, [], (fresh) => client.settings.get(id, { ...fresh, at }));
  return (
    <Card title={`Provider of the pool ${id}`} tools={<Filter name="pool" label="Another pool" />}>
      <Show of={loaded}>{(settings) => <Editor key={id} settings={settings} />}</Show>
    </Card>
  );
}

/** Only what was edited is sent. A field that was emptied goes back to its default. */
async function save(id: string, edits: Texts): Promise<void> {
  const entries = Object.entries(edits).map(([name, text]) => [name as SettingName, text.trim()] as const);
  const given = entries.filter(([, text]) => text !== '');
  const only = entries.filter(([, text]) => text === '').map(([name]) => name);
  await client.settings.change(id, Object.fromEntries(given.map(([name, text]) => [name, valueOf(name, text)])));
  if (only.length > 0) await client.settings.reset(id, { only });
  notify('The settings are saved');
}

/** One person's unsaved edits of a pool. They outlast another page, another pool and a reload. */
function useEdits(pool: string): [Texts, (change: (before: Texts) => Texts) => void] {
  const key = `wakeline.settings/${pool}/${encodeURIComponent(useCallerName())}`;
  const [edits, setEdits] = useState(() => JSON.parse(sessionStorage.getItem(key) ?? '{}') as Texts);
  useEffect(() => sessionStorage.setItem(key, JSON.stringify(edits)), [key, edits]);
  return [edits, setEdits];
}

function Editor({ settings }: { settings: SettingsSummary }): ReactNode {
  const mayEdit = useMay('settings.change');
  const at = useAt();
  const [typed, setTyped] = useEdits(settings.id);
  const saved: Texts = Object.fromEntries(NAMES.map((name) => [name, String(settings[name] ?? '')]));
  const isAnotherProvider = saved.provider && typed.provider !== undefined && typed.provider !== saved.provider;
  // One provider's model means nothing to another, but a model that was typed here stays.
  const cleared: Texts = isAnotherProvider ? { model: '', takesImages: '' } : {};
  const edits: Texts = mayEdit ? { ...cleared, ...typed } : {};
  const shown = { ...saved, ...edits };
  const isEdited = NAMES.some((name) => shown[name] !== saved[name]);

  const edit = (name: SettingName, text: string): void => {
    // A field that is put back as it was is no edit. If it were kept, it would undo another admin's later change.
    const isPutBack = text === (cleared[name] ?? saved[name]);
    setTyped((before) => {
      const after = { ...before, [name]: text };
      if (isPutBack) delete after[name];
      return after;
    });
  };
  const saveEdits = async (): Promise<void> => {
    await save(settings.id, edits);
    // What was typed while the request was under way is not saved yet.
    setTyped((now) =>
      Object.fromEntries(Object.entries(now).filter(([name, text]) => text !== edits[name as SettingName])),
    );
  };
  const fieldsOf = (group: Group): ReactNode => (
    <fieldset key={group} className={group === 'tools' ? 'settings' : 'settings fields'} disabled={!mayEdit}>
      <legend>{GROUPS[group]}</legend>
      {NAMES.filter((name) => FIELDS[name].group === group).map((name) => (
        <Setting key={name} name={name} text={shown[name] ?? ''} onChange={(text) => edit(name, text)} />
      ))}
    </fieldset>
  );
  // A validation fills what it is not given from the saved settings, so it can't try a default in their place.
  const needsSaving = (['provider', 'model', 'region'] as const).some(
    (name) => saved[name] && !shown[name]?.trim() && !(name === 'model' && isAnotherProvider),
  );

  return (
    <div className="form">
      {fieldsOf('model')}
      {!at && needsSaving && <Callout tone="none">Save, to check the provider with the worker's own choice.</Callout>}
      {!at && !needsSaving && (
        <ProviderStatus
          pool={settings.id}
          shown={shown}
          onModel={mayEdit ? (model) => edit('model', model) : undefined}
        />
      )}
      {(['replies', 'budgets', 'memory', 'tools'] as const).map(fieldsOf)}
      <May need="settings.change">
        <div className="actions save-bar">
          <Action need="settings.change" className="primary" disabled={!isEdited} run={saveEdits}>
            Save
          </Action>
          {isEdited && (
            <>
              <button type="button" onClick={() => setTyped(() => ({}))}>
                Discard
              </button>
              <small>These changes are not saved yet.</small>
            </>
          )}
        </div>
      </May>
    </div>
  );
}

interface SettingProps {
  name: SettingName;
  text: string;
  onChange: (text: string) => void;
}

function Setting({ name, text, onChange }: SettingProps): ReactNode {
  const { label, type, unset } = FIELDS[name];
  if (type === 'checkbox') {
    return (
      <Field
        label={label}
        type="checkbox"
        checked={text === 'true'}
        onChange={({ target }) => onChange(String(target.checked))}
      />
    );
  }
  // A browser's field for numbers reads a typing mistake as empty, which here would reset the setting.
  if (type === 'text' || type === 'number') {
    return (
      <Field
        label={label}
        value={text}
        placeholder={unset}
        inputMode={type === 'number' ? 'decimal' : 'text'}
        list={name === 'model' ? MODEL_LIST_ID : undefined}
        onChange={({ target }) => onChange(target.value)}
      />
    );
  }
  const options = type === 'boolean' ? { true: 'Yes', false: 'No' } : Object.fromEntries(type.map((one) => [one, one]));
  return (
    <Field label={label}>
      <select value={text} onChange={({ target }) => onChange(target.value)}>
        <option value="">{unset}</option>
        {Object.entries(options).map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
      </select>
    </Field>
  );
}

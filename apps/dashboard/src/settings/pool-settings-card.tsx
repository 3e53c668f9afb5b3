import type { ReactNode } from 'react';
import type { SettingsSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { useIsPast } from '../routing/moment.js';
import { useRoute } from '../routing/route.js';
import { CommandButton } from '../ui/buttons.js';
import { Callout } from '../ui/callout.js';
import { Card } from '../ui/card.js';
import { Field } from '../ui/field.js';
import { TextFilter } from '../ui/filters.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { SETTING_FIELDS, SETTING_GROUP_TITLES, SETTING_NAMES, type SettingGroup, type SettingName } from './fields.js';
import { MODEL_LIST_ID, ProviderStatus } from './provider-status.js';
import { useSettingsEditor, type SettingsEditor } from './use-settings-editor.js';

const GROUPS_BELOW_STATUS: SettingGroup[] = ['replies', 'budgets', 'memory', 'tools'];
/** The settings that the check of the provider takes from the form. */
const CHECKED_SETTINGS: SettingName[] = ['provider', 'model', 'region'];

/**
 * The form for the settings of one pool of workers: its model, budgets and tool permissions.
 * `pool` in the address names the pool.
 */
export function PoolSettingsCard(): ReactNode {
  const { at, pool } = useRoute().params;
  const id = pool || 'default';
  const query = useLiveQuery({ kind: 'settings', id }, [], (freshness) =>
    client.settings.get(id, { ...freshness, at }),
  );
  return (
    <Card title={`Provider of the pool ${id}`} actions={<TextFilter param="pool" label="Another pool" />}>
      <WhenLoaded query={query}>{(settings) => <SettingsForm key={id} settings={settings} />}</WhenLoaded>
    </Card>
  );
}

function SettingsForm({ settings }: { settings: SettingsSummary }): ReactNode {
  const isPast = useIsPast();
  const editor = useSettingsEditor(settings);

  const chooseModel = editor.mayEdit ? (model: string) => editor.edit('model', model) : undefined;
  const providerStatus = mustSaveBeforeCheck(editor) ? (
    <Callout tone="neutral">Save, to check the provider with the worker's own choice.</Callout>
  ) : (
    <ProviderStatus pool={settings.id} texts={editor.shownTexts} onChooseModel={chooseModel} />
  );
  return (
    <div className="form">
      <SettingsFieldset group="model" editor={editor} />
      {!isPast && providerStatus}
      {GROUPS_BELOW_STATUS.map((group) => (
        <SettingsFieldset key={group} group={group} editor={editor} />
      ))}
      <IfPermitted requires="settings.change">
        <SaveBar editor={editor} />
      </IfPermitted>
    </div>
  );
}

/**
 * The server's check fills in what it is not given from the saved settings, so it can't try a default in place of a
 * setting that was emptied. The exception is the model after a switch of provider, which the check does not fill in.
 */
function mustSaveBeforeCheck({ savedTexts, shownTexts, isSwitchingProvider }: SettingsEditor): boolean {
  return CHECKED_SETTINGS.some((name) => {
    if (name === 'model' && isSwitchingProvider) return false;
    return Boolean(savedTexts[name]) && !shownTexts[name]?.trim();
  });
}

function SettingsFieldset({ group, editor }: { group: SettingGroup; editor: SettingsEditor }): ReactNode {
  const names = SETTING_NAMES.filter((name) => SETTING_FIELDS[name].group === group);
  return (
    <fieldset className={group === 'tools' ? 'settings' : 'settings fields'} disabled={!editor.mayEdit}>
      <legend>{SETTING_GROUP_TITLES[group]}</legend>
      {names.map((name) => (
        <SettingInput
          key={name}
          name={name}
          text={editor.shownTexts[name] ?? ''}
          onChange={(text) => editor.edit(name, text)}
        />
      ))}
    </fieldset>
  );
}

function SaveBar({ editor: { hasEdits, save, discard } }: { editor: SettingsEditor }): ReactNode {
  return (
    <div className="actions save-bar">
      <CommandButton requires="settings.change" className="primary" disabled={!hasEdits} onPress={save}>
        Save
      </CommandButton>
      {hasEdits && (
        <>
          <button type="button" onClick={discard}>
            Discard
          </button>
          <small>These changes are not saved yet.</small>
        </>
      )}
    </div>
  );
}

interface SettingInputProps {
  name: SettingName;
  text: string;
  onChange: (text: string) => void;
}

function SettingInput({ name, text, onChange }: SettingInputProps): ReactNode {
  const { label, type, placeholder } = SETTING_FIELDS[name];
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

  // Numbers get a text field too.
  // A browser's number field reads a typing mistake as empty, which would reset the setting.
  if (type === 'text' || type === 'number') {
    return (
      <Field
        label={label}
        value={text}
        placeholder={placeholder}
        inputMode={type === 'number' ? 'decimal' : 'text'}
        list={name === 'model' ? MODEL_LIST_ID : undefined}
        onChange={({ target }) => onChange(target.value)}
      />
    );
  }

  const labelByValue =
    type === 'boolean' ? { true: 'Yes', false: 'No' } : Object.fromEntries(type.map((value) => [value, value]));
  return (
    <Field label={label}>
      <select value={text} onChange={({ target }) => onChange(target.value)}>
        <option value="">{placeholder}</option>
        {Object.entries(labelByValue).map(([value, optionLabel]) => (
          <option key={value} value={value}>
            {optionLabel}
          </option>
        ))}
      </select>
    </Field>
  );
}

import { useEffect, useState, type Dispatch, type SetStateAction } from 'react';
import type { SettingsSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useMayCommand } from '../api/permissions.js';
import { useCallerName } from '../api/session.js';
import { showToast } from '../ui/toasts.js';
import { parseSetting, SETTING_NAMES, type SettingName, type SettingTexts } from './fields.js';

export interface SettingsEditor {
  mayEdit: boolean;
  savedTexts: SettingTexts;
  /** The saved texts, with the unsaved edits over them. */
  shownTexts: SettingTexts;
  hasEdits: boolean;
  /** Whether a provider was saved, and the form now has a different provider. */
  isSwitchingProvider: boolean;
  edit: (name: SettingName, text: string) => void;
  save: () => Promise<void>;
  discard: () => void;
}

/**
 * The state of the form for a pool's settings. Unlike the forms that use `useFormDraft`, it reports no conflicts:
 * it sends only the fields that were edited, and the last save of a field wins.
 */
export function useSettingsEditor(settings: SettingsSummary): SettingsEditor {
  const mayEdit = useMayCommand('settings.change');
  const [typedTexts, setTypedTexts] = useStoredTexts(settings.id);
  const savedTexts: SettingTexts = Object.fromEntries(
    SETTING_NAMES.map((name) => [name, String(settings[name] ?? '')]),
  );

  // One provider's model means nothing to another provider.
  // So a switch empties the fields about the model, unless the person has typed in them.
  const isSwitchingProvider =
    savedTexts.provider !== '' && typedTexts.provider !== undefined && typedTexts.provider !== savedTexts.provider;
  const emptiedTexts: SettingTexts = isSwitchingProvider ? { model: '', takesImages: '' } : {};
  const edits: SettingTexts = mayEdit ? { ...emptiedTexts, ...typedTexts } : {};
  const shownTexts = { ...savedTexts, ...edits };

  const edit = (name: SettingName, text: string): void => {
    // A field that is put back as it was has no edit.
    // If the edit were kept, a save would undo another admin's later change.
    const isPutBack = text === (emptiedTexts[name] ?? savedTexts[name]);
    setTypedTexts((previousTexts) => {
      const texts = { ...previousTexts, [name]: text };
      if (isPutBack) delete texts[name];
      return texts;
    });
  };
  const save = async (): Promise<void> => {
    await sendEdits(settings.id, edits);
    showToast('The settings are saved');
    // What was typed during the request is not saved yet, and stays.
    setTypedTexts((latestTexts) => {
      const unsaved = Object.entries(latestTexts).filter(([name, text]) => text !== edits[name as SettingName]);
      return Object.fromEntries(unsaved);
    });
  };
  const discard = (): void => setTypedTexts({});

  const hasEdits = SETTING_NAMES.some((name) => shownTexts[name] !== savedTexts[name]);
  return { mayEdit, savedTexts, shownTexts, hasEdits, isSwitchingProvider, edit, save, discard };
}

/**
 * What one person has typed for one pool.
 * Session storage keeps it through a visit to another page or pool, and a reload.
 */
function useStoredTexts(pool: string): [SettingTexts, Dispatch<SetStateAction<SettingTexts>>] {
  const callerName = useCallerName();
  const key = `wakeline.settings/${pool}/${encodeURIComponent(callerName)}`;
  const [texts, setTexts] = useState(() => JSON.parse(sessionStorage.getItem(key) ?? '{}') as SettingTexts);
  useEffect(() => sessionStorage.setItem(key, JSON.stringify(texts)), [key, texts]);
  return [texts, setTexts];
}

/** Changes the settings that were edited. A setting whose field was emptied is reset to its default. */
async function sendEdits(pool: string, edits: SettingTexts): Promise<void> {
  const changes: Record<string, string | number | boolean> = {};
  const namesToReset: SettingName[] = [];
  for (const [name, untrimmedText] of Object.entries(edits) as [SettingName, string][]) {
    const text = untrimmedText.trim();
    if (text === '') namesToReset.push(name);
    else changes[name] = parseSetting(name, text);
  }

  await client.settings.change(pool, changes);
  if (namesToReset.length > 0) await client.settings.reset(pool, { only: namesToReset });
}

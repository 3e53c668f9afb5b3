// The inputs and decisions of the two commands on a pool's settings: `change` and `reset`.
import { z } from 'zod';
import { canonical, emit, unchanged, type Decision } from '../../core/index.js';
import type { SettingsChange, SettingsRecord, StoredSettings } from './state.js';
import { Budgets, EmbeddingChoice, ModelChoice, Switches, Tuning } from './values.js';

export const ChangeSettingsInput = z.strictObject({
  ...ModelChoice.shape,
  ...Tuning.shape,
  ...Budgets.shape,
  ...EmbeddingChoice.shape,
  ...Switches.shape,
});

export const ResetSettingsInput = z.strictObject({
  only: z
    .array(z.enum(ChangeSettingsInput.keyof().options))
    .optional()
    .describe('The settings to reset; all of them unless given'),
});

export function change(
  { values }: SettingsRecord,
  input: z.output<typeof ChangeSettingsInput>,
): Decision<SettingsChange> {
  return emitIfDifferent(values, changed(values, input));
}

/** The values that result from laying the given settings over the stored settings. */
export function changed<Given extends StoredSettings>(values: StoredSettings, input: Given): StoredSettings & Given {
  // One provider's model means nothing to another provider, so a change of provider clears what describes the model.
  const isProviderChanged = values.provider && input.provider && input.provider !== values.provider;
  return { ...values, ...(isProviderChanged && { model: undefined, takesImages: undefined }), ...input };
}

export function reset(
  { values }: SettingsRecord,
  { only }: z.output<typeof ResetSettingsInput>,
): Decision<SettingsChange> {
  const namesToReset: string[] = only ?? Object.keys(values);
  const remainingEntries = Object.entries(values).filter(([name]) => !namesToReset.includes(name));
  return emitIfDifferent(values, Object.fromEntries(remainingEntries));
}

function emitIfDifferent(before: StoredSettings, after: StoredSettings): Decision<SettingsChange> {
  return canonical(before) === canonical(after) ? unchanged : emit({ name: 'changed', data: after });
}

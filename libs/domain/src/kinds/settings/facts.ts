import type { Reader } from '../../core/index.js';
import { settings } from './kind.js';
import type { SettingsRecord, SettingsSummary } from './state.js';

/** Reads a pool's settings, with the defaults filled in, for another kind's fact. */
export async function readSettings(reader: Reader, pool: string): Promise<SettingsSummary> {
  const record = await reader.load<SettingsRecord>(settings, pool);
  return settings.summarize(record ?? settings.blank(pool));
}

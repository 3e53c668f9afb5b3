import type { Reader } from '../../core/index.js';
import { settings, type SettingsRecord, type SettingsSummary } from './kind.js';

export async function readSettings(reader: Reader, pool: string): Promise<SettingsSummary> {
  const record = await reader.load<SettingsRecord>(settings, pool);
  return settings.summarize(record ?? settings.blank(pool));
}

/**
 * A row of a view's `heads` table: the last valid event that the view has applied of one entity. The entity's next
 * entry is checked against this row. `revision` is 0 if the subject has had only foreign messages.
 */
export interface HeadRow {
  subject: string;
  position: number;
  revision: number;
  hash: string;
  /** A list of `SkippedMessage` as JSON, or null if the entity is not quarantined. */
  quarantine: string | null;
}

/** A message that the view did not apply, and why. */
export type SkippedMessage = [position: number, detail: string];

/**
 * Each commit updates rows of this table, and the low `fillfactor` leaves room for their new versions on the same page.
 */
export const CREATE_HEADS_TABLE = [
  `create table heads (subject text collate "C" primary key, position bigint not null, revision bigint not null,
     hash text not null, quarantine text) with (fillfactor = 70)`,
  'create index on heads (subject) where quarantine is not null',
];

export function skippedMessagesOf(quarantine: string | null | undefined): SkippedMessage[] {
  return JSON.parse(quarantine ?? '[]') as SkippedMessage[];
}

/** Why an entity is quarantined, which is what was wrong with its first skipped message. */
export function quarantineDetailOf(quarantine: string | null | undefined): string | undefined {
  const [, detail] = skippedMessagesOf(quarantine)[0] ?? [];
  return detail;
}

import type { ReactNode } from 'react';
import { KINDS_WITH_RETENTION, type RetentionSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { CommandButton } from '../ui/buttons.js';
import { Card } from '../ui/card.js';
import { CommandForm, type FieldReader } from '../ui/command-form.js';
import { askToConfirm } from '../ui/confirmation.js';
import { EmptyState } from '../ui/empty-state.js';
import { Field } from '../ui/field.js';
import { formatCount, formatNumber } from '../ui/format.js';
import { Table } from '../ui/table.js';
import { WhenLoaded } from '../ui/when-loaded.js';

/** The retention rules, which an admin can set and remove. */
export function RetentionCard(): ReactNode {
  const query = useLiveQuery({ kind: 'retention' }, [], async (freshness) => {
    const { items } = await client.retentions.list(freshness);
    return items.filter(({ state }) => state === 'active');
  });
  return (
    <Card title="Retention">
      <WhenLoaded query={query}>{(rules) => <RuleTable rules={rules} />}</WhenLoaded>
      <CommandForm requires="retention.set" label="Set a retention rule" shouldReset={false} onSubmit={previewAndAsk}>
        <div className="fields">
          <Field label="Kind to erase">
            <select name="kind" defaultValue="run">
              {KINDS_WITH_RETENTION.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </Field>
          <Field label="Keep after it has finished" name="keep" required placeholder="30d" />
        </div>
        <Field label="Archive before erasing" name="archive" type="checkbox" />
        <div className="actions">
          <button>Preview the rule</button>
        </div>
      </CommandForm>
    </Card>
  );
}

function RuleTable({ rules }: { rules: RetentionSummary[] }): ReactNode {
  if (rules.length === 0) {
    return (
      <EmptyState cliCommand="wakeline retention set run --keep 30d">There is no rule, so nothing expires.</EmptyState>
    );
  }
  return (
    <Table label="Retention rules" columns={['Kind', 'Kept for', 'Then', '']}>
      {rules.map(({ id, keep, archive, overwrite }) => (
        <tr key={id}>
          <td>{id}</td>
          <td>{keep}</td>
          <td className="wide">{`${archive ? 'archived and ' : ''}${overwrite ? 'overwritten' : 'removed'}`}</td>
          <td>
            <CommandButton
              requires="retention.delete"
              aria-label={`Remove the rule for ${id}`}
              onPress={() => client.retentions.delete(id)}
            >
              Remove
            </CommandButton>
          </td>
        </tr>
      ))}
    </Table>
  );
}

/** A rule is set only once its admin has seen how much it erases. */
async function previewAndAsk(readField: FieldReader): Promise<void> {
  const kind = readField('kind');
  const keep = readField('keep');
  const archive = readField('archive') !== '';
  const { entities, events } = await client.retentions.preview(kind, { keep });

  const atOnce =
    entities === 0
      ? 'None is that old yet.'
      : `That is up to ${formatNumber(entities)} at once, with ${formatCount(events, 'event')}.`;
  const copy = archive ? 'after archiving it' : 'with no copy';
  askToConfirm({
    text: `Erase each ${kind} ${keep} after it has finished, ${copy}? ${atOnce}`,
    confirmLabel: 'Set the rule',
    onConfirm: () => client.retentions.set(kind, { keep, archive }),
  });
}

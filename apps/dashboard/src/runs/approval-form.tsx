import type { MouseEvent, ReactNode } from 'react';
import { client } from '../api/client.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { CommandButton } from '../ui/buttons.js';
import { isKeyboardClick, recordClick, useIsMidDoubleClick } from '../ui/double-click.js';
import { Field } from '../ui/field.js';
import { CodeBlock } from '../ui/text.js';
import { answerFieldsOf, answerOf } from './answer-fields.js';
import { AnswerInput } from './answer-input.js';
import type { Wait } from './waits.js';

/** The form that answers one of a run's approvals. Its fields are made from the approval's schema. */
export function ApprovalForm({ runId, wait: { step, schema } }: { runId: string; wait: Wait }): ReactNode {
  const fields = answerFieldsOf(schema);
  const defaultTexts = Object.fromEntries(fields.map(({ name, defaultText }) => [name, defaultText]));
  const draft = useFormDraft<string>(`run/${runId}/approval/${step}`, { ...defaultTexts, note: '' });
  const note = draft.values.note?.trim() || undefined;

  const approve = (): Promise<unknown> =>
    client.runs.approve(runId, { step, note, answer: answerOf(fields, draft.values) });
  const reject = async (): Promise<void> => {
    await client.runs.reject(runId, { step, note });
    draft.clear();
  };

  return (
    <DraftForm requires="run.approve" label={`Answer ${step}`} draft={draft} onSubmit={approve}>
      <div className="fields">
        {fields.map((field) => (
          <AnswerInput key={field.name} field={field} draft={draft} />
        ))}
      </div>
      {schema && fields.some(({ control }) => control === 'json') && (
        <details>
          <summary>The answer's schema</summary>
          <CodeBlock>{JSON.stringify(JSON.parse(schema), null, 2)}</CodeBlock>
        </details>
      )}
      <Field label="Note (optional)" {...draft.inputProps('note')} />
      <div className="actions">
        <ApproveButton />
        <CommandButton requires="run.reject" confirmText={`Reject the step ${step}? It then fails.`} onPress={reject}>
          Reject
        </CommandButton>
      </div>
    </DraftForm>
  );
}

/** Once an approval is answered, the next form moves under the pointer. A double click must not answer that form too. */
function ApproveButton(): ReactNode {
  const isMidDoubleClick = useIsMidDoubleClick();
  const handleClick = (event: MouseEvent): void => {
    if (isMidDoubleClick && !isKeyboardClick(event)) event.preventDefault();
    else recordClick(event);
  };
  return (
    <button className="primary" aria-disabled={isMidDoubleClick} onClick={handleClick}>
      Approve
    </button>
  );
}

import { useId, type ReactNode } from 'react';
import type { FormDraft } from '../drafts/use-form-draft.js';
import { Field } from '../ui/field.js';
import type { AnswerField } from './answer-fields.js';

/** One field of an approval's form, with its description. */
export function AnswerInput({ field, draft }: { field: AnswerField; draft: FormDraft }): ReactNode {
  const { name, label, description, control, choices, isRequired } = field;
  const descriptionId = useId();
  const props = {
    ...draft.inputProps(name),
    // An empty text is a string too, so only the schema can say that it won't do.
    required: isRequired && control !== 'string',
    'aria-describedby': description && descriptionId,
  };

  return (
    <div>
      <Field label={`${label}${control === 'json' ? ', as JSON' : ''}${isRequired ? '' : ' (optional)'}`}>
        {control === 'choice' && (
          <select {...props}>
            <option value="">Choose…</option>
            {choices.map((choice, index) => (
              <option key={index} value={choice.value}>
                {choice.label}
              </option>
            ))}
          </select>
        )}
        {control === 'integer' && <input type="number" step={1} {...props} />}
        {control === 'number' && <input type="number" step="any" {...props} />}
        {(control === 'string' || control === 'json') && <textarea rows={2} {...props} />}
      </Field>
      {description && (
        <p id={descriptionId} className="detail">
          {description}
        </p>
      )}
    </div>
  );
}

import { useState, type ReactNode } from 'react';
import type { ImportReport } from 'wakeline/browser';
import { client } from '../api/client.js';
import { Callout } from '../ui/callout.js';
import { CommandForm, type FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';
import { formatCount } from '../ui/format.js';
import { Paged } from '../ui/paging.js';

/**
 * Imports conversations from a file, and reports the records that failed.
 * The whole file is read into the page's memory.
 */
export function ImportForm(): ReactNode {
  const [report, setReport] = useState<ImportReport>();

  const importFile = async (_readField: FieldReader, data: FormData): Promise<void> => {
    const file = data.get('file') as File;
    setReport(undefined);
    const bytes = new Uint8Array(await file.arrayBuffer());
    setReport(await client.import(bytes, { name: file.name }));
  };
  return (
    <CommandForm requires="conversation.import" label="Import" className="card form" onSubmit={importFile}>
      <h2>Import</h2>
      <Field
        label="Old records, or an export of Wakeline, ChatGPT, Claude or Open WebUI, as JSON or JSON Lines"
        name="file"
        type="file"
        required
      />
      <button>Import</button>
      <div role="status">{report && <ImportResult report={report} />}</div>
    </CommandForm>
  );
}

function ImportResult({ report: { imported, total, failed } }: { report: ImportReport }): ReactNode {
  return (
    <Callout tone={failed.length > 0 ? 'bad' : 'good'}>
      Imported {imported} of {formatCount(total, 'record')}
      <Paged items={failed}>
        {(failures) => failures.map((failure, index) => <p key={index}>{describeFailure(failure)}</p>)}
      </Paged>
    </Callout>
  );
}

/** Some errors already start with the record's id. */
function describeFailure({ id, error }: ImportReport['failed'][number]): string {
  return error.startsWith(`${id}:`) ? error : `${id}, ${error}`;
}

import { useState, type ReactNode } from 'react';
import { blobReader, type BlobRef } from 'wakeline/browser';
import { client } from '../api/client.js';
import { AsyncButton } from '../ui/buttons.js';
import { formatNumber } from '../ui/format.js';
import { CodeBlock } from '../ui/text.js';

const KIB = 1024;

interface LabelledTextsProps {
  runId: string;
  /** The texts by their headings. A text that was too long for an event is a reference to a blob. */
  texts: Record<string, string | BlobRef | undefined>;
}

/** The texts of an attempt or a model call, such as its input and output. Missing and empty texts are left out. */
export function LabelledTexts({ runId, texts }: LabelledTextsProps): ReactNode {
  return Object.entries(texts).map(([heading, text]) => {
    if (!text) return null;
    return (
      <div key={heading}>
        <h3>{heading}</h3>
        {typeof text === 'string' ? (
          <CodeBlock>{text}</CodeBlock>
        ) : (
          <BlobText key={text.digest} runId={runId} blob={text} />
        )}
      </div>
    );
  });
}

/** A blob may be large, so it is read only when the person presses the button. */
function BlobText({ runId, blob }: { runId: string; blob: BlobRef }): ReactNode {
  const [text, setText] = useState<string>();
  if (text !== undefined) return <CodeBlock>{text}</CodeBlock>;

  const load = async (): Promise<void> => {
    const readBlob = blobReader((part) => client.runs.blob(runId, part));
    setText(await readBlob(blob));
  };
  return <AsyncButton onPress={load}>Show all {formatNumber(Math.ceil(blob.bytes / KIB))} KiB</AsyncButton>;
}

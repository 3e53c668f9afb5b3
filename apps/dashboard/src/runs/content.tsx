import { useState, type ReactNode } from 'react';
import { blobReader, type BlobRef } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Button } from '../ui/actions.js';
import { number } from '../ui/format.js';
import { Code } from '../ui/parts.js';

type Content = string | BlobRef;

/** The texts of an attempt or a model call, each under its name. Those that are missing or empty are left out. */
export function Contents({ run, of }: { run: string; of: Record<string, Content | undefined> }): ReactNode {
  return Object.entries(of).map(
    ([name, content]) =>
      content && (
        <div key={name}>
          <h3>{name}</h3>
          {typeof content === 'string' ? (
            <Code>{content}</Code>
          ) : (
            <Long key={content.digest} run={run} blob={content} />
          )}
        </div>
      ),
  );
}

/** A text that is too long for an event is read only when it is asked for. */
function Long({ run, blob }: { run: string; blob: BlobRef }): ReactNode {
  const [text, setText] = useState<string>();
  if (text !== undefined) return <Code>{text}</Code>;
  const read = blobReader((part) => client.runs.blob(run, part));
  return (
    <Button run={async () => setText(await read(blob))}>Show all {number(Math.ceil(blob.bytes / 1024))} KiB</Button>
  );
}

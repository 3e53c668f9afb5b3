import { memo, type ReactNode } from 'react';
import type { Message } from 'wakeline/browser';
import { href } from '../live/route.js';
import { Badge } from '../ui/badge.js';
import { clock } from '../ui/format.js';
import { Code } from '../ui/parts.js';
import { Markdown } from './markdown.js';

function Other({ id }: { id: string }): ReactNode {
  return <a href={href(`conversations/${id}`)}>{id}</a>;
}

function Sender({ message: { role, from, to, by, tool }, speaker }: Props): ReactNode {
  if (from)
    return (
      <>
        {from.answers ? 'Answer from' : 'From'} the agent <Other id={from.conversation} />
      </>
    );
  if (to)
    return (
      <>
        {role === 'agent' ? 'To' : 'Refused by'} the agent <Other id={to} />
      </>
    );
  const person = !by || by === 'unauthenticated' ? 'User' : by;
  return { user: person, model: speaker, tool: `Result of ${tool}`, error: 'Error', agent: 'Agent' }[role];
}

interface Props {
  message: Message;
  speaker: string;
}

export const Said = memo(function Said({ message, speaker }: Props) {
  const { role, text, from, at, outcome, failed, calls = [], files = [], images = [] } = message;
  return (
    <li className={`message ${from ? 'agent' : role}`}>
      <small>
        <strong>
          <Sender {...{ message, speaker }} />
        </strong>{' '}
        {at && clock(at)} {failed && <Badge state="failed" />}
        {role === 'model' && outcome && outcome !== 'completed' && <Badge state={outcome} />}
      </small>
      {role === 'model' ? (
        <Markdown>{text}</Markdown>
      ) : role === 'tool' ? (
        <Code>{text}</Code>
      ) : (
        <p className="text">{text}</p>
      )}
      {images.map((image, nth) =>
        // An imported one may be an address, which is never loaded. A browser tells an image's type by its bytes.
        /^(data:image\/|[\w+/=]+$)/.test(image) ? (
          <img key={nth} alt="Attached" src={image.startsWith('data:') ? image : `data:image/png;base64,${image}`} />
        ) : (
          <p key={nth} className="muted">
            [image: {image.slice(0, 200)}]
          </p>
        ),
      )}
      {[
        ...files.map(({ path, content }) => [`File ${path}`, content]),
        ...calls.map(({ tool, input }) => [`Calls ${tool}`, input]),
      ].map(([name, content = ''], nth) => (
        <details key={nth}>
          <summary>{name}</summary>
          <Code>{content}</Code>
        </details>
      ))}
    </li>
  );
});

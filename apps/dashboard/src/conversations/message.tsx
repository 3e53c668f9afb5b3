import { memo, type ReactNode } from 'react';
import { whyCut, type Message } from 'wakeline/browser';
import { href } from '../live/route.js';
import { Badge } from '../ui/badge.js';
import { clock } from '../ui/format.js';
import { Code } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';
import { Markdown } from './markdown.js';
import { usePersonName, type Names } from './names.js';
import { Reasoning } from './reasoning.js';
import { ToolInput } from './tool-input.js';

const ADDRESS_CHARS = 200;

interface Props {
  message: Message;
  names: Names;
}

function Sender({ message: { role, from, to, by, tool }, names }: Props): ReactNode {
  const person = usePersonName(by);
  const agentOf = (verb: string, id: string): ReactNode => (
    <>
      {verb} the agent of{' '}
      <a href={href(`conversations/${id}`)} title={id}>
        {Object.hasOwn(names.titles, id) ? names.titles[id] : 'another chat'}
      </a>
    </>
  );
  if (from) return agentOf(from.answers ? 'Answer from' : 'From', from.conversation);
  if (to) return agentOf(role === 'agent' ? 'To' : 'Refused by', to);
  return { user: person, model: names.model, tool: `Result of ${tool}`, error: 'Error', agent: 'Agent' }[role];
}

function Body({ role, text }: Message): ReactNode {
  if (role === 'model') return <Markdown>{text}</Markdown>;
  if (role === 'tool') return <Code>{text}</Code>;
  if (role !== 'error') return <p className="text">{text}</p>;
  return (
    <div>
      <ErrorText>{text}</ErrorText>
    </div>
  );
}

export const Said = memo(function Said({ message, names }: Props) {
  const { role, from, at, outcome, failed, finishReason, providerData, calls = [], files = [], images = [] } = message;
  const cut = whyCut(finishReason);
  return (
    <li className={`message ${from ? 'agent' : role}`}>
      <small>
        <strong>
          <Sender message={message} names={names} />
        </strong>{' '}
        {at && clock(at)} {failed && <Badge state="failed" />}
        {role === 'model' && outcome && outcome !== 'completed' && <Badge state={outcome} />}
        {cut && <Badge state="cut off" tone="ask" />}
      </small>
      {providerData && <Reasoning providerData={providerData} />}
      <Body {...message} />
      {cut && <p className="muted">{cut}.</p>}
      {images.map((image, nth) =>
        // An imported one may be an address, which is never loaded. A browser tells an image's type by its bytes.
        /^(data:image\/|[\w+/=]+$)/.test(image) ? (
          <img key={nth} alt="Attached" src={image.startsWith('data:') ? image : `data:image/png;base64,${image}`} />
        ) : (
          <p key={nth} className="muted">
            [image: {image.length > ADDRESS_CHARS ? `${image.slice(0, ADDRESS_CHARS)}…` : image}]
          </p>
        ),
      )}
      {files.map(({ path, content }, nth) => (
        <details key={nth}>
          <summary>File {path}</summary>
          <Code>{content}</Code>
        </details>
      ))}
      {calls.map(({ call, tool, input }) => (
        <details key={call}>
          <summary>Calls {tool}</summary>
          <ToolInput>{input}</ToolInput>
        </details>
      ))}
    </li>
  );
});

import { memo, type ReactNode } from 'react';
import { whyCut, type Message } from 'wakeline/browser';
import { hrefTo } from '../routing/navigation.js';
import { Badge } from '../ui/badge.js';
import { formatTime } from '../ui/format.js';
import { CodeBlock, ErrorText } from '../ui/text.js';
import { usePersonName, type DisplayNames } from './display-names.js';
import { Markdown } from './markdown.js';
import { Reasoning } from './reasoning.js';
import { ToolInput } from './tool-input.js';

const MAX_IMAGE_ADDRESS_CHARS = 200;
/** An image's data URL, or its bare bytes in base64. */
const INLINE_IMAGE = /^(data:image\/|[\w+/=]+$)/;

interface MessageProps {
  message: Message;
  names: DisplayNames;
}

/**
 * One stored message of a chat. It is memoized, since the transcript renders again for each chunk of a streamed reply.
 */
export const ChatMessage = memo(function ChatMessage({ message, names }: MessageProps) {
  const { role, from, at, outcome, failed, finishReason, providerData, calls = [], files = [], images = [] } = message;
  const truncationReason = whyCut(finishReason);
  return (
    <li className={`message ${from ? 'agent' : role}`}>
      <small>
        <strong>
          <Sender message={message} names={names} />
        </strong>{' '}
        {at && formatTime(at)} {failed && <Badge state="failed" />}
        {role === 'model' && outcome && outcome !== 'completed' && <Badge state={outcome} />}
        {truncationReason && <Badge state="cut off" tone="attention" />}
      </small>
      {providerData && <Reasoning providerData={providerData} />}
      <MessageText message={message} />
      {truncationReason && <p className="muted">{truncationReason}.</p>}
      {images.map((image, index) => (
        <AttachedImage key={index} image={image} />
      ))}
      {files.map(({ path, content }, index) => (
        <details key={index}>
          <summary>File {path}</summary>
          <CodeBlock>{content}</CodeBlock>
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

/**
 * Who a message is from.
 * A message between agents has `from` in the receiving conversation, and `to` in the sending one.
 */
function Sender({ message: { role, from, to, by, tool }, names }: MessageProps): ReactNode {
  const personName = usePersonName(by);
  if (from) {
    return (
      <OtherAgent prefix={from.answers ? 'Answer from' : 'From'} conversationId={from.conversation} names={names} />
    );
  }
  if (to) return <OtherAgent prefix={role === 'agent' ? 'To' : 'Refused by'} conversationId={to} names={names} />;

  const nameByRole = {
    user: personName,
    model: names.model,
    tool: `Result of ${tool}`,
    error: 'Error',
    agent: 'Agent',
  };
  return nameByRole[role];
}

function OtherAgent({
  prefix,
  conversationId,
  names,
}: {
  prefix: string;
  conversationId: string;
  names: DisplayNames;
}): ReactNode {
  const { conversationTitles } = names;
  const title = Object.hasOwn(conversationTitles, conversationId) ? conversationTitles[conversationId] : 'another chat';
  return (
    <>
      {prefix} the agent of{' '}
      <a href={hrefTo(`conversations/${conversationId}`)} title={conversationId}>
        {title}
      </a>
    </>
  );
}

function MessageText({ message: { role, text } }: { message: Message }): ReactNode {
  switch (role) {
    case 'model':
      return <Markdown>{text}</Markdown>;
    case 'tool':
      return <CodeBlock>{text}</CodeBlock>;
    case 'error':
      return (
        <div>
          <ErrorText>{text}</ErrorText>
        </div>
      );
    default:
      return <p className="text">{text}</p>;
  }
}

function AttachedImage({ image }: { image: string }): ReactNode {
  if (INLINE_IMAGE.test(image)) {
    // A browser tells an image's type by its bytes, so `image/png` works for any type.
    const dataUrl = image.startsWith('data:') ? image : `data:image/png;base64,${image}`;
    return <img alt="Attached" src={dataUrl} />;
  }

  // An imported message may have only the address of an image. The address is shown, and never loaded.
  const address = image.length > MAX_IMAGE_ADDRESS_CHARS ? `${image.slice(0, MAX_IMAGE_ADDRESS_CHARS)}…` : image;
  return <p className="muted">[image: {address}]</p>;
}

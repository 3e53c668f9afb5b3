import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';

/** A longer text is shown plain, because for some texts the parser's time grows with the square of their length. */
const MAX_MARKDOWN_CHARS = 50_000;
const ALLOWED_LINK = /^(https?:\/\/|mailto:)/i;
const PLUGINS = [remarkGfm];

const ELEMENT_OVERRIDES: Components = {
  a: ExternalLink,
  // An image becomes a link. Loading the image would tell its server whatever a model has put in its address.
  img: ({ src, alt }) => <ExternalLink href={src}>[image{alt && `: ${alt}`}]</ExternalLink>,
  pre: ({ children }) => <pre tabIndex={0}>{children}</pre>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  // The page's own headings use the first two levels.
  h1: 'h3',
  h2: 'h3',
};

/**
 * Renders Markdown that a model wrote, and that therefore can't be trusted.
 * HTML in it stays text, and it loads nothing.
 */
export const Markdown = memo(function Markdown({ children: text }: { children: string }) {
  if (text.length > MAX_MARKDOWN_CHARS) return <p className="text">{text}</p>;
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={PLUGINS} components={ELEMENT_OVERRIDES}>
        {text}
      </ReactMarkdown>
    </div>
  );
});

/** Only web and mail addresses become links. A relative link, for example, would lead into Wakeline itself. */
function ExternalLink({ href, children }: { href?: string | undefined; children?: ReactNode }): ReactNode {
  if (!ALLOWED_LINK.test(href ?? '')) return children;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

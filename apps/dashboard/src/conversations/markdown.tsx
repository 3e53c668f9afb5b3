import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';

/** Some texts take the parser time that grows with the square of their length. */
const MOST_CHARS = 50_000;
const PLUGINS = [remarkGfm];

function Link({ href, children }: { href?: string | undefined; children?: ReactNode }): ReactNode {
  // A relative link would be one into Wakeline itself.
  if (!/^(https?:\/\/|mailto:)/i.test(href ?? '')) return children;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const COMPONENTS: Components = {
  a: Link,
  // Loading an image would tell its server whatever a model has put in its address.
  img: ({ src, alt }) => <Link href={src}>[image{alt && `: ${alt}`}]</Link>,
  pre: ({ children }) => <pre tabIndex={0}>{children}</pre>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  h1: 'h3',
  h2: 'h3',
};

/** HTML in it stays text. */
export const Markdown = memo(function Markdown({ children: text }: { children: string }) {
  if (text.length > MOST_CHARS) return <p className="text">{text}</p>;
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    </div>
  );
});

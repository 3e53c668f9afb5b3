import { useEffect, type ReactNode } from 'react';
import { hrefTo } from '../routing/navigation.js';

interface PageHeadProps {
  title: string;
  /** A link before the title, to the list that this page belongs to. */
  parent?: { name: string; path: string };
  /** Shown right after the title, such as a badge. */
  afterTitle?: ReactNode;
  /** The page's buttons. */
  children?: ReactNode;
}

/** The heading at the top of a page. It also sets the title of the browser's tab. */
export function PageHead({ title, parent, afterTitle, children }: PageHeadProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Wakeline`;
  }, [title]);

  return (
    <div className="head">
      {parent && (
        <a className="parent-link" href={hrefTo(parent.path)}>
          {parent.name}
        </a>
      )}
      <h1>{title}</h1>
      {afterTitle}
      <div className="actions">{children}</div>
    </div>
  );
}

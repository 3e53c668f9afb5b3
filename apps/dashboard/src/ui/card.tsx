import { useId, type ReactNode } from 'react';

interface CardProps {
  title: string;
  /** Buttons, filters or a short summary, opposite the title. */
  actions?: ReactNode;
  children: ReactNode;
}

/** A section of a page, in a box with a title. */
export function Card({ title, actions, children }: CardProps): ReactNode {
  const titleId = useId();
  return (
    <section className="card" aria-labelledby={titleId}>
      <div className="card-head">
        <h2 id={titleId}>{title}</h2>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

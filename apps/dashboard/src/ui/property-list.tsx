import type { ReactNode } from 'react';

/** A list of names and values. A property whose value is falsy is left out, unless the value is the number 0. */
export function PropertyList({ properties }: { properties: Record<string, ReactNode> }): ReactNode {
  const shownProperties = Object.entries(properties).filter(([, value]) => Boolean(value) || value === 0);
  return (
    <dl className="properties">
      {shownProperties.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

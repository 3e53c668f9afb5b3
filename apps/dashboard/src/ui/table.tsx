import type { ReactNode } from 'react';

interface TableProps {
  /** The table's accessible name. */
  label: string;
  /** The headings. An empty text gives a column with no heading, such as a column of buttons. */
  columns: string[];
  /** The `<tr>` elements. */
  children: ReactNode;
}

/** A table that scrolls sideways when it is too wide. It takes the focus, so that the keyboard can scroll it too. */
export function Table({ label, columns, children }: TableProps): ReactNode {
  return (
    <div className="table" role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>{columns.map((heading, index) => (heading ? <th key={heading}>{heading}</th> : <td key={index} />))}</tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

// Controls that filter a list. Each keeps its value in a parameter of the address, where the page reads it.

import type { ReactNode } from 'react';
import { setParams } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { useDebouncedParam } from '../routing/use-debounced-param.js';

interface FilterProps {
  /** The name of the address's parameter. */
  param: string;
  label: string;
}

export function TextFilter({ param, label }: FilterProps): ReactNode {
  const [value, setValue] = useDebouncedParam(param);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={({ target }) => setValue(target.value)}
    />
  );
}

export function SelectFilter({ param, label, options }: FilterProps & { options: readonly string[] }): ReactNode {
  const value = useRoute().params[param] ?? '';
  // The address may have a value that is not among the options. It still filters the list, so it must be visible.
  const allOptions = new Set(options);
  if (value) allOptions.add(value);

  return (
    <select aria-label={label} value={value} onChange={({ target }) => setParams({ [param]: target.value })}>
      <option value="">Any {label.toLowerCase()}</option>
      {[...allOptions].map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}

import { useEffect, useState } from 'react';
import { setParams } from './navigation.js';
import { useRoute } from './route.js';

const DEBOUNCE_MS = 150;

/**
 * Like `useState`, for a parameter of the address. The hook returns a new value at once, but writes it to the address
 * only when it has stopped changing, because browsers limit how often a page may change its address.
 */
export function useDebouncedParam(name: string): [value: string, setValue: (value: string) => void] {
  const valueInAddress = useRoute().params[name] ?? '';
  const [pendingValue, setPendingValue] = useState<string>();

  useEffect(() => {
    if (pendingValue === undefined) return undefined;
    const timer = setTimeout(() => {
      setParams({ [name]: pendingValue });
      setPendingValue(undefined);
    }, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [name, pendingValue]);

  return [pendingValue ?? valueInAddress, setPendingValue];
}

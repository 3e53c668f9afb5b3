// The buttons that start an action, such as a request to the server.

import { useRef, type ComponentProps, type MouseEvent, type ReactNode } from 'react';
import { useMayCommand, type OperationName } from '../api/permissions.js';
import { askToConfirm } from './confirmation.js';
import { DOUBLE_CLICK_MS, isKeyboardClick, recordClick, useIsMidDoubleClick } from './double-click.js';
import { useAsyncAction } from './use-async-action.js';

type AsyncButtonProps = Omit<ComponentProps<'button'>, 'onClick'> & {
  /** The action. It gets the note that was typed into the confirmation, if any. */
  onPress: (note: string | undefined) => Promise<unknown>;
  /** A question that the person must confirm first. */
  confirmText?: string | undefined;
  /** The label of a field for an optional note, under that question. */
  noteLabel?: string | undefined;
};

/**
 * A button that is busy while its action runs, and that a double click presses only once.
 * Use it directly for an action that sends no command, such as a download.
 */
export function AsyncButton({ onPress, confirmText, noteLabel, ...buttonProps }: AsyncButtonProps): ReactNode {
  const { isBusy, perform } = useAsyncAction();
  const isMidDoubleClick = useIsMidDoubleClick();
  const lastKeyPressMs = useRef(-Infinity);

  const handleClick = (event: MouseEvent<HTMLButtonElement>): void => {
    const isByKeyboard = isKeyboardClick(event);
    const msSinceKeyPress = event.timeStamp - lastKeyPressMs.current;
    const isSecondPress = isByKeyboard ? msSinceKeyPress < DOUBLE_CLICK_MS : isMidDoubleClick;
    if (isBusy || isSecondPress) return;

    if (isByKeyboard) lastKeyPressMs.current = event.timeStamp;
    recordClick(event);

    if (confirmText) {
      const confirmLabel = event.currentTarget.textContent.trim();
      askToConfirm({ text: confirmText, noteLabel, confirmLabel, onConfirm: onPress });
    } else {
      void perform(() => onPress(undefined));
    }
  };
  return (
    <button
      type="button"
      aria-busy={isBusy}
      aria-disabled={isBusy || isMidDoubleClick}
      onClick={handleClick}
      {...buttonProps}
    />
  );
}

/**
 * A button that sends a command. It is hidden in the past, and from a caller who may not send the command `requires`.
 */
export function CommandButton({ requires, ...buttonProps }: AsyncButtonProps & { requires: OperationName }): ReactNode {
  const mayCommand = useMayCommand(requires);
  return mayCommand && <AsyncButton {...buttonProps} />;
}

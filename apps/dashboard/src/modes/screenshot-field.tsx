import type { ReactNode } from 'react';
import { captureScreenAsPng, readImageAsPng } from '../conversations/images.js';
import { AsyncButton } from '../ui/buttons.js';
import { Field } from '../ui/field.js';
import { useAsyncAction } from '../ui/use-async-action.js';

interface ScreenshotFieldProps {
  /** A PNG data URL. */
  image: string | undefined;
  onChange: (image: string | undefined) => void;
}

/** A form field for one image, which comes from a file or from a capture of the screen. */
export function ScreenshotField({ image, onChange }: ScreenshotFieldProps): ReactNode {
  const { perform } = useAsyncAction();
  // Browsers have `mediaDevices` only on HTTPS and localhost.
  const canCaptureScreen = 'getDisplayMedia' in (navigator.mediaDevices ?? {});

  const loadChosenFile = async (input: HTMLInputElement): Promise<void> => {
    const [file] = input.files ?? [];
    if (!file) return;
    await perform(() => readImageAsPng(file).then(onChange));
    // Without this, choosing the same file again would fire no change event.
    input.value = '';
  };
  return (
    <div className="screenshot">
      <Field label="Screenshot" type="file" accept="image/*" onChange={({ target }) => void loadChosenFile(target)} />
      {canCaptureScreen && (
        <AsyncButton onPress={() => captureScreenAsPng().then(onChange)}>Capture the screen</AsyncButton>
      )}
      {image && (
        <>
          <img src={image} alt="The screenshot" />
          <button type="button" onClick={() => onChange(undefined)}>
            Leave it out
          </button>
        </>
      )}
    </div>
  );
}

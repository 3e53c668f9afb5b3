// Recognises the images that users attach to messages. An image is base64, alone or in a data URL. No other URL counts
// as an image, because a worker fetches nothing for a user.
import { Content } from '../../core/index.js';

const DATA_URL_PREFIX = /^data:[^,]{0,128};base64,/;
/** A character that is neither whitespace nor part of base64, in its standard or its URL-safe alphabet. */
const NOT_BASE64 = /[^\w\s+/=-]/;

/** The first bytes of each image format's files, in base64. */
const FORMAT_BY_SIGNATURE = { iVBORw0KGg: 'png', '/9j/': 'jpeg', R0lGOD: 'gif', UklGR: 'webp' };
const SIGNATURE_SEARCH_CHARS = 256;

/** An image in a command's input. An image that is sent as a blob has no text here, and so is not checked. */
export const ImageInput = Content.refine(
  (image) => typeof image !== 'string' || imageFormatOf(image) !== undefined,
  'must be a PNG, JPEG, GIF or WebP image in base64, alone or as a data URL',
);

/** An image's media type and its bare base64, or nothing if the text is not an image. */
export function readImage(image: string): { mediaType: string; data: string } | undefined {
  const format = imageFormatOf(image);
  if (!format) return undefined;
  const base64 = image.replace(DATA_URL_PREFIX, '').replace(/\s+/g, '');
  return { mediaType: `image/${format}`, data: base64 };
}

/** This function never copies the whole text, so that a large text that is not an image is cheap to refuse. */
function imageFormatOf(image: string): string | undefined {
  const base64 = image.replace(DATA_URL_PREFIX, '');
  if (NOT_BASE64.test(base64)) return undefined;

  const beginning = base64.trimStart().slice(0, SIGNATURE_SEARCH_CHARS).replace(/\s+/g, '');
  for (const [signature, format] of Object.entries(FORMAT_BY_SIGNATURE)) {
    if (beginning.startsWith(signature)) return format;
  }
  return undefined;
}

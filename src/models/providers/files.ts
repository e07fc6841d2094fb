import { imageSize } from 'image-size';
import type { ModelRequest, PromptPart } from '../../core/conversation.js';
import { count } from '../../core/text.js';

type File = Extract<PromptPart, { type: 'file' }>;

/** The files that a provider is known not to take. */
export interface FileRules {
  refusedTypes: readonly string[];
  maxImageBytes?: number;
  /** Along either side. */
  maxImagePixels?: number;
}

export function filesOf({ messages }: ModelRequest): File[] {
  return messages.flatMap((message) =>
    message.role === 'user' ? message.parts.filter((part) => part.type === 'file') : [],
  );
}

/** Why a provider with these rules can never take the request's files, and what to do. */
export function fileProblem(request: ModelRequest, rules: FileRules): string | undefined {
  const { refusedTypes, maxImageBytes = Number.POSITIVE_INFINITY, maxImagePixels = Number.POSITIVE_INFINITY } = rules;
  for (const { name, mediaType, data } of filesOf(request)) {
    if (refusedTypes.includes(mediaType))
      return `${name} is of the type ${mediaType}, which it does not take. Save it as JPEG or PNG, or choose another model`;
    if (!mediaType.startsWith('image/')) continue;
    if (data.length > maxImageBytes)
      return `${name} is over its limit of ${Math.floor(maxImageBytes / 1e6)} MB for an image. Scale it down`;
    const { width = 0, height = 0 } = dimensionsOf(data) ?? {};
    if (Math.max(width, height) > maxImagePixels)
      return `${name} is over its limit of ${count(maxImagePixels, 'pixel')} a side. Scale it down`;
  }
  return undefined;
}

/** Undefined for an image whose header cannot be read. */
export function dimensionsOf(image: Uint8Array): { width: number; height: number } | undefined {
  try {
    return imageSize(image);
  } catch {
    return undefined;
  }
}

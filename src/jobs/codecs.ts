import { resolve } from 'node:path';
import type { DataConverter, PayloadCodec } from '@temporalio/common';
import { UsageError } from '../core/errors.js';
import { messageOf } from '../core/text.js';
import { distPath } from '../engine/package-root.js';

/** How all that crosses Temporal is encoded: by the given codecs, or those of the module that the environment names. */
export async function dataConverterOf(given: PayloadCodec[] | undefined): Promise<DataConverter> {
  const path = process.env.AMENDS_PAYLOAD_CODEC;
  const payloadCodecs = given ?? (path ? await loadCodecs(resolve(path)) : []);
  if (payloadCodecs.length === 0) return {};
  return { payloadCodecs, failureConverterPath: distPath('src', 'protocol', 'failure-converter.js') };
}

async function loadCodecs(path: string): Promise<PayloadCodec[]> {
  const { createJiti } = await import('jiti');
  try {
    const codecs = [await createJiti(path).import<PayloadCodec | PayloadCodec[]>(path, { default: true })].flat();
    if (codecs.length > 0 && codecs.every(isCodec)) return codecs;
    throw new Error('It must default-export a codec, { encode(payloads), decode(payloads) }, or a list of them.');
  } catch (error) {
    const [reason] = messageOf(error).split('\n');
    throw new UsageError(`Cannot load ${path}, which AMENDS_PAYLOAD_CODEC names. ${reason}`);
  }
}

function isCodec(codec: Partial<PayloadCodec> | undefined): boolean {
  return typeof codec?.encode === 'function' && typeof codec.decode === 'function';
}

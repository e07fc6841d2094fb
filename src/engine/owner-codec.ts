// Temporal's development server has no sign-in, so any user of the machine can reach its port. This codec leaves them
// nothing to read there, and keeps Amends from acting on what they write.
import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes, timingSafeEqual } from 'node:crypto';
import type { WorkflowHandle } from '@temporalio/client';
import {
  defaultPayloadConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';
import { REFUSED_PAYLOAD } from '../protocol/workflows.js';
import { type Access, ENCRYPTED, isOpen, isOpenAt } from './access.js';

const SIGNATURE = 'amends-signature';
const IV_BYTES = 12;
const TAG_BYTES = 16;

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;

export interface OwnerCodecOptions {
  /** The events of a workflow's latest run, undecoded. */
  historyOf(workflowId: string): Promise<History | undefined>;
  onRefused(workflowId: string): void;
}

/**
 * Encrypts the payloads of a private engine. Those of an open one stay readable, and are signed, so that they still
 * count once it is private again. Each is tied to its workflow's id, so a copy sent to another workflow is refused.
 *
 * Any other payload counts only if it came while the engine was open. Otherwise it reads as `REFUSED_PAYLOAD`: an
 * error would halt the workflow that was sent it, for good.
 */
export class OwnerCodec implements PayloadCodec {
  readonly #encryptionKey: Buffer;
  readonly #signingKey: Buffer;

  constructor(
    readonly access: Access,
    private readonly options: OwnerCodecOptions,
  ) {
    const keyFor = (use: string): Buffer => Buffer.from(hkdfSync('sha256', access.key, '', use, 32));
    this.#encryptionKey = keyFor('encryption');
    this.#signingKey = keyFor('signing');
  }

  async encode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    const workflowId = workflowIdOf(context);
    return payloads.map((payload) =>
      isOpen(this.access)
        ? { ...payload, metadata: { ...payload.metadata, [SIGNATURE]: this.#signatureOf(payload, workflowId) } }
        : this.#encrypt(payload, workflowId),
    );
  }

  decode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    const workflowId = workflowIdOf(context);
    return Promise.all(
      payloads.map(async (payload) => {
        const trusted = ENCRYPTED.equals(Buffer.from(payload.metadata?.encoding ?? []))
          ? this.#decrypt(payload, workflowId)
          : (this.#isSigned(payload, workflowId) || (await this.#cameWhileOpen(payload, workflowId))) && payload;
        if (trusted) return trusted;
        this.options.onRefused(workflowId);
        return defaultPayloadConverter.toPayload(REFUSED_PAYLOAD);
      }),
    );
  }

  /** The metadata is encrypted too, as a line of JSON before the data. */
  #encrypt(payload: Payload, workflowId: string): Payload {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#encryptionKey, iv).setAAD(Buffer.from(workflowId));
    const entries = Object.entries(payload.metadata ?? {}).map(([name, bytes]) => [
      name,
      Buffer.from(bytes).toString('base64'),
    ]);
    const text = [cipher.update(`${JSON.stringify(entries)}\n`), cipher.update(dataOf(payload)), cipher.final()];
    return { metadata: { encoding: ENCRYPTED }, data: Buffer.concat([iv, ...text, cipher.getAuthTag()]) };
  }

  #decrypt(payload: Payload, workflowId: string): Payload | undefined {
    const bytes = dataOf(payload);
    try {
      const iv = bytes.subarray(0, IV_BYTES);
      const decipher = createDecipheriv('aes-256-gcm', this.#encryptionKey, iv, { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(workflowId)).setAuthTag(bytes.subarray(-TAG_BYTES));
      const plain = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]);
      const lineEnd = plain.indexOf('\n');
      const entries: [string, string][] = JSON.parse(plain.toString('utf8', 0, lineEnd));
      const metadata = Object.fromEntries(entries.map(([name, text]) => [name, Buffer.from(text, 'base64')]));
      return { metadata, data: plain.subarray(lineEnd + 1) };
    } catch {
      return undefined;
    }
  }

  #signatureOf(payload: Payload, workflowId: string): Buffer {
    const hmac = createHmac('sha256', this.#signingKey).update(JSON.stringify(workflowId));
    return hmac.update(dataOf(payload)).digest();
  }

  #isSigned(payload: Payload, workflowId: string): boolean {
    const given = payload.metadata?.[SIGNATURE];
    const right = this.#signatureOf(payload, workflowId);
    return given?.length === right.length && timingSafeEqual(given, right);
  }

  /** The first event that holds the payload dates it, so every replay gets the same answer. A query is in no event. */
  async #cameWhileOpen({ data }: Payload, workflowId: string): Promise<boolean> {
    if (!data?.length || this.access.switchedAt.length === 0) return true;
    const history = await this.options.historyOf(workflowId);
    return isOpenAt(this.access, timeOf(history?.events?.find((event) => holds(event, data))));
  }
}

/** When an event came. One that is in no history is still to come. */
export function timeOf(event: NonNullable<History['events']>[number] | undefined): number {
  const time = event?.eventTime;
  return time ? Number(time.seconds) * 1000 + Number(time.nanos) / 1e6 : Infinity;
}

function workflowIdOf(context: SerializationContext | undefined): string {
  return (context && 'workflowId' in context && context.workflowId) || '';
}

/** The protobuf library gives an empty array for missing bytes. */
function dataOf({ data }: Payload): Uint8Array {
  return data instanceof Uint8Array ? data : Buffer.of();
}

function holds(part: unknown, data: Uint8Array): boolean {
  if (part instanceof Uint8Array) return Buffer.compare(part, data) === 0;
  return typeof part === 'object' && part !== null && Object.values(part).some((inner) => holds(inner, data));
}

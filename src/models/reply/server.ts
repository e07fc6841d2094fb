import type { LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { valueAt } from '../../core/json.js';

/** The self-hosted server that gave a response, by its marks. Either can stand behind any provider's name. */
export function serverOf({ response }: LanguageModelV3GenerateResult): 'ollama' | 'llama.cpp' | undefined {
  if (valueAt(response?.body, ['system_fingerprint']) === 'fp_ollama') return 'ollama';
  return valueAt(response?.body, ['timings', 'predicted_n']) === undefined ? undefined : 'llama.cpp';
}

import type { FaultScope } from '../core/fault.js';

interface Kind {
  scope: FaultScope;
  summary: string;
  /** What a person should do. Every kind that pauses a job has it. */
  advice?: string;
}

const transient = (summary: string): Kind => ({ scope: 'transient', summary });
const item = (summary: string): Kind => ({ scope: 'item', summary });
const job = (summary: string, advice: string): Kind => ({ scope: 'job', summary, advice });

/** Every fault that the classifier knows, by its code. */
export const FAULT_KINDS = {
  rate_limit: transient('The provider is limiting the rate of calls'),
  overloaded: transient('The provider is overloaded or down'),
  server_error: transient('The provider failed'),
  network: transient('The provider could not be reached'),
  timeout: transient('The call timed out'),

  bad_key: job('The provider refused the API key', 'Set a valid key.'),
  forbidden: job('The provider denied access', "Check that the key's account may use this model from this region."),
  no_credit: job('The account is out of credit or at its spending limit', 'Add credit or raise the limit.'),
  daily_quota: job("The day's quota is used up", 'Wait for it to reset, or raise it.'),
  unknown_model: job('The provider knows no such model or address', "Check the model's name and the base URL."),
  bad_url: job('The base URL does not lead to the API', 'Correct it; most end in /v1.'),
  bad_certificate: job(
    'No secure connection could be made',
    'Check the base URL. For a private certificate authority, set NODE_EXTRA_CA_CERTS.',
  ),
  bad_schema: job('The provider refused the schema', 'Simplify it, or set structuredOutput to false.'),
  bad_setting: job('The provider refused a setting', 'Remove it from the task, or choose another model.'),
  output_limit: job('The model does not take this output limit', 'Change maxOutputTokens.'),

  context_overflow: item("The input is too long for the model's context window"),
  request_too_large: item('The request is larger than the provider allows'),
  content_filter: item("The provider's content filter blocked the request"),
  bad_input: item('The provider cannot read this input'),
  malformed_output: item("The provider discarded the model's answer as malformed"),
  cut_off: item('The answer did not fit the output limit'),
  unknown_request_error: item('The provider refused the request'),
} satisfies Record<string, Kind>;

export type FaultCode = keyof typeof FAULT_KINDS;

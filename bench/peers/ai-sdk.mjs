// The AI SDK, which does not re-ask: the same request is sent again until an answer passes.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import {
  extractJsonMiddleware,
  generateText,
  NoObjectGeneratedError,
  NoOutputGeneratedError,
  Output,
  wrapLanguageModel,
  zodSchema,
} from 'ai';
import { z } from 'zod';

/** Without it the provider asks for JSON mode, which is constrained decoding too. */
const noResponseFormat = {
  specificationVersion: 'v3',
  transformParams: async ({ params }) => ({ ...params, responseFormat: undefined }),
};

export async function answer({ dataset, text, baseUrl, model, constrained, attempts, temperature }) {
  const provider = createOpenAICompatible({ name: 'local', baseURL: baseUrl, supportsStructuredOutputs: true });
  const schema = dataset.schema(z);
  const request = {
    model: wrapLanguageModel({
      model: provider(model),
      middleware: constrained ? [] : [noResponseFormat, extractJsonMiddleware()],
    }),
    // The SDK never shows the schema to the model.
    system: constrained ? dataset.instructionsWithoutSchema : await withSchema(dataset.instructions, schema),
    prompt: text,
    output: Output.object({ schema }),
    temperature,
    maxRetries: 0,
  };
  for (let attempt = 1; attempt <= attempts; attempt++) {
    try {
      const { output } = await generateText(request);
      if (dataset.check(output, text).length === 0) return output;
    } catch (error) {
      const noAnswer = NoObjectGeneratedError.isInstance(error) || NoOutputGeneratedError.isInstance(error);
      if (!noAnswer && error.statusCode !== 500) throw error;
    }
  }
  return undefined;
}

async function withSchema(instructions, schema) {
  const { $schema, ...jsonSchema } = await zodSchema(schema).jsonSchema;
  return `${instructions}\n\nReply with JSON only, matching this schema:\n${JSON.stringify(jsonSchema)}`;
}

// What Amends and every peer ask of the model. The zod in this folder is version 3, for Instructor.
import { z } from 'zod/v4';

export const instructions = 'Label this customer comment, and give its number.';
export const schema = z.object({ number: z.number(), label: z.enum(['praise', 'complaint', 'question']) });
export const MAX_ATTEMPTS = 3;

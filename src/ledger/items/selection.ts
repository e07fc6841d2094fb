import type { SelectQueryBuilder } from 'kysely';
import type { Tables } from '../tables.js';

/** A query that has chosen its items, and no columns yet. */
export type Items = SelectQueryBuilder<Tables, 'items', object>;

export async function exists(items: Items): Promise<boolean> {
  return (await items.select('seq').limit(1).executeTakeFirst()) !== undefined;
}

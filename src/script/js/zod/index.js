// `z`: the part of Zod 4 that cards use, written anew. `tests/browser/libraries.test.js` holds it to the real one.
//
// A schema takes, refuses and makes the same values. Its messages are worded otherwise.

/** @import { Schema } from './schema.js' */
import { composite } from './composite.js'
import { scalars } from './scalars.js'
import { transform, ZodError } from './schema.js'

export const z = {
  ...scalars,
  ...composite,
  transform,
  ZodError,
  NEVER: undefined,
  nativeEnum: scalars.enum,
  nullish: (/** @type {Schema} */ schema) => schema.nullish(),
  optional: (/** @type {Schema} */ schema) => schema.optional(),
  nullable: (/** @type {Schema} */ schema) => schema.nullable(),
  preprocess: (/** @type {(value: unknown) => unknown} */ change, /** @type {Schema} */ schema) =>
    transform(change).pipe(schema),
  prettifyError: (/** @type {ZodError} */ error) => error.message,
}

// Scripts reach it as `z.z` too.
export default Object.assign(z, { z })

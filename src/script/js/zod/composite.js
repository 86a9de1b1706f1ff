// Schemas that are made of others.

/** @import { Issue } from './schema.js' */
import { isObjectLike, isPlainObject } from '../data.js'
import { Choice, Sized } from './scalars.js'
import { complain, Schema } from './schema.js'

/** @typedef {Record<string, Schema>} Members */

/** Runs a schema on a member, and puts its key in front of the issues. @param {Schema} schema @param {unknown} value @param {PropertyKey} key @param {Issue[]} issues */
function runAt(schema, value, key, issues) {
  const known = issues.length
  const output = schema.run(value, issues)
  for (let at = known; at < issues.length; at++) issues[at]?.path.unshift(key)
  return output
}

const STRICT = new Schema((_, issues) => complain(issues, 'Unrecognized key'))
const LOOSE = new Schema((value) => value)

class Struct extends Schema {
  /** @param {Members} shape @param {Schema} [rest] For the members that it does not name. Without one they are dropped. */
  constructor(shape, rest) {
    const keys = Object.keys(shape)
    super((input, issues) => {
      if (!isObjectLike(input) || Array.isArray(input)) return complain(issues, 'Invalid input: expected object')
      /** @type {Record<string, unknown>} */
      const output = {}
      for (const key of keys) {
        const [schema, isPresent] = [/** @type {Schema} */ (shape[key]), Object.hasOwn(input, key)]
        const known = issues.length
        const value = runAt(schema, isPresent ? input[key] : undefined, key, issues)
        if (isPresent || value !== undefined) output[key] = value
        if (!isPresent && !schema.mayBeAbsent && issues.length === known) complain(issues, { path: [key] }, 'Required')
      }
      if (rest) {
        const others = Object.keys(input).filter((key) => !Object.hasOwn(shape, key) && key !== '__proto__')
        for (const key of others) output[key] = runAt(rest, input[key], key, issues)
      }
      return output
    })
    this.shape = shape
    this.rest = rest
  }

  /** @param {Schema} [rest] */
  catchall(rest) {
    return new Struct(this.shape, rest).with({ checks: this.checks })
  }

  strict() {
    return this.catchall(STRICT)
  }

  loose() {
    return this.catchall(LOOSE)
  }

  passthrough() {
    return this.loose()
  }

  strip() {
    return this.catchall()
  }

  /** @param {Members} more */
  extend(more) {
    return new Struct({ ...this.shape, ...more }, this.rest)
  }

  /** @param {Members} more */
  safeExtend(more) {
    return this.extend(more).with({ checks: this.checks })
  }

  /** @param {Struct} other */
  merge(other) {
    return new Struct({ ...this.shape, ...other.shape }, other.rest)
  }

  /** @param {Record<string, boolean>} mask */
  pick(mask) {
    return new Struct(Object.fromEntries(Object.entries(this.shape).filter(([key]) => mask[key])), this.rest)
  }

  /** @param {Record<string, boolean>} mask */
  omit(mask) {
    return new Struct(Object.fromEntries(Object.entries(this.shape).filter(([key]) => !mask[key])), this.rest)
  }

  /** @param {Record<string, boolean>} [mask] */
  partial(mask) {
    const members = Object.entries(this.shape).filter(([key]) => !mask || mask[key])
    return this.extend(Object.fromEntries(members.map(([key, schema]) => [key, schema.optional()])))
  }

  /** @param {Record<string, boolean>} [mask] */
  required(mask) {
    const members = Object.entries(this.shape).filter(([key]) => !mask || mask[key])
    return this.extend(Object.fromEntries(members.map(([key, schema]) => [key, schema.nonoptional()])))
  }

  keyof() {
    return new Choice(Object.keys(this.shape))
  }
}

/** @param {Schema} element */
function array(element) {
  const schema = new Sized((input, issues) =>
    Array.isArray(input)
      ? input.map((item, at) => runAt(element, item, at, issues))
      : complain(issues, 'Invalid input: expected array'),
  )
  return Object.assign(schema, { element })
}

/** @param {Schema[]} items @param {Schema} [rest] */
function tuple(items, rest) {
  return new Schema((input, issues) => {
    if (!Array.isArray(input)) return complain(issues, 'Invalid input: expected tuple')
    const length = Math.max(input.length, items.length)
    const output = Array.from({ length }, (_, at) => runAt(items[at] ?? rest ?? STRICT, input[at], at, issues))
    while (output.length > input.length && output.at(-1) === undefined) output.pop()
    return output
  })
}

/** @param {Schema} keys @param {Schema} values */
function partialRecord(keys, values) {
  return new Schema((input, issues) => {
    if (!isPlainObject(input)) return complain(issues, 'Invalid input: expected record')
    /** @type {Record<string, unknown>} */
    const output = {}
    for (const given of Object.keys(input)) {
      // JSON has no numbers for keys.
      const isNumber = given !== '' && Number.isFinite(Number(given)) && !keys.safeParse(given).success
      const key = runAt(keys, isNumber ? Number(given) : given, given, issues)
      if (key !== '__proto__') output[key] = runAt(values, input[given], given, issues)
    }
    return output
  })
}

/** @param {Schema} keys @param {unknown} [values] */
function record(keys, values) {
  if (!(values instanceof Schema)) return partialRecord(LOOSE, keys)
  if (!(keys instanceof Choice)) return partialRecord(keys, values)
  return new Struct(Object.fromEntries(keys.options.map((key) => [key, values])), STRICT)
}

/** @param {Schema[]} options */
function union(options) {
  const mayBeAbsent = options.some((option) => option.mayBeAbsent)
  return new Schema((input, issues) => {
    for (const option of options) {
      /** @type {Issue[]} */
      const own = []
      const output = option.run(input, own)
      if (own.length === 0) return output
    }
    return complain(issues, 'Invalid input: it fits no option')
  }, mayBeAbsent)
}

/** @param {any} one @param {any} other @returns {unknown} */
function joined(one, other) {
  if (!isPlainObject(one) || !isPlainObject(other)) return one
  const shared = Object.keys(one).filter((key) => Object.hasOwn(other, key))
  return { ...one, ...other, ...Object.fromEntries(shared.map((key) => [key, joined(one[key], other[key])])) }
}

/** @param {Schema} one @param {Schema} other */
function intersection(one, other) {
  return new Schema((input, issues) => joined(one.run(input, issues), other.run(input, issues)))
}

/** @param {() => Schema} make */
function lazy(make) {
  /** @type {Schema | undefined} */
  let made
  return new Schema((input, issues) => {
    made ??= make()
    return made.run(input, issues)
  }, true)
}

// These stand here, since `schema.js` cannot know what is built on it.
Object.assign(Schema.prototype, {
  /** @this {Schema} */
  array() {
    return array(this)
  },
  /** @this {Schema} @param {Schema} other */
  or(other) {
    return union([this, other])
  },
  /** @this {Schema} @param {Schema} other */
  and(other) {
    return intersection(this, other)
  },
})

export const composite = {
  object: (/** @type {Members} */ shape = {}) => new Struct(shape),
  strictObject: (/** @type {Members} */ shape) => new Struct(shape, STRICT),
  looseObject: (/** @type {Members} */ shape) => new Struct(shape, LOOSE),
  discriminatedUnion: (/** @type {string} */ _, /** @type {Schema[]} */ options) => union(options),
  array,
  intersection,
  lazy,
  partialRecord,
  record,
  tuple,
  union,
}

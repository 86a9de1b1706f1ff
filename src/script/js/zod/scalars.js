// Schemas of single values.

/** @import { Read } from './schema.js' */
import { expecting, Schema } from './schema.js'

/** Of strings and arrays. */
export class Sized extends Schema {
  /** @param {number} least @param {unknown} [message] */
  min(least, message) {
    return this.refine((value) => value.length >= least, message, `Too small: expected a length of at least ${least}`)
  }

  /** @param {number} most @param {unknown} [message] */
  max(most, message) {
    return this.refine((value) => value.length <= most, message, `Too big: expected a length of at most ${most}`)
  }

  /** @param {number} exactly @param {unknown} [message] */
  length(exactly, message) {
    return this.min(exactly, message).max(exactly, message)
  }

  /** @param {unknown} [message] */
  nonempty(message) {
    return this.min(1, message)
  }
}

class Text extends Sized {
  /** @param {RegExp} pattern @param {unknown} [message] */
  regex(pattern, message) {
    return this.refine((value) => value.search(pattern) >= 0, message, `Invalid string: must match ${pattern}`)
  }

  /** @param {string} part @param {unknown} [message] */
  includes(part, message) {
    return this.refine((value) => value.includes(part), message, `Invalid string: must include "${part}"`)
  }

  /** @param {string} part @param {unknown} [message] */
  startsWith(part, message) {
    return this.refine((value) => value.startsWith(part), message, `Invalid string: must start with "${part}"`)
  }

  /** @param {string} part @param {unknown} [message] */
  endsWith(part, message) {
    return this.refine((value) => value.endsWith(part), message, `Invalid string: must end with "${part}"`)
  }

  trim() {
    return this.overwrite((value) => value.trim())
  }

  toLowerCase() {
    return this.overwrite((value) => value.toLowerCase())
  }

  toUpperCase() {
    return this.overwrite((value) => value.toUpperCase())
  }
}

class Numeric extends Schema {
  /** @param {unknown} [message] */
  int(message) {
    return this.refine(Number.isSafeInteger, message, 'Invalid input: expected int')
  }

  /** @param {number} step @param {unknown} [message] */
  multipleOf(step, message) {
    const divides = (/** @type {number} */ value) => Math.abs(value / step - Math.round(value / step)) < 1e-9
    return this.refine(divides, message, `Invalid number: must be a multiple of ${step}`)
  }

  /** @param {number} step @param {unknown} [message] */
  step(step, message) {
    return this.multipleOf(step, message)
  }

  finite() {
    return this
  }
}

/** Each comparison: the names that take a bound, the one whose bound is 0, and its sign. @type {[string[], string, string, (value: number, bound: number) => boolean][]} */
const COMPARISONS = [
  [['gte', 'min'], 'nonnegative', '>=', (value, bound) => value >= bound],
  [['lte', 'max'], 'nonpositive', '<=', (value, bound) => value <= bound],
  [['gt'], 'positive', '>', (value, bound) => value > bound],
  [['lt'], 'negative', '<', (value, bound) => value < bound],
]
for (const [names, atZero, sign, holds] of COMPARISONS) {
  /** @this {Numeric} @param {number} bound @param {unknown} [message] */
  function compared(bound, message) {
    return this.refine((value) => holds(value, bound), message, `Out of range: expected a number ${sign}${bound}`)
  }
  for (const name of names) Reflect.set(Numeric.prototype, name, compared)
  /** @this {Numeric} @param {unknown} [message] */
  function signed(message) {
    return compared.call(this, 0, message)
  }
  Reflect.set(Numeric.prototype, atZero, signed)
}

/** Of a few values. A record that has it for its keys must have them all. */
export class Choice extends Schema {
  /** @param {unknown[]} options */
  constructor(options) {
    super(expecting(`one of ${options.map((it) => JSON.stringify(it)).join('|')}`, (value) => options.includes(value)))
    this.options = options
    this.enum = Object.fromEntries(options.map((option) => [option, option]))
  }

  /** @param {unknown[]} unwanted */
  exclude(unwanted) {
    return new Choice(this.options.filter((option) => !unwanted.includes(option)))
  }

  /** @param {unknown[]} wanted */
  extract(wanted) {
    return new Choice(wanted)
  }
}

const readString = expecting('string', (value) => typeof value === 'string')
const readNumber = expecting('number', Number.isFinite)
const readDate = expecting('date', (value) => value instanceof Date && !Number.isNaN(value.getTime()))

/** @param {(value: any) => unknown} convert @param {Read} read @returns {Read} */
const after = (convert, read) => (value, issues) => read(convert(value), issues)

/** @param {unknown} part @returns {string} */
function patternOf(part) {
  if (part instanceof Numeric) return '-?\\d+(?:\\.\\d+)?'
  if (part instanceof Choice) return `(?:${part.options.map(patternOf).join('|')})`
  return part instanceof Schema ? '[\\s\\S]*' : String(part).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
}

export const scalars = {
  string: () => new Text(readString),
  number: () => new Numeric(readNumber),
  int: () => new Numeric(readNumber).int(),
  boolean: () => new Schema(expecting('boolean', (value) => typeof value === 'boolean')),
  date: () => new Schema(readDate),
  null: () => new Choice([null]),
  undefined: () => new Schema(expecting('undefined', (value) => value === undefined)),
  never: () => new Schema(expecting('never', () => false)),
  // Cards were written for versions of Zod in which an object may lack such a member.
  any: () => new Schema((value) => value, true),
  unknown: () => new Schema((value) => value, true),
  literal: (/** @type {unknown} */ value) => new Choice([value].flat()),
  enum: (/** @type {object} */ options) => new Choice(Object.values(options)),
  templateLiteral: (/** @type {unknown[]} */ parts) =>
    new Text(readString).regex(new RegExp(`^${parts.map(patternOf).join('')}$`)),
  coerce: {
    string: () => new Text(String),
    number: () => new Numeric(after(Number, readNumber)),
    boolean: () => new Schema(Boolean),
    date: () => new Schema(after((value) => new Date(value), readDate)),
  },
}

// What every schema can do. Schemas never change: a method gives another.

import { cloneDeep } from '../data.js'

/** @typedef {{path: PropertyKey[], message: string}} Issue */
/** Gives the output, which counts only if it has added no issue. @typedef {(value: any, issues: Issue[]) => any} Read */

export class ZodError extends Error {
  /** @param {Issue[]} issues */
  constructor(issues) {
    super(issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '))
    this.name = 'ZodError'
    this.issues = issues
  }
}

/** @param {Issue[]} issues @param {any} given A message, or options with one. @param {string} [otherwise] */
export function complain(issues, given, otherwise = 'Invalid input') {
  const message = typeof given === 'string' ? given : (given?.message ?? given?.error)
  issues.push({ path: [...(given?.path ?? [])], message: typeof message === 'string' ? message : otherwise })
}

/** What a card's own function is handed. @param {unknown} value @param {Issue[]} issues */
const context = (value, issues) => ({ value, addIssue: (/** @type {unknown} */ issue) => complain(issues, issue) })

/** A default, which may be a function that gives one. @param {any} given @param {unknown} [about] */
const resolved = (given, about) => (typeof given === 'function' ? given(about) : cloneDeep(given))

export class Schema {
  /** @type {string | undefined} */
  description
  /** They run in order on what `read` gives. @type {Read[]} */
  checks = []

  /** @param {Read} read @param {boolean} [mayBeAbsent] An object need not have a member of this schema. */
  constructor(read, mayBeAbsent = false) {
    this.read = read
    this.mayBeAbsent = mayBeAbsent
  }

  /** @param {any} input @param {Issue[]} issues @returns {any} */
  run(input, issues) {
    const [known, { checks }] = [issues.length, this]
    let value = this.read(input, issues)
    for (let at = 0; at < checks.length && issues.length === known; at++) value = checks[at]?.(value, issues)
    return value
  }

  /** @param {unknown} input */
  safeParse(input) {
    /** @type {Issue[]} */
    const issues = []
    const data = this.run(input, issues)
    return issues.length ? { success: false, error: new ZodError(issues) } : { success: true, data }
  }

  /** @param {unknown} input */
  parse(input) {
    const { data, error } = this.safeParse(input)
    if (error) throw error
    return data
  }

  /** A copy of the same kind. @param {object} changes @returns {this} */
  with(changes) {
    return Object.assign(Object.create(Object.getPrototypeOf(this)), this, changes)
  }

  /** @param {(value: any) => unknown} change */
  overwrite(change) {
    return this.with({ checks: [...this.checks, (/** @type {unknown} */ value) => change(value)] })
  }

  /** @param {(value: any, context: object) => unknown} inspect */
  superRefine(inspect) {
    /** @type {Read} */
    const check = (value, issues) => {
      inspect(value, context(value, issues))
      return value
    }
    return this.with({ checks: [...this.checks, check] })
  }

  /** @param {(value: any) => unknown} holds @param {unknown} [message] @param {string} [otherwise] */
  refine(holds, message, otherwise) {
    /** @type {Read} */
    const check = (value, issues) => {
      if (!holds(value)) complain(issues, message, otherwise)
      return value
    }
    return this.with({ checks: [...this.checks, check] })
  }

  /** @param {string} description */
  describe(description) {
    return this.with({ description })
  }

  /** @param {{description?: string}} [meta] */
  meta(meta) {
    return this.with({ description: meta?.description ?? this.description })
  }

  brand() {
    return this
  }

  readonly() {
    return this
  }

  /** @returns {Schema} */
  optional() {
    // A default within still fills the gap.
    return wrap(this, true, (value, issues) => {
      if (value !== undefined) return this.run(value, issues)
      return this.mayBeAbsent ? this.safeParse(value).data : undefined
    })
  }

  nullable() {
    return wrap(this, this.mayBeAbsent, (value, issues) => (value === null ? null : this.run(value, issues)))
  }

  nullish() {
    return this.nullable().optional()
  }

  nonoptional() {
    return wrap(this, false, (value, issues) => this.run(value, issues)).refine((value) => value !== undefined)
  }

  /** Stands for the output. @param {unknown} given */
  default(given) {
    return wrap(this, true, (value, issues) => {
      const output = value === undefined ? undefined : this.run(value, issues)
      return output === undefined ? resolved(given) : output
    })
  }

  /** Stands for the input. @param {unknown} given */
  prefault(given) {
    return wrap(this, true, (value, issues) => this.run(value === undefined ? resolved(given) : value, issues))
  }

  /** @param {unknown} given */
  catch(given) {
    return wrap(this, true, (value) => {
      const { data, error } = this.safeParse(value)
      return error ? resolved(given, { value, input: value, error, issues: error.issues }) : data
    })
  }

  /** @param {Schema} next */
  pipe(next) {
    return new Schema((input, issues) => {
      const known = issues.length
      const value = this.run(input, issues)
      return issues.length > known ? value : next.run(value, issues)
    }, this.mayBeAbsent)
  }

  /** @param {(value: any, context: object) => unknown} change */
  transform(change) {
    return this.pipe(transform(change))
  }
}

/** @param {Schema} inner @param {boolean} mayBeAbsent @param {Read} read @returns {Schema} */
function wrap(inner, mayBeAbsent, read) {
  return Object.assign(new Schema(read, mayBeAbsent), { unwrap: () => inner })
}

/** @param {(value: any, context: object) => unknown} change @returns {Schema} */
export function transform(change) {
  return new Schema((value, issues) => change(value, context(value, issues)), true)
}

/** Reads only what passes a test. @param {string} expected @param {(value: any) => boolean} fits @returns {Read} */
export function expecting(expected, fits) {
  return (value, issues) => {
    if (!fits(value)) complain(issues, `Invalid input: expected ${expected}`)
    return value
  }
}

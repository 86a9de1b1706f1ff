// MVU's entry points, for `card_scripts/mvu.rs`.

/** @import { Outcome, World } from './apply.js' */
/** @import { Command } from './commands.js' */
/** @import { Shape } from './shape.js' */
import { isPlainObject } from '../data.js'
import { apply, Refusal, valueAt, withContainer } from './apply.js'
import { findCommands } from './commands.js'

/** @typedef {{schemas: [string, string][], state: object | null, shape: Shape | null, text: string, done: number}} Input */
/** @typedef {(state: object) => object} Parse */

/** A reply that has run away may repeat a command without end. */
const MAX_COMMANDS = 1000

/**
 * `parse` is there if the card has schema scripts, even ones that fail.
 * @param {Input['schemas']} scripts @returns {Promise<{parse?: Parse, problems: string[]}>}
 */
export async function schemaOf(scripts) {
  if (scripts.length === 0) return { problems: [] }
  const { loadSchemas, parsed } = await import('./schema.js')
  return { parse: parsed, problems: [...(await loadSchemas(scripts))] }
}

/** @param {unknown} error */
export const whyOf = (error) => (error instanceof Refusal ? error.message : `it threw ${error}`).slice(0, 200)

/**
 * The places at which two states differ, with their new values. A command copies only its own path, so the rest need not
 * be looked at, or sent back.
 * @param {any} before @param {any} after @param {string[]} [path] @returns {[string[], unknown][]}
 */
function writesBetween(before, after, path = []) {
  if (before === after) return []
  const names = isPlainObject(before) && isPlainObject(after) && Object.keys(after)
  if (!names || JSON.stringify(names) !== JSON.stringify(Object.keys(before))) return [[path, after]]
  const changed = names.filter((name) => before[name] !== after[name])
  return changed.flatMap((name) => writesBetween(before[name], after[name], [...path, name]))
}

/** Runs a message's commands. Gives the shape only if that has changed. @param {Input} input */
export async function update(input) {
  const { state, shape, changes, problems } = await run(input)
  // A schema makes everything anew.
  const writes = input.schemas.length && state !== input.state ? [[[], state]] : writesBetween(input.state, state)
  return { writes, shape: shape === input.shape ? undefined : shape, changes, problems }
}

/** @param {Input} input */
export async function run({ schemas, state, shape, text, done }) {
  const { parse, problems } = await schemaOf(schemas)
  /** @type {World} */
  let world = { state: state ?? {}, shape: parse ? undefined : (shape ?? {}) }
  const changes = []
  const commands = findCommands(text, done, !parse)
  if (commands.length > MAX_COMMANDS) problems.push(`only the first ${MAX_COMMANDS} commands of a message are run`)
  for (const command of commands.slice(0, MAX_COMMANDS)) {
    try {
      const { path, before, after, ...next } = parse ? checked(world.state, command, parse) : apply(world, command)
      changes.push({ path, before, after, reason: command.reason })
      world = next
    } catch (error) {
      changes.push({ path: command.path, reason: command.reason, problem: whyOf(error) })
    }
  }
  return { ...world, changes, problems }
}

/** A command under a schema. @param {object} state @param {Command} given @param {Parse} parse @returns {Outcome} */
function checked(state, given, parse) {
  const within = (/** @type {string[]} */ path) => (path[0] === 'stat_data' ? path.slice(1) : path)
  const values = given.verb === 'move' ? given.values.map(within) : given.values
  const command = { ...given, path: within(given.path), values }
  let refusal
  for (const prepared of withContainer(state, command)) {
    try {
      const outcome = apply({ state: prepared }, command)
      const isReadOnly = [...command.path, ...outcome.path].some((segment) => segment.startsWith('_'))
      if (isReadOnly) throw new Refusal('a name that starts with _ is read-only')
      const result = parse(outcome.state)
      return { ...outcome, state: result, after: command.verb === 'remove' ? undefined : valueAt(result, outcome.path) }
    } catch (error) {
      refusal ??= error
    }
  }
  throw refusal
}

/** Puts a client's state through the schemas. Writes nothing if they refuse it. @param {Input} input */
export async function check({ schemas, state }) {
  const { parse } = await schemaOf(schemas)
  try {
    return { writes: [[[], parse?.(state ?? {})]], changes: [], problems: [] }
  } catch (error) {
    return { writes: [], changes: [], problems: [whyOf(error)] }
  }
}

// What each command does. A state is never changed in place, so one that is refused leaves nothing behind.

/** @import { Command } from './commands.js' */
/** @import { Shape } from './shape.js' */
import { cloneDeep, get, has, isEqual, isIndex, isObjectLike, isPlainObject, mergeObjects } from '../data.js'
import { rounded } from './arithmetic.js'
import { rulesAt, takeMarkers, withShape } from './shape.js'
import { timeOf } from './values.js'

/** Without a shape the card has a schema, which judges the result. @typedef {{state: any, shape?: Shape}} World */
/** @typedef {World & {path: string[], before?: unknown, after?: unknown}} Outcome */

export class Refusal extends Error {}

/** @param {string} why @returns {never} */
function refuse(why) {
  throw new Refusal(why)
}

/** @param {unknown} state @param {string[]} path @returns {any} */
export const valueAt = (state, path) => (path.length ? (has(state, path) ? get(state, path) : undefined) : state)

/** Copies only what lies on the path. @param {any} parent @param {string[]} path @param {unknown} value @returns {any} */
function replaced(parent, [key, ...rest], value) {
  if (key === undefined) return value
  if (!Array.isArray(parent)) {
    const members = isPlainObject(parent) ? parent : {}
    return { ...members, [key]: replaced(valueAt(members, [key]), rest, value) }
  }
  const index = key === '-' ? parent.length : Number(key)
  if (!(isIndex(index) && index <= parent.length)) refuse('the array has no such index')
  return parent.toSpliced(index, 1, replaced(parent[index], rest, value))
}

/** Puts `value` at `path`, and keeps the shape of any markers in it. @param {World} world @param {string[]} path @param {unknown} value */
function put({ state, shape }, path, value) {
  const marked = shape && takeMarkers(value)
  return { state: replaced(state, path, value), shape: marked ? withShape(shape, state, path, marked) : shape }
}

/** Changes a value, or the first element of a described one. @param {World} world @param {string[]} path @param {(old: any) => unknown} change @returns {Outcome} */
function update(world, path, change) {
  const old = valueAt(world.state, path)
  const isPair = Array.isArray(old) && old.length === 2 && typeof old[1] === 'string'
  const isDescribed = isPair && world.shape && !world.shape.strictSet
  const before = isDescribed ? old[0] : old
  const after = change(before)
  if (path.length === 0 && !isPlainObject(after)) refuse('the whole state must stay an object')
  return { ...put(world, isDescribed ? [...path, '0'] : path, after), path, before, after }
}

/** @param {World} world @param {Command} command */
function set(world, { path, values }) {
  if (values.length === 0) refuse('it gives no value')
  const value = values.at(-1)
  return update(world, path, (old) => {
    if (!world.shape) return value
    if (old === undefined) refuse('there is no such variable')
    if (typeof old !== 'number' || typeof value !== 'string') return value
    return Number.isFinite(Number(value)) ? Number(value) : refuse('the variable is a number, and the value is none')
  })
}

/** @param {World} world @param {Command} command */
function add(world, { path, values: [given] }) {
  const amount = !world.shape && typeof given === 'string' ? Number(given) : given
  if (!Number.isFinite(amount)) refuse('the amount is no number')
  return update(world, path, (old) => {
    if (old === undefined) refuse('there is no such variable')
    if (typeof old === 'number') return rounded(old + amount)
    return new Date(timeOf(old) + amount).toJSON() ?? refuse('the variable is no number and no date')
  })
}

/** @param {World} world @param {string[]} path */
function rulesOf({ state, shape }, path) {
  const { isOpen, required, template } = shape ? rulesAt(shape, state, path) : rulesAt({ extensible: true }, state, [])
  return {
    required,
    checkOpen: () => isOpen || refuse('nothing may be added to or removed from what holds it'),
    filled: (/** @type {unknown} */ value) =>
      isPlainObject(template) && isPlainObject(value) ? mergeObjects(cloneDeep(template), value) : value,
  }
}

/** @param {World} world @param {Command} command @returns {Outcome} */
function insert(world, { path, values }) {
  const [container, value] = [valueAt(world.state, path), values.at(-1)]
  const key = values.length > 1 ? String(values[0]) : undefined
  const { checkOpen, filled } = rulesOf(world, path)
  if (values.length === 0) refuse('it gives no value')
  if (!isObjectLike(container)) refuse('there is no such object or array')
  if (Array.isArray(container)) {
    checkOpen()
    const wanted = key === undefined || key === '-' ? container.length : Number(key)
    if (!Number.isInteger(wanted)) refuse('an array needs an index')
    const index = wanted < 0 ? Math.max(0, container.length + wanted) : Math.min(wanted, container.length)
    const [after, at] = [filled(value), [...path, String(index)]]
    const widened = { ...world, state: replaced(world.state, path, container.toSpliced(index, 0, null)) }
    return { ...put(widened, at, after), path: at, after }
  }
  if (key !== undefined) {
    if (!Object.hasOwn(container, key)) checkOpen()
    const [after, at] = [filled(value), [...path, key]]
    return { ...put(world, at, after), path: at, before: valueAt(container, [key]), after }
  }
  if (!isPlainObject(value)) refuse('only an object can be merged into an object')
  const after = cloneDeep(container)
  for (const [name, member] of Object.entries(value)) {
    const isNew = !Object.hasOwn(container, name)
    if (isNew) checkOpen()
    mergeObjects(after, { [name]: isNew ? filled(member) : member })
  }
  return { ...put(world, path, after), path, before: container, after }
}

/** The member or element that `_.remove(path, which)` means. @param {unknown} container @param {unknown} which */
function keyOf(container, which) {
  if (!Array.isArray(container)) return typeof which === 'number' ? Object.keys(container ?? {})[which] : String(which)
  return String(typeof which === 'number' ? which : container.findIndex((item) => isEqual(item, which)))
}

/** @param {World} world @param {Pick<Command, 'path' | 'values'>} command @returns {Outcome} */
function remove(world, { path: named, values }) {
  const within = values.length ? named : named.slice(0, -1)
  const container = valueAt(world.state, within)
  const key = values.length ? keyOf(container, values[0]) : named.at(-1)
  if (key === undefined || !isObjectLike(container) || !Object.keys(container).includes(key)) {
    refuse('there is no such member or element')
  }
  const { checkOpen, required } = rulesOf(world, within)
  checkOpen()
  if (required.includes(key)) refuse('it is required')
  const { [key]: before, ...others } = container
  const left = Array.isArray(container) ? container.toSpliced(Number(key), 1) : others
  return { ...world, state: replaced(world.state, within, left), path: [...within, key], before }
}

/** @param {World} world @param {Command} command @returns {Outcome} */
function move(world, { path, values: [to] }) {
  if (world.shape) refuse('only a card with a schema can move a value')
  const taken = remove(world, { path, values: [] })
  const isIntoArray = Array.isArray(valueAt(taken.state, to.slice(0, -1)))
  return isIntoArray
    ? insert(taken, { verb: 'insert', path: to.slice(0, -1), values: [to.at(-1), taken.before], reason: '' })
    : update(taken, to, () => taken.before)
}

const VERBS = { set, add, insert, remove, move, unreadable: () => refuse('it is no operation that can be read') }

/** Throws a Refusal if the command cannot be carried out. @param {World} world @param {Command} command @returns {Outcome} */
export function apply(world, command) {
  return VERBS[command.verb](world, command)
}

/** The ways to make the container that an insertion lacks, the likelier first. @param {unknown} state @param {Command} command */
export function withContainer(state, { verb, path, values }) {
  if (verb !== 'insert' || valueAt(state, path) != null) return [state]
  const isList = values.length < 2 || values[0] === '-' || isIndex(values[0])
  return (isList ? [[], {}] : [{}]).map((empty) => replaced(state, path, empty))
}

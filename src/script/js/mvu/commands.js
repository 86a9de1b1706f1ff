// Finding the commands in a message: calls such as `_.set(path, value);`, and JSON patches.

import { isPlainObject, toPath } from '../data.js'
import { readDocument, readValue, withoutFence, withoutQuotes } from './values.js'

/**
 * @typedef {object} Command
 * @property {'set' | 'add' | 'insert' | 'remove' | 'move' | 'unreadable'} verb
 * @property {string[]} path
 * @property {any[]} values The arguments after the path. For `move`, the path to go to.
 * @property {string} reason
 */

const OPENING = /_\.(set|add|insert|assign|remove|delete|unset)\(|<(json_?patch)>/gi
const ENDING = /[ \t]*;(?:[ \t]*\/\/(.*?)(?=<\/|_\.\w+\(.*\);|$))?/my
/**
 * A string, a bracket or a comma. Models leave apostrophes unescaped, so a quote opens no string within a word, and ends
 * one only where an argument can end. No string runs on into a line that starts with a call.
 */
const MARKS = /(?<!\w)(["'`])(?:\\[\s\S]|(?!\1\s*(?:[,:)\]}]|\/[/*])|\n\s*_\.\w+\()[^\\])*\1|[()[\]{},]/g
/** @type {Record<string, Command['verb']>} */
const VERBS = {
  set: 'set',
  add: 'add',
  insert: 'insert',
  assign: 'insert',
  remove: 'remove',
  delete: 'remove',
  unset: 'remove',
}

/** In text order, but for those that end within the first `done` units. @param {string} text @param {number} done @param {boolean} calculates */
export function findCommands(text, done, calculates) {
  /** @type {Command[]} */
  const commands = []
  const opening = new RegExp(OPENING)
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    const [, name = '', tag] = found
    const read = tag ? patchAt(text, opening.lastIndex, tag) : callAt(text, opening.lastIndex, name, calculates)
    if (!read) continue
    if (read.end > done) commands.push(...read.commands)
    opening.lastIndex = read.end
  }
  return commands
}

/** @param {string} text @param {number} start Just after the bracket. @param {string} name @param {boolean} calculates */
function callAt(text, start, name, calculates) {
  const verb = VERBS[name]
  const call = verb && argumentsAt(text, start)
  if (!verb || !call) return undefined
  ENDING.lastIndex = call.end
  const ending = ENDING.exec(text)
  if (!ending) return undefined
  const [path = '', ...rest] = call.written
  const values = rest.map((written) => readValue(written, calculates))
  const command = { verb, path: pathOf(withoutQuotes(path)), values, reason: ending[1]?.trim() ?? '' }
  return { commands: [command], end: call.end + ending[0].indexOf(';') + 1 }
}

/** Splits at the commas outside quotes and brackets, up to the call's closing bracket. @param {string} text @param {number} start */
function argumentsAt(text, start) {
  const marks = new RegExp(MARKS)
  const written = []
  let [from, depth] = [start, 0]
  marks.lastIndex = start
  for (let found = marks.exec(text); found; found = marks.exec(text)) {
    const [mark] = found
    if (depth === 0 && (mark === ',' || mark === ')')) {
      written.push(text.slice(from, found.index).trim())
      from = marks.lastIndex
      if (mark === ')') return { written: written.at(-1) ? written : written.slice(0, -1), end: from }
    } else if ('([{'.includes(mark)) depth++
    else if (')]}'.includes(mark) && --depth < 0) break
  }
  return undefined
}

/** @param {string} written */
function pathOf(written) {
  return written ? toPath(written).map(withoutQuotes) : []
}

/** @param {string} text @param {number} start Just after the tag. @param {string} tag */
function patchAt(text, start, tag) {
  const next = new RegExp(`<(/?)${tag}>`, 'gi')
  next.lastIndex = start
  const closing = next.exec(text)
  // A tag that the model only mentions is followed by the one that it means.
  if (!closing?.[1]) return undefined
  try {
    const patch = withoutFence(text.slice(start, closing.index))
    // Models leave out the brackets round the operations.
    const operations = [readDocument(/^\s*\{/.test(patch) ? `[${patch}]` : patch) ?? []].flat()
    return { commands: operations.map(commandOf), end: next.lastIndex }
  } catch {
    return { commands: [commandOf(undefined)], end: next.lastIndex }
  }
}

/** @param {unknown} operation @returns {Command} */
function commandOf(operation) {
  const {
    op,
    path: pointer,
    from,
    to = pointer,
    value,
    reason: given,
  } = isPlainObject(operation) ? operation : /** @type {any} */ ({})
  const dotted = (/** @type {unknown} */ slashed) => pathOf(`${slashed ?? ''}`.replace(/^\//, '').replaceAll('/', '.'))
  const [path, reason] = [dotted(pointer), typeof given === 'string' ? given : '']
  const values = value === undefined ? [] : [value]
  switch (op) {
    case 'replace':
      return { verb: 'set', path, values, reason }
    case 'delta':
      return { verb: 'add', path, values, reason }
    case 'add':
    case 'insert':
      return {
        verb: 'insert',
        path: path.slice(0, -1),
        values: values.length ? [...path.slice(-1), value] : [],
        reason,
      }
    case 'remove':
      return { verb: 'remove', path, values: [], reason }
    case 'move':
      return { verb: 'move', path: dotted(from), values: [dotted(to)], reason }
    default:
      return { verb: 'unreadable', path, values: [], reason }
  }
}

// The state that a chat starts with.

/** @import { Input } from './index.js' */
import { isPlainObject, mergeObjects } from '../data.js'
import { run, schemaOf, whyOf } from './index.js'
import { takeMarkers } from './shape.js'
import { readDocument } from './values.js'

/** The `[InitVar]` entries of one book. @typedef {[title: string, text: string][]} Book */

const BLOCK = /<initvar>([\s\S]*?)<\/initvar>/gi

/** `text` is the greeting. @param {Input & {global: Book[], own: Book[]}} input */
export async function start({ schemas, text, global, own }) {
  const { parse, problems } = await schemaOf(schemas)
  /** @type {Book} */
  const greeting = Array.from(text.matchAll(BLOCK), ([block]) => ['<initvar> of the greeting', block])
  let state = {}
  // The first book to have a name gives its value, and the last its place.
  for (const book of [...global, ...(greeting.length ? [greeting] : own)])
    state = { ...valuesOf(book, problems), ...state }
  const shape = takeMarkers(state) ?? {}
  try {
    state = parse?.(state) ?? state
  } catch (error) {
    problems.push(`the start values are taken as they are written, because ${whyOf(error)}`)
  }
  const greeted = await run({ schemas, state, shape, text: text.replace(BLOCK, ''), done: 0 })
  return { writes: [[[], greeted.state]], shape: greeted.shape ?? shape, changes: greeted.changes, problems }
}

/** @param {Book} book @param {string[]} problems */
function valuesOf(book, problems) {
  const values = {}
  for (const [title, text] of book) {
    try {
      const own = readDocument(text.replace(/^\s*<initvar>([\s\S]*)<\/initvar>\s*$/i, '$1')) ?? {}
      if (!isPlainObject(own)) throw new TypeError('they must be names with values')
      mergeObjects(values, own)
    } catch (error) {
      problems.push(`the start values in "${title}" were skipped, because reading them threw ${error}`)
    }
  }
  return values
}

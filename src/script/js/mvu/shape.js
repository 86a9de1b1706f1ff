// Which objects and arrays may gain or lose members, where a card has no schema. Start values say so with markers.

import { isObjectLike, isPlainObject } from '../data.js'

/**
 * Only what is marked, or lies on the way to a mark, has one.
 * @typedef {object} Shape
 * @property {boolean} [extensible]
 * @property {boolean} [recursiveExtensible]
 * @property {string[]} [required]
 * @property {unknown} [template]
 * @property {boolean} [strictSet] Of the root.
 * @property {Record<string, Shape>} [members]
 * @property {Shape} [items] Of every element, since their indexes shift.
 */

const OPEN_ARRAY = '$__META_EXTENSIBLE__$'
const SETTINGS = ['extensible', 'recursiveExtensible', 'required', 'template', 'strictSet']

/** Takes the markers out of a value, and gives the shape that they describe, if any. @param {unknown} value @returns {Shape | undefined} */
export function takeMarkers(value) {
  if (!isObjectLike(value)) return undefined
  /** @type {Shape} */
  const shape = {}
  const adopt = (/** @type {any} */ meta) => {
    for (const name of SETTINGS) if (meta?.[name] !== undefined) Reflect.set(shape, name, meta[name])
  }
  if (Array.isArray(value)) {
    for (const item of value.splice(0)) {
      if (item === OPEN_ARRAY) shape.extensible = true
      else if (isPlainObject(item) && item.$arrayMeta) adopt(item.$meta)
      else {
        const items = takeMarkers(item)
        if (items) shape.items ??= items
        value.push(item)
      }
    }
  } else {
    adopt(value.$meta)
    delete value.$meta
    for (const name of Object.keys(value)) {
      const member = takeMarkers(value[name])
      if (member) shape.members = { ...shape.members, [name]: member }
    }
  }
  return Object.keys(shape).length ? shape : undefined
}

/** The rules for what is at a path. @param {Shape} root @param {any} state @param {string[]} path */
export function rulesAt(root, state, path) {
  /** @type {Shape | undefined} */
  let shape = root
  let inherited = false
  for (const key of path) {
    inherited = shape?.recursiveExtensible ?? inherited
    shape = Array.isArray(state) ? shape?.items : shape?.members?.[key]
    state = state?.[key]
  }
  const isOpen = shape?.extensible ?? shape?.recursiveExtensible ?? inherited
  return { isOpen, required: [shape?.required ?? []].flat(), template: shape?.template }
}

/** A copy of `shape` with that of a value which has been put at a path. @param {Shape | undefined} shape @param {any} state @param {string[]} path @param {Shape} added @returns {Shape} */
export function withShape(shape, state, [key, ...rest], added) {
  if (key === undefined) return { ...shape, ...added, members: { ...shape?.members, ...added.members } }
  if (Array.isArray(state)) return { ...shape, items: withShape(shape?.items, state[Number(key)], rest, added) }
  return {
    ...shape,
    members: { ...shape?.members, [key]: withShape(shape?.members?.[key], state?.[key], rest, added) },
  }
}

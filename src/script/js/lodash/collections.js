// lodash's functions over arrays, and over objects as collections.

import { isEqual } from '../data.js'
import { entriesOf, iteratee, valuesOf, visitor } from './iteratee.js'

/** @typedef {(collection?: any, ...rest: any[]) => any} Call */

/** @param {any} value @returns {any[]} */
const list = (value) => (Array.isArray(value) ? value : typeof value === 'string' ? value.split('') : [])
/** @type {(keep: boolean) => Call} */
const select = (keep) => (all, by) => {
  const test = visitor(all, by)
  return entriesOf(all).flatMap((entry) => (Boolean(test(entry)) === keep ? [entry[1]] : []))
}
/** @type {(add: (old: any, value: any) => unknown) => Call} */
const gather = (add) => (all, by) => {
  const [key, groups] = [iteratee(by), new Map()]
  for (const value of valuesOf(all)) {
    const name = String(key(value))
    groups.set(name, add(groups.get(name), value))
  }
  return Object.fromEntries(groups)
}
/** @type {(isBetter: (one: any, other: any) => boolean) => Call} */
const extreme = (isBetter) => (all, by) => {
  const ranked = list(all).map((value) => [iteratee(by)(value), value])
  const usable = ranked.filter(([rank]) => rank != null && !Number.isNaN(rank))
  return usable.reduce((best, next) => (isBetter(next[0], best?.[0]) ? next : best), usable[0])?.[1]
}

/** Null, undefined and NaN go last, in that order. @param {any} one @param {any} other */
function compare(one, other) {
  const oddity = (/** @type {unknown} */ value) => [null, undefined, Number.NaN].findIndex((it) => Object.is(it, value))
  return oddity(one) - oddity(other) || (one < other ? -1 : Number(one > other))
}

/** @type {Call} */
function orderBy(all, by, orders) {
  const given = Array.isArray(by) && by.length ? by : [Array.isArray(by) ? undefined : by]
  const [keys, signs] = [given.map(iteratee), [orders].flat().map((order) => (order === 'desc' ? -1 : 1))]
  const ranked = valuesOf(all).map((value) => ({ value, ranks: keys.map((key) => key(value)) }))
  ranked.sort((a, b) => keys.reduce((found, _, at) => found || compare(a.ranks[at], b.ranks[at]) * (signs[at] ?? 1), 0))
  return ranked.map(({ value }) => value)
}

/** @type {Call} */
function shuffle(all) {
  const values = valuesOf(all)
  for (let left = values.length; left > 1; left--) values.push(...values.splice(Math.floor(Math.random() * left), 1))
  return values
}

/** @type {Call} */
function forEach(all, by) {
  const visit = visitor(all, by)
  entriesOf(all).every((entry) => visit(entry) !== false)
  return all
}

/** @type {Call} */
function reduce(all, step, ...first) {
  const entries = entriesOf(all)
  const start = first.length ? first[0] : entries.shift()?.[1]
  return entries.reduce((sum, [key, value]) => step(sum, value, key, all), start)
}

/** @type {Call} */
function range(from, to, by) {
  const [start, end] = to === undefined ? [0, from] : [from, to]
  const step = by ?? (start < end ? 1 : -1)
  return Array.from({ length: Math.max(Math.ceil((end - start) / (step || 1)), 0) }, (_, at) => start + at * step)
}

/** @type {Call} */
function uniqBy(all, by) {
  const [key, seen] = [iteratee(by), new Set()]
  return list(all).filter((value) => seen.size < seen.add(key(value)).size)
}

/** Changes the array, and gives what it took out. @type {Call} */
function remove(all, by) {
  const items = list(all)
  const goes = map(items, by)
  const taken = items.filter((_, at) => goes[at])
  items.splice(0, items.length, ...items.filter((_, at) => !goes[at]))
  return taken
}

/** @type {Call} */
const map = (all, by) => entriesOf(all).map(visitor(all, by))
/** @type {Call} */
const sumBy = (all, by) => {
  const terms = list(all).map((value) => iteratee(by)(value))
  const given = terms.filter((term) => term !== undefined)
  return terms.length ? given.slice(1).reduce((sum, term) => sum + term, given[0]) : 0
}
const [maxBy, minBy] = [extreme((one, other) => one > other), extreme((one, other) => one < other)]

/** @type {Record<string, Call>} */
export const collections = {
  chunk: (all, size = 1) =>
    size < 1 ? [] : range(0, list(all).length, size).map((/** @type {number} */ at) => list(all).slice(at, at + size)),
  compact: (all) => list(all).filter(Boolean),
  concat: (...all) => all.flat(),
  countBy: gather((count = 0) => count + 1),
  difference: (all, ...others) => list(all).filter((value) => !others.flat().includes(value)),
  drop: (all, count = 1) => list(all).slice(Math.max(count, 0)),
  dropRight: (all, count = 1) => list(all).slice(0, Math.max(list(all).length - count, 0)),
  each: forEach,
  every: (all, by) => entriesOf(all).every(visitor(all, by)),
  filter: select(true),
  find: (all, by) => entriesOf(all).find(visitor(all, by))?.[1],
  findIndex: (all, by) => entriesOf(list(all)).findIndex(visitor(all, by)),
  findKey: (all, by) => Object.entries(all ?? {}).find(visitor(all, by))?.[0],
  findLast: (all, by) => entriesOf(all).findLast(visitor(all, by))?.[1],
  findLastIndex: (all, by) => entriesOf(list(all)).findLastIndex(visitor(all, by)),
  first: (all) => list(all)[0],
  flatMap: (all, by) => map(all, by).flat(),
  flatten: (all) => list(all).flat(),
  flattenDeep: (all) => list(all).flat(Number.POSITIVE_INFINITY),
  forEach,
  fromPairs: (pairs) => Object.fromEntries(list(pairs)),
  groupBy: gather((group = [], value) => [...group, value]),
  head: (all) => list(all)[0],
  includes: (all, value) => (typeof all === 'string' ? all : valuesOf(all)).includes(value),
  indexOf: (all, value) => list(all).indexOf(value),
  intersection: (all, ...others) =>
    uniqBy(all).filter((/** @type {unknown} */ it) => others.every((other) => list(other).includes(it))),
  join: (all, separator) => list(all).join(separator),
  keyBy: gather((_, value) => value),
  last: (all) => list(all).at(-1),
  map,
  max: (all) => maxBy(all),
  maxBy,
  mean: (all) => sumBy(all) / list(all).length,
  meanBy: (all, by) => sumBy(all, by) / list(all).length,
  min: (all) => minBy(all),
  minBy,
  nth: (all, at = 0) => list(all).at(at),
  orderBy,
  partition: (all, by) => [select(true)(all, by), select(false)(all, by)],
  pull: (all, ...values) => {
    remove(all, (/** @type {unknown} */ value) => values.includes(value))
    return all
  },
  range,
  reduce,
  reject: select(false),
  remove,
  reverse: (all) => all?.reverse(),
  sample: (all) => valuesOf(all)[Math.floor(Math.random() * valuesOf(all).length)],
  sampleSize: (all, count = 1) => shuffle(all).slice(0, count),
  shuffle,
  size: (all) =>
    typeof all === 'string'
      ? [...all].length
      : all instanceof Map || all instanceof Set
        ? all.size
        : entriesOf(all).length,
  slice: (all, start, end) => list(all).slice(start, end),
  some: (all, by) => entriesOf(all).some(visitor(all, by)),
  sortBy: (all, ...by) => orderBy(all, by.flat()),
  sum: (all) => sumBy(all),
  sumBy,
  tail: (all) => list(all).slice(1),
  take: (all, count = 1) => list(all).slice(0, Math.max(count, 0)),
  takeRight: (all, count = 1) => list(all).slice(Math.max(list(all).length - count, 0)),
  times: (count, make) => Array.from({ length: count }, (_, at) => iteratee(make)(at)),
  toArray: valuesOf,
  union: (...all) => uniqBy(all.filter(Array.isArray).flat()),
  uniq: (all) => uniqBy(all),
  uniqBy,
  uniqWith: (all, same = isEqual) =>
    list(all).filter((value, at) => list(all).findIndex((it) => same(value, it)) === at),
  without: (all, ...values) => list(all).filter((value) => !values.includes(value)),
  zip: (...all) =>
    range(Math.max(0, ...all.map((it) => it.length))).map((/** @type {number} */ at) => all.map((it) => it[at])),
  zipObject: (keys, values) => Object.fromEntries(list(keys).map((key, at) => [key, values?.[at]])),
}

// The English text is the key. The type of `t` refuses one that has no Chinese.

import { zh } from './zh.js'

/** English nouns that follow a number, and are singular after 1. */
const COUNTED = /^ (entries|examples|injections|messages|prompts|replies|scripts|tokens|turns)$/

/** @param {keyof typeof zh} text @param {Record<string, string | number>} [values] Fill the text's `{name}` slots. */
export function t(text, values = {}) {
  const template = locale() === 'zh-CN' ? zh[text] : text
  return template.replace(/\{(\w+)\}( [a-z]+)?/g, (_, name, word = '') => {
    const isOne = values[name] === 1 && COUNTED.test(word)
    return (values[name]?.toLocaleString(locale()) ?? '') + (isOne ? word.replace(/ies$/, 'y').replace(/s$/, '') : word)
  })
}

export function locale() {
  return document.documentElement.lang
}

/** The time if it is today, else the day. @param {string | number} time */
export function when(time) {
  const date = new Date(time)
  const isToday = date.toDateString() === new Date().toDateString()
  return date.toLocaleString(locale(), isToday ? { timeStyle: 'short' } : { month: 'short', day: 'numeric' })
}

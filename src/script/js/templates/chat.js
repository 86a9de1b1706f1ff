// What a template can read of the chat.

import { ask } from '../host.js'

/** As `slice` counts. @param {number} from @param {number | null} [to] @param {string} [role] @returns {string[]} */
function messages(from, to, role, stored = false) {
  const whole = (/** @type {number} */ index) => Math.trunc(Math.max(-1e9, Math.min(index, 1e9))) || 0
  return ask('messages', {
    from: whole(from),
    to: to == null ? null : whole(to),
    role: role === 'any' ? null : role,
    stored,
  })
}

/** `(count)`, `(count, role)` or `(from, to, role)`. @param {number} [from] @param {number | string} [to] @param {string} [role] */
export function getChatMessages(from = Number.POSITIVE_INFINITY, to, role) {
  if (!from) return []
  if (typeof to === 'number') return messages(from, to, role)
  return from > 0 ? messages(0, from, to ?? role) : messages(from, null, to ?? role)
}

/**
 * Whether one message matches: any of the patterns, or with `and` all of them.
 * @param {string | RegExp | (string | RegExp)[]} pattern
 * @param {{start?: number, end?: number | null, role?: string, and?: boolean}} [options]
 */
export function matchChatMessages(pattern, { start = -2, end, role, and } = {}) {
  const patterns = [pattern].flat()
  return messages(start, end, role).some((text) => patterns[and ? 'every' : 'some']((each) => text.match(each)))
}

/** As it is stored. @param {'user' | 'assistant'} role */
export function lastMessage(role) {
  return messages(-1, null, role, true)[0] ?? ''
}

// The JSON API. A refusal is thrown as an ApiError, and one that nobody catches is shown as a toast.

import { t } from './i18n.js'
import { parseExact } from './json.js'

export const native = client('/tavernd/v1')
export const v1 = client('/pmp-dsh-tavern/api/v1')
export const v3 = client('/pmp-dsh-tavern/api/v3')
/** Whole presets pass through here and are saved again, so their numbers must survive. */
export const enhance = client('/preset-enhance/api', parseExact)
/** For presets, whose seeds and template settings may hold numbers that JavaScript would round. */
export const exact = client('/tavernd/v1', parseExact)
export const own = client('/tavernd/console')

export class ApiError extends Error {
  /** @param {string} message @param {number} [status] @param {string} [code] */
  constructor(message, status, code) {
    super(message)
    this.status = status
    this.code = code
  }
}

/** For `.catch`, where a thing may have been deleted. @param {unknown} error */
export function unlessMissing(error) {
  if (!(error instanceof ApiError && error.status === 404)) throw error
  return undefined
}

/** A tag that escapes each value, since ids come from users' files. @param {TemplateStringsArray} parts @param {(string | number | boolean)[]} values */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent))
}

/** @param {string} prefix @param {(text: string) => any} parse */
function client(prefix, parse = JSON.parse) {
  /** @param {string} method */
  const call =
    (method) =>
    /** @param {string} route @param {object} [body] @param {AbortSignal} [signal] */
    (route, body, signal) =>
      request(method, prefix + route, body, parse, signal)
  return {
    get: call('GET'),
    post: call('POST'),
    put: call('PUT'),
    patch: call('PATCH'),
    delete: call('DELETE'),
    url: (/** @type {string} */ route) => prefix + route,
  }
}

/** @param {string} method @param {string} url @param {object | undefined} body @param {(text: string) => any} parse @param {AbortSignal} [signal] */
async function request(method, url, body, parse, signal) {
  const isFile = body instanceof Blob
  const headers = { 'content-type': isFile ? 'application/octet-stream' : 'application/json' }
  const response = await fetch(url, { method, headers, body: isFile ? body : JSON.stringify(body), signal }).catch(
    () => {
      throw new ApiError(t('The server cannot be reached. Is tavernd running?'))
    },
  )
  if (response.ok) return parse(await response.text())
  // The server then shows its sign-in form at this address.
  if (response.status === 401) location.reload()
  const { error = `HTTP ${response.status}`, code } = await response.json().catch(() => ({}))
  throw new ApiError(error.message ?? error, response.status, error.code ?? code)
}

const RECONNECT_MS = 1500

/**
 * Follows an event stream until `signal` ends it. A browser has six connections to a server for all of its tabs, so a
 * hidden tab lets go of its own. Each stream opens with the present state, and nothing is missed by that.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(data: any) => void} onData
 * @param {() => void} [onLost]
 */
export function watch(url, signal, onData, onLost) {
  /** @type {EventSource | undefined} */
  let source
  const connect = () => {
    source?.close()
    if (document.hidden || signal.aborted) return
    source = new EventSource(url)
    source.onmessage = ({ data }) => onData(JSON.parse(data))
    source.onerror = () => {
      // Left alone, an EventSource gives up for good on any status but 200.
      source?.close()
      setTimeout(connect, RECONNECT_MS)
      onLost?.()
    }
  }
  document.addEventListener('visibilitychange', connect, { signal })
  signal.addEventListener('abort', connect)
  connect()
}

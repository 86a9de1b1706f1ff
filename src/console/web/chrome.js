// The display mode that all frontends of one server share, for any page to import:
//
//     import { connectChrome } from '/tavernd/chrome.js'
//
// The server is the authority: the local state changes only when it has answered. This module imports nothing.

/** @typedef {'native' | 'play'} Mode */
/** @typedef {Readonly<{mode: Mode, revision: string | null}>} Snapshot */
/** @typedef {() => unknown} Dispose */

const POLL_MS = 1000

/**
 * Follows the server until `dispose` is called. The mode is `native` until it first answers.
 * @param {{server?: string | URL, headers?: Record<string, string>}} [options] By default, the server of this module.
 */
export function connectChrome({ server = import.meta.url, headers = {} } = {}) {
  const url = new URL('/pmp-dsh-tavern/api/v2/chrome', server).href
  /** @type {Snapshot} */
  let snapshot = Object.freeze({ mode: 'native', revision: null })
  let pushes = 0
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve()
  /** @type {Set<(snapshot: Snapshot) => void>} */
  const listeners = new Set()
  const life = new AbortController()

  /** @param {Snapshot} next */
  function commit({ mode, revision = null }) {
    if (life.signal.aborted || (mode === snapshot.mode && revision === snapshot.revision)) return
    snapshot = Object.freeze({ mode, revision })
    for (const listener of [...listeners]) if (listeners.has(listener)) listener(snapshot)
  }

  /** Requests go one at a time, so their answers are in order. @param {() => RequestInit} init */
  function ask(init) {
    const answer = queue.then(async () => {
      const before = pushes
      const request = { headers: { ...headers, 'content-type': 'application/json' }, signal: life.signal, ...init() }
      const response = await fetch(url, request)
      const body = await response.json()
      if (!response.ok) throw new Error(body.error)
      // An event that came meanwhile may be newer than this answer. If it is older, the stream has more to say.
      if (pushes === before) commit(body)
      return snapshot
    })
    queue = answer.catch(() => {})
    return answer
  }

  const refresh = () => ask(() => ({}))
  /** @param {() => Mode} mode */
  const write = (mode) => ask(() => ({ method: 'PUT', body: JSON.stringify({ mode: mode() }) }))

  /** Calls `listener` at once, and after each change. @param {(snapshot: Snapshot) => void} listener */
  function subscribe(listener) {
    const guarded = (/** @type {Snapshot} */ current) => isolated(() => listener(current))
    listeners.add(guarded)
    guarded(snapshot)
    return () => void listeners.delete(guarded)
  }

  /**
   * Runs `setup` on entering `mode`, and what it returned on leaving.
   * @param {Mode} mode @param {(snapshot: Snapshot) => Dispose | void | Promise<Dispose | void>} setup
   */
  function when(mode, setup) {
    if (life.signal.aborted) return () => {}
    /** @type {AbortController | undefined} */
    let stay
    const leave = () => {
      stay?.abort()
      stay = undefined
    }
    const unsubscribe = subscribe((current) => {
      if (current.mode !== mode) return leave()
      if (stay) return
      stay = new AbortController()
      const { signal } = stay
      const result = setup(current)
      if (result instanceof Promise) result.then((dispose) => onAbort(signal, dispose), reportError)
      else onAbort(signal, result)
    })
    const stop = () => {
      life.signal.removeEventListener('abort', stop)
      unsubscribe()
      leave()
    }
    life.signal.addEventListener('abort', stop)
    return stop
  }

  follow(`${url}/events`, life.signal, refresh, (pushed) => {
    pushes += 1
    commit(pushed)
  })
  return Object.freeze({
    getMode: () => snapshot.mode,
    getSnapshot: () => snapshot,
    subscribe,
    refresh,
    setMode: (/** @type {Mode} */ mode) => write(() => mode),
    switchMode: () => write(() => (snapshot.mode === 'play' ? 'native' : 'play')),
    when,
    dispose: () => life.abort(),
  })
}

/**
 * Listens to the event stream. Whenever that is not open, polls instead, and also reads when the window gains focus.
 * @param {string} url @param {AbortSignal} signal @param {() => Promise<unknown>} refresh
 * @param {(snapshot: Snapshot) => void} onPush
 */
function follow(url, signal, refresh, onPush) {
  const source = globalThis.EventSource ? new EventSource(url) : undefined
  source?.addEventListener('chrome/change', ({ data }) => onPush(JSON.parse(data)))
  let isPolling = false
  const poll = async () => {
    if (isPolling || (source && source.readyState === source.OPEN)) return
    isPolling = true
    // The next poll is the retry.
    await refresh().catch(() => {})
    isPolling = false
  }
  const timer = setInterval(poll, POLL_MS)
  addEventListener('focus', poll, { signal })
  onAbort(signal, () => {
    clearInterval(timer)
    source?.close()
  })
  poll()
}

/** @param {AbortSignal} signal @param {unknown} dispose */
function onAbort(signal, dispose) {
  if (typeof dispose !== 'function') return
  if (signal.aborted) isolated(() => dispose())
  else signal.addEventListener('abort', () => dispose())
}

/** One caller's fault is reported, and does not reach the others. @param {() => unknown} callback */
function isolated(callback) {
  try {
    callback()
  } catch (error) {
    reportError(error)
  }
}

// Keeping asynchronous work in order.

/**
 * Runs `work` one at a time. Calls during a run are served by one more run, so the last state always wins.
 * @param {() => Promise<void>} work
 * @returns {() => Promise<void>}
 */
export function coalesced(work) {
  let current = Promise.resolve()
  /** @type {Promise<void> | undefined} */
  let next
  const start = () => {
    next = undefined
    current = work()
    return current
  }
  return () => {
    next ??= current.then(start, start)
    return next
  }
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds))
}

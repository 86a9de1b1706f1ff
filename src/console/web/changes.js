// Tells the other parts of the page, and the other tabs, that a list is out of date.

/** @typedef {'playthroughs' | 'library' | 'preferences'} Subject */

const here = new EventTarget()
const tabs = new BroadcastChannel('tavernd')
tabs.onmessage = ({ data }) => here.dispatchEvent(new Event(data))

/** @param {Subject} subject */
export function announce(subject) {
  here.dispatchEvent(new Event(subject))
  tabs.postMessage(subject)
}

/** @param {Subject} subject @param {() => unknown} listener @param {AbortSignal} [signal] */
export function onChange(subject, listener, signal) {
  here.addEventListener(subject, listener, { signal })
}

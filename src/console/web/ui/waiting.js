// Showing how long something takes.

import { t } from '../i18n.js'
import { button, notice } from './controls.js'
import { fill, h } from './dom.js'

/** Text that is renewed each second, and that screen readers do not announce. @param {() => string} text @param {AbortSignal} signal */
export function ticker(text, signal) {
  const element = h('small.ticker', { role: 'timer', ariaLive: 'off' }, text())
  const timer = setInterval(() => fill(element, text()), 1000)
  signal.addEventListener('abort', () => clearInterval(timer))
  return element
}

/** As `1:05`. @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000))
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`
}

/**
 * Shows the time and a Stop button in `place` while the work goes on. Gives nothing if it is stopped.
 * @template T
 * @param {Element} place @param {string} label @param {(signal: AbortSignal) => Promise<T>} work
 */
export async function stoppable(place, label, work) {
  const [life, start] = [new AbortController(), Date.now()]
  const time = ticker(() => duration(Date.now() - start), life.signal)
  const stop = button(t('Stop'), () => life.abort(), { icon: 'stop' })
  const element = notice('neutral', h('div.row', {}, h('span.grow', {}, label, ' ', time), stop))
  fill(place, element)
  try {
    return await work(life.signal)
  } catch (error) {
    if (!life.signal.aborted) throw error
    return undefined
  } finally {
    life.abort()
    element.remove()
  }
}

/** @import { Page } from 'playwright-core' */
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openTavern } from './support/tavern.js'

const CHROME = '/pmp-dsh-tavern/api/v2/chrome'

/** A page's service, and a log of what its listener and its effect were told. @param {Page} page */
async function connect(page) {
  await page.goto('/')
  const handle = await page.evaluateHandle(async (url) => {
    /** @type {typeof import('../../src/console/web/chrome.js')} */
    const { connectChrome } = await import(url)
    const chrome = connectChrome()
    await chrome.refresh()
    /** @type {string[]} */
    const log = []
    chrome.subscribe(({ mode }) => log.push(mode))
    chrome.when('play', () => {
      log.push('setup')
      return () => log.push('dispose')
    })
    return { chrome, log }
  }, '/tavernd/chrome.js')
  /** @param {string[]} expected */
  const logged = async (...expected) => {
    await page.waitForFunction(
      ([{ log }, length]) => log.length >= length,
      /** @type {const} */ ([handle, expected.length]),
    )
    assert.deepEqual(await handle.evaluate(({ log }) => log), expected)
  }
  return { handle, logged }
}

for (const transport of ['events', 'polling']) {
  test(`the chrome service follows the server by ${transport}`, async (t) => {
    const { page, api } = await openTavern(t)
    if (transport === 'polling') await page.route('**/chrome/events', (route) => route.abort())
    const { handle, logged } = await connect(page)
    if (transport === 'events') await page.route('**/chrome', (route) => route.abort())
    await api('PUT', CHROME, { mode: 'play' })
    await logged('native', 'play', 'setup')
    await handle.evaluate(({ chrome }) => chrome.dispose())
    await logged('native', 'play', 'setup', 'dispose')
  })
}

test('writes go in order, a refused one changes nothing, and a late setup is disposed of', async (t) => {
  const { page } = await openTavern(t)
  await page.route('**/chrome/events', (route) => route.abort())
  const { handle, logged } = await connect(page)
  await handle.evaluate(async ({ chrome, log }) => {
    const { promise, resolve } = /** @type {PromiseWithResolvers<() => number>} */ (Promise.withResolvers())
    chrome.when('play', () => promise)
    await Promise.all([chrome.switchMode(), chrome.switchMode()])
    await chrome.setMode(/** @type {'play'} */ ('other')).catch(() => log.push(`still ${chrome.getMode()}`))
    resolve(() => log.push('late'))
  })
  await logged('native', 'play', 'setup', 'native', 'dispose', 'still native', 'late')
})

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { lastTurn, openTavern, press, see } from './support/tavern.js'

test('an old turn is swiped without losing one’s place, and the map leads to every branch', async (t) => {
  const { page, model, openChat } = await openTavern(t)
  await openChat(
    undefined,
    {},
    Array.from({ length: 12 }, (_, n) => `Step ${n + 1}`),
  )
  await lastTurn(page, 'Reply 12.')
  const third = page.locator('.turn').nth(2)
  /** Waits for it, since the view may move a frame later. @param {string} text */
  async function assertInView(text) {
    await see(page, text)
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))))
    const { y = -1 } = (await page.getByText(text).first().boundingBox()) ?? {}
    assert.ok(y > 0 && y < 640, `${text} is at ${y}`)
  }

  model.next(401)
  await press(third, 'Another reply')
  await assertInView('The reply failed')
  await see(page.locator('.turn[data-index="2"] + .failure'), 'The service said no.')
  await press(page, 'Dismiss')
  await page.getByRole('alert').waitFor({ state: 'detached' })

  model.next('Elsewhere.')
  await press(third, 'Another reply')
  await lastTurn(page, 'Elsewhere.')
  await press(third, 'Previous reply')
  await lastTurn(page, 'Reply 12.')
  await assertInView('Reply 3.')

  await press(page, 'Branches')
  const map = page.getByRole('complementary', { name: 'Branches' })
  await see(map.getByRole('article', { name: 'Turns 1 to 12' }), 'playing')
  await press(map.getByRole('article', { name: 'Turn 3' }), 'Play this branch')
  await lastTurn(page, 'Elsewhere.')
  await press(map.getByRole('article', { name: 'Turns 3 to 12' }), 'Play this branch')
  await lastTurn(page, 'Reply 12.')
  await page.getByRole('button', { name: 'To the newest' }).waitFor({ state: 'hidden' })
  await assertInView('Step 12')
})

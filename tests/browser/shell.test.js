import assert from 'node:assert/strict'
import { test } from 'node:test'
import { assertAccessible } from './support/axe.js'
import { lastTurn, openTavern, press, say, see } from './support/tavern.js'

test('on a phone, buttons are large and labelled, Back closes what covers the chat, and names stay whole', async (t) => {
  const { page, openChat } = await openTavern(t, { viewport: { width: 360, height: 700 }, hasTouch: true })
  const name = 'Bartholomew Featherstonehaugh'
  const { playthrough } = await openChat({ name, description: '', first_mes: 'Hm?' }, {}, ['One'])
  await lastTurn(page, 'Reply 1.')
  for (const button of await page.locator('main').getByRole('button').all()) {
    const { width = 0, height = 0 } = (await button.boundingBox()) ?? {}
    assert.ok(width >= 44 && height >= 44, `${await button.ariaSnapshot()} is ${width} by ${height}`)
  }
  assert.deepEqual(await page.locator('.turn button').allInnerTexts(), ['More', 'Another reply', 'More'])

  await page.getByRole('heading', { name }).getByRole('link').click()
  await page.locator('.page').waitFor()
  const lines = await page.locator('h1').evaluate(({ firstChild: text }) => {
    const range = new Range()
    range.selectNodeContents(/** @type {Node} */ (text))
    range.setStart(/** @type {Node} */ (text), 'Bartholomew '.length)
    return range.getClientRects().length
  })
  assert.equal(lines, 1)

  await page.goto(`/#/play/${playthrough.id}`)
  for (const [opener, layer] of Object.entries({ Setup: '.panel', More: 'dialog', Menu: '#sidebar' })) {
    await press(page, opener)
    await page.locator(layer).waitFor()
    await page.evaluate(() => history.back())
    await page.locator(layer).waitFor({ state: 'hidden' })
    await lastTurn(page, 'Reply 1.')
  }
  await press(page, 'More')
  await press(page, 'Hide from the model')
  await lastTurn(page, 'hidden from the model')
  await page.evaluate(() => history.back())
  await page.waitForURL(/#\/character\//)
})

test('signing in keeps the link, and signing out asks for the token again', async (t) => {
  const token = 'correct-horse-battery-staple'
  const { page, openChat } = await openTavern(t, { token })
  await openChat()
  await page.getByLabel('access token').fill('a guess')
  await press(page, 'Sign in')
  await see(page, 'That is not this server’s access token.')
  await assertAccessible(page)
  await page.getByLabel('access token').fill(token)
  await press(page, 'Sign in')
  await see(page, 'The door opens before you can knock.')

  await page.getByRole('link', { name: 'Settings' }).click()
  await press(page, 'Sign out')
  await page.getByLabel('access token').waitFor()
})

test('a failed first load can be tried again, and a chat that is deleted elsewhere is left alone', async (t) => {
  const { page, api, openChat } = await openTavern(t)
  await page.clock.install()
  await page.route('**/ui-settings', (route) => route.abort(), { times: 1 })
  const { playthrough } = await openChat()
  await see(page, 'The server cannot be reached.')
  await press(page, 'Try again')
  await say(page, 'One')
  await lastTurn(page, 'Reply 1.')

  await page.getByRole('textbox').fill('Still mine')
  await api('DELETE', `/tavernd/v1/playthroughs/${playthrough.id}`)
  await see(page, 'This chat has been deleted.')
  await see(page, 'No chats here yet.')
  /** @type {string[]} */
  const asked = []
  page.on('request', (request) => request.url().includes(playthrough.id) && asked.push(request.url()))
  await page.clock.runFor(10_000)
  assert.equal(await page.getByRole('textbox').inputValue(), 'Still mine')
  assert.deepEqual(asked, [])
})

test('the global settings reach new chats, and a size chooses no language', async (t) => {
  const { page, api, model, openChat } = await openTavern(t)
  await api('POST', '/pmp-dsh-tavern/api/v1/users', { name: 'Wren' })
  await api('POST', '/tavernd/v1/library/import?filename=Terse.json', { temperature: 0.3, prompts: [] })
  await page.goto('/#/settings')
  /** @param {string} route @param {Promise<unknown>} change */
  const saved = (route, change) =>
    Promise.all([page.waitForResponse((it) => it.url().endsWith(route) && it.request().method() !== 'GET'), change])
  await page.getByLabel('Scan depth').fill('1')
  await page.getByRole('switch', { name: 'Keys match in case' }).check()
  await saved('/memory', page.getByRole('switch', { name: 'Recall older messages' }).check())
  await saved('/persona', page.getByLabel('Play as').selectOption('Wren'))
  await saved('/select', page.getByLabel('Preset').selectOption('Terse'))
  await page.getByLabel('Interface size').selectOption('125%')
  await page.waitForFunction(() => getComputedStyle(document.documentElement).fontSize === '20px')
  assert.equal((await api('GET', '/pmp-dsh-tavern/api/v1/ui-settings')).isDefault, true)
  assert.equal(await page.getByRole('button', { name: 'Sign out' }).count(), 0)

  const lore = await api('GET', '/tavernd/v1/world-info-settings')
  assert.deepEqual([lore.world_info_depth, lore.world_info_case_sensitive], [1, true])
  const { playthrough } = await openChat(undefined, {}, ['One'])
  await page.getByRole('article', { name: 'Wren' }).waitFor()
  assert.equal(JSON.parse(model.requests[0] ?? '').temperature, 0.3)
  assert.equal((await api('GET', `/tavernd/v1/playthroughs/${playthrough.id}/settings`)).settings.memory.recall, true)
})

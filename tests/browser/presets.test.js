/** @import { Locator, Page } from 'playwright-core' */
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { API, control, PHONE, save, unfold } from './support/editing.js'
import { lastTurn, openTavern, press, say, see } from './support/tavern.js'

/** @param {import('node:test').TestContext} t @param {object} [options] */
async function openPreset(t, options) {
  const tavern = await openTavern(t, options)
  await tavern.openChat()
  const prompts = ['Ay', 'Bee', 'Cee'].map((name) => ({
    identifier: name,
    name,
    content: `Say ${name}.`,
    enabled: true,
  }))
  const { preset } = await tavern.api('POST', `${API}/presets`, { name: 'Poet', prompts })
  await tavern.page.goto(`/#/preset/${preset.id}`)
  const stored = async () => (await tavern.api('GET', `${API}/presets/${preset.id}`)).preset
  const order = async () => (await stored()).prompts.slice(0, 3).map((/** @type {{name: string}} */ it) => it.name)
  return { ...tavern, stored, order }
}

/** @param {Page} page @param {string} name */
function handle(page, name) {
  return page.getByRole('button', { name: `Move ${name}` })
}

/** @param {Locator} locator */
async function centre(locator) {
  const { x, y, width, height } = (await locator.boundingBox()) ?? assert.fail('it is not on show')
  return { x: x + width / 2, y: y + height / 2 }
}

test('prompts are moved by mouse and by keyboard, and the inspector shows the unsaved draft', async (t) => {
  const { page, order } = await openPreset(t, { viewport: { width: 1400, height: 1000 } })
  await press(page, 'Inspect')
  const request = page.getByRole('complementary', { name: 'What the draft would send' })
  const shows = (/** @type {RegExp} */ texts) => request.filter({ hasText: texts }).waitFor()
  await shows(/Say Ay.*Say Bee.*Say Cee.*Marigold/s)

  await handle(page, 'Ay').hover()
  const { x, y } = await centre(handle(page, 'Cee'))
  await page.mouse.down()
  await page.mouse.move(x, y + 8, { steps: 5 })
  await page.mouse.up()
  await shows(/Say Bee.*Say Cee.*Say Ay/s)
  await handle(page, 'Bee').focus()
  for (const key of ['ArrowDown', 'ArrowDown', 'ArrowUp']) await page.keyboard.press(key)
  await unfold(page, 'Ay')
  await control(page, 'Text').fill('Say aye.')
  await shows(/Say Cee.*Say Bee.*Say aye/s)
  assert.deepEqual(await order(), ['Ay', 'Bee', 'Cee'])
  await page.keyboard.press('Control+s')
  await see(page, 'All saved')
  assert.deepEqual(await order(), ['Cee', 'Bee', 'Ay'])
})

test('on a phone, a prompt is moved by touch', async (t) => {
  const { page, context, order } = await openPreset(t, PHONE)
  await handle(page, 'Bee').evaluate((element) => element.scrollIntoView({ block: 'center' }))
  const [from, to] = [await centre(handle(page, 'Cee')), await centre(handle(page, 'Ay'))]
  const screen = await context.newCDPSession(page)
  await screen.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [from] })
  await screen.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [{ x: to.x, y: to.y - 8 }] })
  await page.locator('.prompts > li').first().filter({ hasText: 'Cee' }).waitFor()
  await screen.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] })
  await save(page)
  assert.deepEqual(await order(), ['Cee', 'Ay', 'Bee'])
})

test('edits of different prompts merge, and an empty format is not the default one', async (t) => {
  const { page, api, stored } = await openPreset(t)
  await unfold(page, 'Format strings')
  await control(page, 'Before a chat').fill('x')
  await control(page, 'Before a chat').fill('')
  await control(page, 'To write for you').fill('Be me.')
  await press(page, 'Use the default: To write for you')
  await unfold(page, 'Bee')
  await press(page.getByRole('listitem', { name: 'Bee' }), 'Delete')
  await press(page.getByRole('dialog'), 'Delete')
  const { id, revision, prompts } = await stored()
  await api('PATCH', `${API}/presets/${id}`, { revision, prompts: prompts.with(2, { ...prompts[2], content: 'See.' }) })
  await save(page)
  const { settings, prompts: now } = await stored()
  assert.deepEqual([settings.newChatPrompt, settings.impersonationPrompt], ['', null])
  assert.deepEqual([now[0].content, now[1].content], ['Say Ay.', 'See.'])
})

test('reply length, context and temperature are one click from a chat, also one with no preset', async (t) => {
  const { page, model, api, openChat } = await openTavern(t)
  const { playthrough } = await openChat()
  await say(page, 'One')
  await lastTurn(page, 'Reply 1.')
  await press(page, 'Tune')
  await see(page, 'This chat has no preset.')
  await control(page, 'Temperature').fill('0.4')
  await page.keyboard.press('Enter')
  await see(page, 'They belong to “My preset”')
  assert.equal(await control(page, 'Reply length').inputValue(), '1024')
  await control(page, 'Context').fill('1000')
  await page.keyboard.press('Enter')
  await see(page, 'must be less than the context size')
  await control(page, 'Context').fill('9000')
  await page.keyboard.press('Enter')
  await see(page, 'It counts from the next reply.')
  await control(page, 'Reply length').fill('2000')
  await Promise.all([page.waitForResponse((it) => it.request().method() === 'PATCH'), page.keyboard.press('Escape')])

  await say(page, 'Two')
  await lastTurn(page, 'Reply 2.')
  const [before, after] = model.requests.map((body) => JSON.parse(body))
  assert.deepEqual([after.max_tokens, after.temperature], [2000, 0.4])
  assert.deepEqual(after.messages.slice(0, -2), before.messages)
  const { tokenRoom } = await api('POST', `${API}/playthroughs/${playthrough.id}/preview`, {})
  assert.ok(tokenRoom > 6900 && tokenRoom <= 9000 - 2000, tokenRoom)
})

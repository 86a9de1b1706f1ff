import assert from 'node:assert/strict'
import { test } from 'node:test'
import { lastTurn, openTavern, press, say, see } from './support/tavern.js'

test('a new user connects a model, takes the sample card and chats', async (t) => {
  const { page, model } = await openTavern(t, { connected: false })
  await page.goto('/')
  await page.getByLabel('Address').fill(model.url)
  model.next(401)
  await press(page, 'Save and test')
  await see(page.getByRole('alert'), 'The service said no.')
  await press(page, 'Save and test')
  await see(page, 'It works.')
  assert.equal(await page.getByLabel('Model', { exact: true }).inputValue(), 'storyteller')

  await press(page, 'Use the sample card')
  await page.getByLabel('Your name in the story').fill('Wren')
  await page.getByRole('button', { name: 'Start chatting', disabled: false }).waitFor()
  await page.keyboard.press('Enter')
  await see(page, 'The door opens before you can knock.')
  await press(page, 'Next greeting')
  await see(page, 'Good morning, Wren.')
  await say(page, 'Where are we?')
  await lastTurn(page, 'Reply 3.')
  assert.match(model.requests[2] ?? '', /You wake to gulls.*Where are we\?/)
})

test('the language is the browser’s until one is stored, and stored scales apply', async (t) => {
  const { page, api } = await openTavern(t, { locale: 'zh-CN' })
  await page.goto('/')
  await see(page, '欢迎使用 tavernd')
  await page.getByLabel('语言').selectOption('English')
  await see(page, 'Welcome to tavernd')

  await api('PUT', '/pmp-dsh-tavern/api/v1/ui-settings', { locale: 'en', scale: 1.25 })
  await page.reload()
  await see(page, 'Welcome to tavernd')
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).fontSize), '20px')
})

test('at phone width every page fits, and the menu leads to it', async (t) => {
  const { page, openChat } = await openTavern(t, { viewport: { width: 360, height: 700 }, hasTouch: true })
  await openChat()
  for (const name of ['Library', 'Templates', 'Settings', 'Characters', 'Marigold']) {
    await press(page, 'Menu')
    await page.locator('#sidebar').getByRole('link', { name }).click()
    await page.getByRole('heading', { name, level: 1 }).waitFor()
    assert.equal(await page.locator('main').evaluate((main) => main.scrollWidth), 360, name)
  }
})

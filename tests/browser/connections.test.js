import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate } from './support/model.js'
import { openTavern, press, see } from './support/tavern.js'

const CONNECTIONS = '/tavernd/v1/connections'

test('trying another address leaves the saved connection and its key alone', async (t) => {
  const { page, api, model } = await openTavern(t, { connected: false })
  await api('POST', CONNECTIONS, { url: model.url, model: 'storyteller', apiKey: 'sk-kept' })
  const before = await api('GET', CONNECTIONS)
  await page.goto('/#/settings')
  await press(page, 'Edit')
  await page.getByLabel('Address').fill(`${model.url}/other`)
  await press(page, 'List models')
  await see(page, 'Models on offer: 1.')
  model.next(401)
  await press(page, 'Save and test')
  await see(page, 'Nothing was saved.')
  assert.deepEqual(await api('GET', CONNECTIONS), before)

  await press(page, 'Save anyway')
  await see(page, /^Saved\.$/)
  assert.equal((await api('GET', CONNECTIONS)).connections[0].effective.url, `${model.url}/other`)
})

test('a first try that fails leaves the default to the one that works', async (t) => {
  const { page, api, model } = await openTavern(t, { connected: false })
  await page.goto('/#/settings')
  await press(page, 'Connect a model')
  await page.getByLabel('Address').fill(model.url)
  model.next(401)
  await press(page, 'Save and test')
  await see(page, 'Nothing was saved.')
  await page.keyboard.press('Escape')
  await press(page, 'Discard it')

  await press(page, 'Connect a model')
  await page.getByLabel('Address').fill(model.url)
  await page.getByText('Advanced').click()
  await page.getByLabel('Name', { exact: true }).fill('Attic')
  await page.getByLabel('Reply length').fill('250')
  await page.getByLabel('Room for thinking').fill('0')
  await page.getByLabel('Tagged thinking').selectOption('Move to the reasoning')
  await page.getByLabel('Reasoning sent back').fill('2')
  await press(page, 'Save and test')
  await see(page, 'It works.')
  await page.keyboard.press('Escape')
  await see(page, 'Attic')
  const { connections } = await api('GET', CONNECTIONS)
  assert.equal(connections.length, 1)
  const [{ isDefault, settings }] = connections
  assert.deepEqual(
    [isDefault, settings.replyTokens, settings.thinkingTokens, settings.reasoning],
    [true, 250, 0, { parse: true, sendBack: 2 }],
  )
})

test('a test that hangs is stopped, and a working connection is offered in place of a broken default', async (t) => {
  const { page, api, model } = await openTavern(t, { connected: false })
  await api('POST', CONNECTIONS, { name: 'Broken', url: model.url, model: 'gone' })
  await page.goto('/#/settings')
  model.next(gate().wait)
  await press(page, 'Test')
  await see(page, /^0:0\d$/)
  await press(page, 'Stop')
  await page.getByText('Asking the service…').waitFor({ state: 'detached' })

  await press(page, 'Connect a model')
  await page.getByLabel('Address').fill(model.url)
  await press(page, 'Save and test')
  await see(page, 'Chats still use another connection.')
  await press(page.getByRole('dialog'), 'Make default')
  await see(page, 'Chats now use this connection')
  await page.keyboard.press('Escape')
  await see(page.getByRole('listitem').filter({ hasText: 'storyteller' }), /^Default$/)
})

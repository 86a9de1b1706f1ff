import assert from 'node:assert/strict'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { create, save } from './support/editing.js'
import { drop, lastTurn, openTavern, press, ROOT, say, see } from './support/tavern.js'

const PROMPTS = [
  { identifier: 'verse', name: 'Verse', role: 'system', content: 'Answer in verse.' },
  { identifier: 'brief', name: 'Brevity', role: 'system', content: 'Be brief.' },
  { identifier: 'personaDescription', marker: true },
  { identifier: 'worldInfoBefore', marker: true },
  { identifier: 'chatHistory', marker: true },
]
const ORDER = PROMPTS.map(({ identifier }) => ({ identifier, enabled: true }))

test('dropped files are reported on, and what is bound to the chat reaches the model', async (t) => {
  const { page, model, openChat } = await openTavern(t)
  await openChat()
  const chat = page.url()
  const entry = { key: [], constant: true, content: 'The moon is green.', position: 0, order: '5' }
  await drop(page, {
    'Poet.json': JSON.stringify({ prompts: PROMPTS, prompt_order: [{ character_id: 100001, order: ORDER }] }),
    'Moon.json': JSON.stringify({ entries: { 0: entry } }),
    'notes.txt': 'Buy milk.',
  })
  const report = page.getByRole('dialog')
  await see(report, '$.entries.0.order')
  await report.getByRole('listitem').filter({ hasText: 'notes.txt' }).getByRole('alert').waitFor()
  await report.getByRole('link', { name: 'Poet' }).click()
  await page.getByRole('switch', { name: 'Brevity' }).uncheck()
  await save(page)

  const saved = () => page.waitForResponse((response) => response.request().method() === 'PATCH')
  await page.goto(chat)
  await press(page, 'Setup')
  await Promise.all([saved(), page.getByLabel('Preset').selectOption('Poet')])
  await Promise.all([saved(), page.getByRole('switch', { name: 'Moon' }).check()])
  await page.getByLabel('Author’s note').fill('It is raining.')
  await page.keyboard.press('Tab')
  await see(page, 'Saved.')
  await press(page, 'New persona')
  await page.getByLabel('Name').fill('Wren')
  await page.getByLabel('Description').fill('A tired cartographer.')
  await press(page, 'Save')
  await page.getByRole('dialog').waitFor({ state: 'detached' })
  await say(page, 'Hello')
  await lastTurn(page, 'Reply 1.')
  await lastTurn(page, 'Wren')
  assert.match(model.requests[0] ?? '', /Answer in verse.*tired cartographer.*moon is green.*It is raining/)
  assert.doesNotMatch(model.requests[0] ?? '', /Be brief/)
})

test('a dropped chat is offered to the card that it is named after, and to no other', async (t) => {
  const { page, api } = await openTavern(t)
  for (const name of ['Ann', 'Anna', 'An']) {
    await api('POST', '/tavernd/v1/library/import', { name, description: 'A ferrywoman.', first_mes: 'Hop in.' })
  }
  await page.goto('/#/library')
  const chat = JSON.stringify({ name: 'Wren', is_user: true, mes: 'To the far bank.' })
  await drop(page, { 'Anna - 2031-03-04.jsonl': chat, 'Ferry.jsonl': chat })
  const row = (/** @type {string} */ name) => page.getByRole('listitem').filter({ hasText: name })
  assert.equal(await row('Anna - ').locator('option:checked').textContent(), 'Anna')
  await press(row('Ferry.jsonl'), 'Import the chat')
  await row('Ferry.jsonl').locator('select:invalid:focus').selectOption('An')
  await press(row('Ferry.jsonl'), 'Import the chat')
  await see(page, 'Chat · messages: 1')
  assert.equal((await api('GET', '/tavernd/v1/playthroughs')).playthroughs[0].characterName, 'An')
})

test('a new version replaces its card, and a chat waits for the card that is dropped with it', async (t) => {
  const { page, api } = await openTavern(t)
  await page.goto('/#/library')
  const card = (/** @type {string} */ context) => `name: Odo\ngreeting: Fares.\ncontext: ${context}\n`
  const chat = JSON.stringify({ internal: [['Is it far?', 'An hour.']], visible: [] })
  await drop(page, { 'Odo 1.json': chat, 'Odo.yaml': card('A ferryman.') })
  await press(page, 'Import the chat')
  await see(page, 'Chat · messages: 2')
  await page.keyboard.press('Escape')

  await drop(page, { 'Odo v2.yaml': card('A pilot.') })
  await see(page, 'A card of this name is already in the library.')
  await press(page, 'Replace it, and keep its chats')
  await page.getByRole('dialog').getByRole('link', { name: 'Odo' }).waitFor()
  const { characters } = await api('GET', '/tavernd/v1/characters')
  const { playthroughs } = await api('GET', '/tavernd/v1/playthroughs')
  assert.deepEqual([characters.length, characters[0].fileName], [1, 'Odo v2.yaml'])
  assert.equal(playthroughs[0].characterId, characters[0].id)
})

test('dropped personas and scripts are listed, and a script can be switched off', async (t) => {
  const { page, api } = await openTavern(t)
  await page.goto('/#/library')
  await drop(page, {
    'personas.json': JSON.stringify({ personas: { 'wren.png': 'Wren' } }),
    'dashes.json': JSON.stringify({ scriptName: 'Plain dashes', findRegex: '/–/g' }),
  })
  await page.getByRole('dialog').getByRole('link', { name: 'Plain dashes' }).click()
  await page.getByRole('dialog').waitFor({ state: 'detached' })
  await see(page, 'Wren')
  const saved = page.waitForResponse((response) => response.request().method() === 'PATCH')
  await Promise.all([saved, page.getByRole('switch', { name: 'Plain dashes' }).click()])
  assert.equal((await api('GET', '/tavernd/v1/global/regex-scripts')).regexScripts[0].disabled, true)
})

test('a persona is given a picture, and is made the default', async (t) => {
  const { page, api } = await openTavern(t)
  await page.goto('/#/library')
  await create(page, 'New persona', 'Wren')
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press(page, 'Choose a picture')])
  await chooser.setFiles(`${ROOT}/tests/cases/samples/sillytavern/User Avatars/tomas.png`)
  await see(page, 'Take the picture away')
  await page.goBack()
  await page.waitForFunction(() => document.querySelector('li img')?.matches('[src*="/personas/"]'))
  await page.getByRole('switch', { name: 'For new chats' }).click()
  await see(page, 'Default')
  const { userId } = await api('GET', '/tavernd/v1/global/persona')
  assert.equal((await api('GET', `/tavernd/v1/personas/${userId}`)).persona.hasPicture, true)
})

test('a whole chat moves to another server with its branches, edits and settings, under any name', async (t) => {
  const { page, api, openChat } = await openTavern(t)
  const { playthrough } = await openChat()
  await api('PATCH', `/tavernd/v1/playthroughs/${playthrough.id}/settings`, { authorsNote: { text: 'It is raining.' } })
  await say(page, 'One')
  await lastTurn(page, 'Reply 1.')
  await say(page, 'Two')
  await lastTurn(page, 'Reply 2.')
  await press(page.locator('.turn').first(), 'Another reply')
  await lastTurn(page, 'Reply 3.')
  await press(page.locator('.turn.last'), 'Edit')
  await page.getByRole('dialog').getByRole('textbox').fill('Amended.')
  await press(page, 'Save')
  await lastTurn(page, 'Amended.')
  await press(page, 'Setup')
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export the whole chat').click()])
  assert.match(download.suggestedFilename(), /\.tavernd\.json$/)
  const file = await text(await download.createReadStream())

  const { page: there, api: apiThere } = await openTavern(t)
  await apiThere('POST', '/tavernd/v1/library/import', { name: 'Odo', description: 'A ferryman.', first_mes: 'Hm?' })
  await there.goto('/#/library')
  await drop(there, { 'Cut.tavernd.json': file.slice(0, -20), 'Saga.tavernd (1).json': file })
  const row = (/** @type {string} */ name) => there.getByRole('listitem').filter({ hasText: name })
  await press(row('Cut'), 'Import the chat')
  await see(row('Cut'), 'damaged or cut short')
  await press(row('Saga'), 'Import the chat')
  await see(row('Saga'), 'card is not here')
  await row('Saga').getByRole('combobox').selectOption('Odo')
  await press(row('Saga'), 'Import the chat')
  await row('Saga').getByRole('link').click()
  await lastTurn(there, 'Amended.')
  await press(there, 'Previous reply')
  await lastTurn(there, 'Reply 2.')
  await press(there, 'Setup')
  assert.equal(await there.getByLabel('Author’s note').inputValue(), 'It is raining.')

  await drop(page, { 'Saga.tavernd.json': file })
  await press(page, 'Import the chat')
  await see(page, 'Chat · messages: 2')
})

test('a file that is dropped while the last report closes gets a report of its own', async (t) => {
  const { page } = await openTavern(t)
  await page.goto('/#/library')
  await drop(page, { 'Odo.yaml': 'name: Odo\ngreeting: Fares.\ncontext: A ferryman.\n' })
  await page.getByRole('dialog').getByRole('link', { name: 'Odo' }).waitFor()
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer()
    dataTransfer.items.add(new File(['name: Ada\ngreeting: Hm.\ncontext: A pilot.\n'], 'Ada.yaml'))
    document.querySelector('dialog')?.close()
    document.querySelector('main h1')?.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }))
  })
  await page.getByRole('dialog').getByRole('link', { name: 'Ada' }).waitFor()
})

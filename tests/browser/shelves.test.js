import assert from 'node:assert/strict'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { assertAccessible } from './support/axe.js'
import { API, heading } from './support/editing.js'
import { gate } from './support/model.js'
import { drop, lastTurn, openTavern, press, say, see } from './support/tavern.js'

/** @param {string} name @param {object} [more] */
function card(name, more) {
  return JSON.stringify({ name, description: 'A ferryman.', first_mes: 'Fares.', ...more })
}

/** @param {string} speaker */
function chat(speaker) {
  const lines = [
    { name: 'Wren', is_user: true, mes: 'Is it far?' },
    { name: speaker, is_user: false, mes: 'An hour.' },
  ]
  return lines.map((line) => JSON.stringify(line)).join('\n')
}

test('a chat is not given to the only card there is, and waits for its own after the dialog has closed', async (t) => {
  const { page, api } = await openTavern(t)
  await api('POST', `${API}/library/import`, card('Ada'))
  await page.goto('/#/library')
  await drop(page, { 'log.jsonl': chat('Odo') })
  await see(page, 'In the file, Odo replies.')
  assert.equal(await page.getByLabel('Who is this chat with?').inputValue(), '')
  await assertAccessible(page)
  await page.keyboard.press('Escape')
  await see(page, 'Files that wait for an answer: 1')
  await press(page, 'Answer')
  await see(page.getByRole('dialog'), 'log.jsonl')
  await page.keyboard.press('Escape')

  await drop(page, { 'z.json': card('Odo') })
  await page.locator('option:checked', { hasText: 'Odo' }).waitFor({ state: 'attached' })
  await press(page, 'Import the chat')
  await see(page, 'Chat · messages: 2')
  assert.equal((await api('GET', `${API}/playthroughs`)).playthroughs[0].characterName, 'Odo')
})

test('a dropped folder is imported, each chat under the card that replies in it', async (t) => {
  const { page, context, api } = await openTavern(t)
  const folder = await mkdtemp(join(tmpdir(), 'tavernd-drop-'))
  t.after(() => rm(folder, { recursive: true }))
  await mkdir(join(folder, 'chats'))
  const files = {
    'chats/1.jsonl': chat('Odo'),
    'chats/2.jsonl': chat('Ada'),
    'x.json': card('Ada'),
    'y.json': card('Odo'),
  }
  for (const [name, content] of Object.entries({ ...files, '.DS_Store': '\0' }))
    await writeFile(join(folder, name), content)
  await page.goto('/#/library')
  await heading(page, 'Library')
  const desktop = await context.newCDPSession(page)
  for (const type of /** @type {const} */ (['dragEnter', 'dragOver', 'drop'])) {
    await desktop.send('Input.dispatchDragEvent', {
      type,
      x: 600,
      y: 300,
      data: { items: [], files: [folder], dragOperationsMask: 1 },
    })
  }
  await press(page, 'Import the 2 chats whose character is chosen')
  await page.getByText('Chat · messages: 2').nth(1).waitFor()
  assert.equal(await page.getByRole('alert').count(), 0)
  const { playthroughs } = await api('GET', `${API}/playthroughs`)
  const filed = playthroughs.map((/** @type {Record<string, string>} */ it) => `${it.title} ${it.characterName}`)
  assert.deepEqual(filed.sort(), ['1 Odo', '2 Ada'])
})

test('two versions of a card are told apart, and deleting the old one hands its chats on', async (t) => {
  const { page, model, api, openChat } = await openTavern(t)
  const { playthrough } = await openChat(JSON.parse(card('Odo')))
  await say(page, 'One')
  await lastTurn(page, 'Reply 1.')
  const cast = { members: [{ characterId: playthrough.characterId }] }
  const ada = (await api('POST', `${API}/library/import`, card('Ada'))).character.id
  const group = await api('POST', `${API}/playthroughs`, { cast: { members: [{ characterId: ada }, ...cast.members] } })
  await page.goto('/#/')
  await heading(page, 'Characters')
  await drop(page, { 'Odo v2.json': card('Odo', { description: 'A pilot.' }) })
  await press(page, 'Keep both')
  await page.getByRole('dialog').getByRole('link', { name: 'Odo' }).waitFor()
  await page.keyboard.press('Escape')
  await see(page.locator('.tile'), 'Odo v2.json')

  await page.goto(`/#/character/${playthrough.characterId}`)
  await press(page, 'Delete')
  await see(page, 'Chats with this character: 2.')
  assert.match((await page.getByRole('dialog').locator('option:checked').textContent()) ?? '', /Odo v2\.json/)
  await press(page.getByRole('dialog'), 'Delete')
  await heading(page, 'Characters')
  await page.goto(`/#/play/${playthrough.id}`)
  await say(page, 'Two')
  await lastTurn(page, 'Reply 2.')
  assert.match(model.requests[1] ?? '', /A pilot/)
  const heir = (await api('GET', `${API}/playthroughs/${playthrough.id}`)).playthrough.characterId
  assert.equal((await api('GET', `${API}/playthroughs/${group.playthrough.id}`)).cast.members[1].characterId, heir)

  await page.goto(`/#/character/${heir}`)
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press(page, 'Update from a file')])
  await chooser.setFiles({ name: 'v3.json', mimeType: 'application/json', buffer: Buffer.from(card('Odo the Bold')) })
  await page.locator('main h1', { hasText: 'Odo the Bold' }).waitFor()
  assert.equal((await api('GET', `${API}/characters`)).total, 2)
})

test('books that are switched quickly, or in two tabs, all stay switched', async (t) => {
  const { page, context, api, openChat } = await openTavern(t)
  const ids = []
  for (const name of ['Ay', 'Bee', 'Cee']) ids.push((await api('POST', `${API}/world-books`, { name })).book.id)
  const chat = `playthroughs/${(await openChat()).playthrough.id}`
  const tabs = [page, await context.newPage()]
  for (const [address, read] of [
    [page.url(), async () => (await api('GET', `${API}/${chat}/settings`)).settings.worldBookIds],
    ['/#/library', async () => (await api('GET', `${API}/global/world-books`)).worldBookIds],
  ]) {
    const [first, second] = tabs.map(
      (tab) => (/** @type {string} */ name) =>
        tab.locator('li, label.spread').filter({ hasText: name }).getByRole('switch'),
    )
    assert.ok(first && second && typeof address === 'string' && typeof read === 'function')
    for (const tab of tabs) {
      await tab.goto(address)
      if (address.includes('play')) await press(tab, 'Setup')
      await see(tab, 'Cee')
    }
    const held = gate()
    await page.route(`**${API}/**/world-books`, (route) => held.wait.then(() => route.continue()), { times: 1 })
    await first('Ay').check()
    await first('Bee').check()
    await Promise.all([
      context.waitForEvent('response', (it) => it.request().method() === 'PATCH'),
      second('Cee').check(),
    ])
    held.open()
    await first('Cee').and(page.locator(':checked')).waitFor()
    assert.deepEqual((await read()).sort(), ids.toSorted())
  }
})

test('among 1,000 cards the exact name comes first, accents do not matter, and Back keeps the search', async (t) => {
  const { page, api } = await openTavern(t)
  await api('POST', `${API}/characters`, { name: 'Zoë' })
  for (let n = 1; n < 1000; n++)
    await api('POST', `${API}/characters`, { name: `Extra ${n}`, tags: n % 10 ? [] : ['zoe'] })
  await page.goto('/#/')
  const search = page.getByRole('searchbox', { name: 'Search names and tags' })
  await search.fill('zoe')
  await see(page, 'Show more (40 left)')
  await page.locator('.tile').first().click()
  await heading(page, 'Zoë')
  await page.goBack()
  await see(page, 'Show more (40 left)')
  assert.equal(await search.inputValue(), 'zoe')
})

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { lastTurn, openTavern, press, say, see } from './support/tavern.js'

test('the draft is shown by source, with its lore, and as the bytes that are then sent', async (t) => {
  const { page, model, openChat } = await openTavern(t, { permissions: ['clipboard-read', 'clipboard-write'] })
  await openChat()
  await say(page, 'Good evening')
  await lastTurn(page, 'Reply 1.')
  await page.getByRole('textbox').fill('Whose cat is that?')
  await press(page, 'Inspect')

  const panel = page.getByRole('complementary', { name: 'What the model will see' })
  for (const group of ['Character', 'Lore', 'Chat']) await see(panel.getByRole('region', { name: 'Tokens' }), group)
  await see(panel, 'Lore · The cat')
  await see(panel, 'Whose cat is that?')
  assert.equal(await panel.getByText('Good evening').count(), 0)
  await panel.getByText('Earlier messages: 1').click()
  await see(panel, 'Good evening')
  await press(panel, 'Lore')
  await see(panel, 'Matched: cat')
  await see(panel, 'None of its keys came up in the last 2 messages: cellar')
  await press(panel, 'Raw request')
  await press(panel, 'Copy')
  await see(page, 'Copied.')

  await press(page, 'Send')
  await lastTurn(page, 'Reply 2.')
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), model.requests[1])
})

test('the open inspector keeps up with the box and the story', async (t) => {
  const { page, openChat } = await openTavern(t)
  await openChat()
  await press(page, 'Inspect')
  const panel = page.getByRole('complementary', { name: 'What the model will see' })
  await see(panel, 'keeps the Wandering Kettle')
  await page.getByRole('textbox').fill('Whose cat is that?')
  await see(panel, 'Lore · The cat')
  await press(page, 'Send')
  await see(panel, 'Reply 1.')
})

test('a past reply shows each attempt, and keeps its bytes', async (t) => {
  const { page, model, openChat } = await openTavern(t)
  await openChat()
  model.next(503)
  await say(page, 'First words')
  await lastTurn(page, 'Reply 2.')
  await press(page, 'Inspect this reply')
  const panel = page.getByRole('complementary', { name: 'What the model saw' })
  await panel.getByLabel('Attempt').selectOption({ index: 0 })
  await see(panel, 'The service said no.')
  await press(panel, 'Raw request')
  await see(panel, 'model: "storyteller"')

  for (const number of [3, 4, 5, 6]) {
    await say(page, 'More')
    await lastTurn(page, `Reply ${number}.`)
  }
  await page.getByRole('button', { name: 'Inspect this reply' }).first().click()
  await see(panel, 'model: "storyteller"')
  await press(panel, 'Messages')
  await see(panel, 'keeps the Wandering Kettle')
  await see(panel, 'First words')
})

test('the inspector follows the reply that is shown, and tells a turn that could not be assembled', async (t) => {
  const { page, api, openChat } = await openTavern(t)
  const { playthrough } = await openChat(undefined, {}, ['First words'])
  const chat = `/tavernd/v1/playthroughs/${playthrough.id}`
  await api('POST', `${chat}/swipe`, { text: 'Hi', wait: true })
  await lastTurn(page, 'Reply 2.')
  await press(page, 'Inspect this reply')
  const panel = page.getByRole('complementary', { name: 'What the model saw' })
  await see(panel, 'Turn 1, reply 2 of 2')
  await press(page, 'Previous reply')
  await see(panel, 'Turn 1, reply 1 of 2')
  await see(panel, 'First words')

  const tiny = { openai_max_context: 60, openai_max_tokens: 50, prompts: [] }
  const { preset } = await api('POST', '/tavernd/v1/library/import?filename=Tiny.json', tiny)
  await api('PATCH', `${chat}/settings`, { presetId: preset.id })
  await say(page, 'Too much')
  await press(page, 'Inspect the request')
  await see(panel, 'The prompt could not be assembled, so nothing was sent.')
})

test('every entry of a large book has its reason, and is found by a search', async (t) => {
  const { page, api, openChat } = await openTavern(t)
  const entries = [
    ...Array.from({ length: 200 }, (_, n) => ({ comment: `Filler ${n}`, key: [`filler${n}`] })),
    { comment: 'Mill', key: ['mill'], content: 'miller', position: 4 },
    { comment: 'Miller', key: ['miller'] },
    { comment: 'Wheel', key: ['mill'], keysecondary: ['the', 'flood'], selective: true, selectiveLogic: 3 },
    { comment: 'Well', key: ['well'], scanDepth: 1 },
  ].map((entry) => ({ content: 'Wet', ...entry }))
  const book = { entries: { ...entries } }
  const { worldBook } = await api('POST', '/tavernd/v1/library/import?filename=Vale.json', book)
  await openChat({ name: 'Odo', description: 'Hm', first_mes: 'Hm?' }, { worldBookIds: [worldBook.id] }, [
    'To the mill',
  ])
  await press(page, 'Inspect this reply')
  const panel = page.locator('.panel')
  await press(panel, 'Lore')
  await see(panel, 'Set off by the entry “Mill”.')
  await see(panel, 'Matched mill, but it also needs: flood')
  await see(panel, 'Further entries: 76. Each was switched off, or none of its keys came up.')

  await press(page, 'Inspect')
  await see(panel, 'What the model will see')
  await panel.getByRole('searchbox').fill('well')
  await see(panel, 'None of its keys came up in the last 1 message: well')
  assert.equal(await panel.locator('.decision').count(), 1)
})

test('what was recalled is listed by its day', async (t) => {
  const { page, api, openChat } = await openTavern(t)
  const small = { openai_max_context: 700, openai_max_tokens: 100, prompts: [] }
  const { preset } = await api('POST', '/tavernd/v1/library/import?filename=Small.json', small)
  await api('PUT', '/tavernd/v1/global/memory', { memory: { recall: true, recallShare: 0.3 } })
  const filler = Array.from({ length: 6 }, () => 'We walk on. '.repeat(40))
  const said = ['I bury the lantern under the oak.', ...filler, 'Where is the lantern?']
  await openChat({ name: 'Odo', description: '', first_mes: 'Hm?' }, { presetId: preset.id }, said)
  await lastTurn(page, 'The context had no room for the oldest')
  await press(page, 'Inspect this reply')
  await press(page, 'Recalled')
  await see(page.locator('.recalled'), 'I bury the lantern under the oak.')
})

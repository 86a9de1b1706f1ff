// The screen claims only what happened, and marks where the prompt differs from it.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate } from './support/model.js'
import { provide } from './support/provider.js'
import { lastTurn, openTavern, press, say, see } from './support/tavern.js'

test('a reply that is changed only on the screen is marked, and is continued from what is shown', async (t) => {
  const { page, model, openChat } = await openTavern(t)
  const script = { findRegex: '/ SECRET/g', replaceString: '', placement: [2], markdownOnly: true }
  await openChat({ name: 'Odo', first_mes: 'Hm? SECRET', description: '', extensions: { regex_scripts: [script] } })
  await press(page, 'differs from the prompt')
  await see(page.getByRole('dialog'), 'Hm? SECRET')
  await press(page, 'Close')

  await say(page, 'One')
  await lastTurn(page, 'Reply 1.')
  await press(page, 'Edit')
  await page.getByRole('dialog').getByRole('textbox').fill('For my eyes.')
  await press(page, 'Change only what I see')
  await lastTurn(page, 'differs from the prompt')
  model.next(' And more.')
  await press(page, 'Continue')
  await press(page, 'Send my words and continue')
  await lastTurn(page, 'For my eyes. And more.')
  assert.match(model.requests[1] ?? '', /For my eyes\./)
  assert.doesNotMatch(model.requests[1] ?? '', /Reply 1/)
  assert.equal(await page.locator('.turn').getByText('differs from the prompt').count(), 0)
})

test('a reply for which a template’s provider was gone says so', async (t) => {
  const { origin, page, api, openChat } = await openTavern(t)
  const leave = await provide(origin, [{ id: 'choices', title: 'Choices', content: 'Offer two choices.' }])
  const [pin] = (await api('GET', '/preset-enhance/api/templates')).fingerprints
  await leave()
  const { preset } = await api('POST', '/tavernd/v1/library/import?filename=Pinned.json', {
    prompts: [{ identifier: 'choices', name: 'Choices', role: 'system', content: '' }],
    prompt_order: [{ character_id: 100001, order: [{ identifier: 'choices', enabled: true }] }],
    extensions: { 'dsh-preset-enhance': { templateBindings: { choices: { ...pin, mode: 'linked-pinned' } } } },
  })
  await openChat(undefined, { presetId: preset.id })
  await say(page, 'One')
  await lastTurn(page, 'the template for "Choices" was skipped')
})

test('waiting shows its time, and a proxy’s page its words', async (t) => {
  const { page, model, openChat } = await openTavern(t)
  await page.clock.install()
  await openChat()
  model.next(gate().wait)
  await say(page, 'One')
  await page.getByRole('status', { name: 'Writing…' }).waitFor()
  await page.clock.fastForward('05:00')
  await see(page, /Waiting for the model: [45]:\d\d/)
  await press(page, 'Stop')

  const html = '<html><head><style>b{}</style></head><body><h1>Slow down</h1></body></html>'
  model.next(new Response(html, { status: 429, headers: { 'retry-after': '110' } }))
  await press(page, 'Try again')
  await see(page, /It said: Slow down$/)
  await see(page, /Next try in [01]:\d\d/)
  await press(page, 'Stop')
  await see(page, 'Stopped before there was a reply')

  model.next(gate().wait)
  await press(page, 'More ways to play')
  await press(page, 'Write for me')
  await press(page.getByRole('status').filter({ hasText: 'Writing for you…' }), 'Stop')
  await page.getByText('Writing for you…').waitFor({ state: 'detached' })
  assert.equal(await page.getByRole('textbox').inputValue(), '')
})

test('a message that a script changes only in the prompt is marked', async (t) => {
  const { page, model, openChat } = await openTavern(t)
  const script = { findRegex: '/ ASIDE/g', replaceString: '!', placement: [2], promptOnly: true }
  await openChat({ name: 'Odo', first_mes: 'Hm?', description: '', extensions: { regex_scripts: [script] } })
  model.next('Yes ASIDE')
  await say(page, 'One')
  await lastTurn(page, 'differs from the prompt')
  await press(page, 'differs from the prompt')
  await see(page.getByRole('dialog'), 'Yes!')
})

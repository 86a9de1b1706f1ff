import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startModel } from './support/model.js'
import { lastTurn, openTavern, press, say, see } from './support/tavern.js'

test('the model writes the summary, a player pins it, and the preview explains the cache', async (t) => {
  const { page, api, model, openChat } = await openTavern(t)
  const scribe = await startModel()
  t.after(scribe.close)
  scribe.next('They crossed the river.')
  await api('POST', '/tavernd/v1/connections', { name: 'Scribe', url: scribe.url, model: 'storyteller' })
  const small = { id: 'small', url: model.url, model: 'storyteller', contextSize: 700 }
  await api('POST', '/tavernd/v1/connections', small)
  const { playthrough } = await openChat({ name: 'Ada', description: 'A ferrywoman.', first_mes: 'Ada waves.' })
  const route = `/tavernd/v1/playthroughs/${playthrough.id}`
  await api('PATCH', `${route}/settings`, { connectionId: 'small' })
  for (let mile = 0; mile < 6; mile++) {
    await api('POST', `${route}/send`, { text: `We row on, mile ${mile}. `.repeat(12), wait: true })
  }

  await press(page, 'Setup')
  await page.getByLabel('Summary written by').selectOption('Scribe')
  while (!(await api('GET', `${route}/summary`)).writtenByModel) await page.waitForTimeout(50)
  await press(page, 'Summary')
  await see(page, 'Written by the model.')
  assert.equal(await page.getByLabel('The story so far').inputValue(), 'They crossed the river.')
  await page.getByRole('switch', { name: 'Pinned' }).click()
  await press(page, 'Save')
  await page.getByLabel('The story so far').waitFor({ state: 'detached' })
  assert.equal((await api('GET', `${route}/summary`)).pinned, true)

  await say(page, 'Onward.')
  await lastTurn(page, 'Reply 7.')
  assert.match(model.requests[6] ?? '', /They crossed the river\./)
  await api('PUT', `${route}/summary`, { text: 'They sank.' })
  await press(page, 'Inspect')
  await see(page, /repeat the last request.*this changed: Other · summary/)
})

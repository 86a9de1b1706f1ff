import assert from 'node:assert/strict'
import { test } from 'node:test'
import { control, heading, save, unfold } from './support/editing.js'
import { provide } from './support/provider.js'
import { openTavern, press, see } from './support/tavern.js'

const SEED = '12345678901234567890'
const PRESET = `{"own_seed": ${SEED}, "prompts": [{"identifier": "scenario", "name": "Scenario", "marker": true}]}`

/** @param {import('node:test').TestContext} t */
async function openWorkbench(t) {
  const { origin, page, api, openChat } = await openTavern(t)
  const chat = `/tavernd/v1/playthroughs/${(await openChat()).playthrough.id}`
  const { preset } = await api('POST', '/tavernd/v1/library/import?filename=Plain.json', PRESET)
  await api('PATCH', `${chat}/settings`, { presetId: preset.id })
  await page.goto('/#/templates')
  await page.getByRole('link', { name: 'Plain' }).click()
  await heading(page, 'Plain')
  await see(page, 'No provider is connected.')
  const row = (/** @type {string} */ region, /** @type {string} */ name) =>
    page.getByRole('region', { name: region }).getByRole('listitem', { name })
  const prompt = async () => (await api('POST', `${chat}/preview`, { text: 'Hi' })).body
  return { origin, page, api, preset, row, prompt }
}

test('a template is added, locked, accepted in a new version and made a local copy', async (t) => {
  const { origin, page, api, preset, row, prompt } = await openWorkbench(t)
  const choices = { id: 'choices', title: 'Choices' }
  const leave = await provide(origin, [{ ...choices, content: 'Offer two choices.' }])
  await press(row('Catalog', 'Choices'), 'Add to the preset')
  const entry = row('Templates in the preset', 'Choices')
  await see(entry, 'pinned')
  assert.doesNotMatch(await prompt(), /Offer two choices/)
  await save(page)
  assert.match(await prompt(), /Offer two choices/)

  await leave()
  await see(entry, 'missing')
  t.after(await provide(origin, [{ ...choices, version: '2', content: 'Offer three choices.' }]))
  await press(entry, 'Lock')
  await entry.getByRole('button', { name: 'Accept 2', disabled: true }).waitFor()
  await press(entry, 'Lock')
  await press(entry, 'Accept 2')
  await press(page.getByRole('dialog'), 'Accept 2')
  await see(entry, 'pinned')
  await press(entry, 'Make a local copy')
  await see(page, 'This preset uses no template.')
  await save(page)
  assert.match(await prompt(), /Offer three choices/)

  // Nothing else about the preset has changed.
  const presets = '/pmp-dsh-tavern/api/v1/presets'
  assert.equal((await api('GET', presets)).selectedId, null)
  assert.match(await (await fetch(`${origin}${presets}/${preset.id}/export`)).text(), new RegExp(SEED))
})

test('a marker’s conflict is settled, its template configured, and the choice undone', async (t) => {
  const { origin, page, row, prompt } = await openWorkbench(t)
  const marker = { targetMarker: 'scenario' }
  const weather = {
    id: 'weather',
    title: 'Weather',
    content: 'Sky: {{dynamic::body}}',
    dynamic: { resolverId: 'echo' },
  }
  t.after(
    await provide(origin, [
      { ...marker, id: 'sea', title: 'Sea', content: 'At sea.' },
      { ...marker, ...weather },
    ]),
  )
  const entry = row('Templates in the preset', 'Scenario')
  await press(entry, 'Use Weather 1')
  await press(entry, 'Configure')
  await page.getByLabel('Settings for the provider').fill('{"sky": "hail"}')
  await press(page, 'Apply')
  await save(page)
  assert.match(await prompt(), /Sky: .*hail/)

  await press(entry, 'Restore automatic')
  await see(entry, 'conflict')
  await press(row('Catalog', 'Sea'), 'Bind to a marker')
  await press(page, 'Bind')
  await see(entry, 'test/sea 1')
  await save(page)
  assert.match(await prompt(), /At sea\./)
})

test('a template is removed from its preset, with its binding', async (t) => {
  const { origin, page, api, preset, row, prompt } = await openWorkbench(t)
  t.after(await provide(origin, [{ id: 'choices', title: 'Choices', content: 'Offer two choices.' }]))
  await page.getByRole('switch', { name: 'Autosave' }).check()
  const saved = () => page.waitForResponse((response) => response.request().method() === 'PATCH')
  await Promise.all([saved(), press(row('Catalog', 'Choices'), 'Add to the preset')])
  assert.match(await prompt(), /Offer two choices/)
  await unfold(row('Prompts', 'Choices'), 'Choices')
  assert.equal(await control(page, 'Text').isEditable(), false)

  await Promise.all([saved(), press(row('Templates in the preset', 'Choices'), 'Remove from the preset')])
  assert.doesNotMatch(await prompt(), /Offer two choices/)
  assert.doesNotMatch(
    JSON.stringify(await api('GET', `/pmp-dsh-tavern/api/v1/presets/${preset.id}/export`)),
    /choices/i,
  )
})

test('the dialog of a dynamic template says what a missing provider really does', async (t) => {
  const { origin, page, row, prompt } = await openWorkbench(t)
  const weather = { id: 'sky', title: 'Sky', content: 'Sky: {{dynamic::body}}', dynamic: { resolverId: 'echo' } }
  const leave = await provide(origin, [weather])
  await press(row('Catalog', 'Sky'), 'Add to the preset')
  await press(row('Templates in the preset', 'Sky'), 'Configure')
  await control(page, 'If the provider answers with an error, or too late').selectOption('Fail the reply')
  await see(page, 'While the provider is not connected, the reply is always asked for without this entry')
  await control(page, 'Settings for the provider, as JSON').fill(`{"seed": ${SEED}}`)
  await press(page, 'Apply')
  await save(page)
  assert.match(await prompt(), new RegExp(`Sky: .*${SEED}`))

  // Only a request for it calls the provider, never the typing.
  await press(page, 'Inspect')
  await see(page.getByRole('complementary', { name: 'What the draft would send' }), SEED)
  await control(page, 'Temperature').fill('0.5')
  await see(page, 'The draft has changed since.')

  await leave()
  await see(row('Templates in the preset', 'Sky'), 'missing')
  assert.doesNotMatch(await prompt(), /Sky:/)
})

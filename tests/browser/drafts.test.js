// What is typed in one tab while another changes the same thing.

/** @import { TestContext } from 'node:test' */
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { API, control, heading, save } from './support/editing.js'
import { openTavern, press, see } from './support/tavern.js'

/** One card's editor, open in `page` and in `other`. @param {TestContext} t */
async function twoEditors(t) {
  const { page, context, api } = await openTavern(t)
  const { id } = (await api('POST', `${API}/characters`, { name: 'Odo' })).card.summary
  async function open(tab = page) {
    await tab.goto(`/#/card/${id}`)
    await heading(tab, 'Odo')
    return tab
  }
  const openTab = async () => open(await context.newPage())
  return { page: await open(), other: await openTab(), openTab }
}

test('a tab neither replaces nor clears the draft of another', async (t) => {
  const { page, other, openTab } = await twoEditors(t)
  await control(page, 'Scenario').fill('Fog.')
  await page.close()
  await control(other, 'Personality').fill('Dour.')
  await see(other, 'Another tab has a draft of this')
  const asked = other.waitForEvent('dialog').then((question) => question.accept())
  await control(other, 'Personality').click()
  await Promise.all([asked, other.reload()])
  assert.equal(await control(other, 'Personality').inputValue(), 'Dour.')
  await save(other)

  const next = await openTab()
  assert.equal(await control(next, 'Scenario').inputValue(), 'Fog.')
  assert.equal(await control(next, 'Personality').inputValue(), 'Dour.')
})

/** A chat with Setup open, and its settings as another client has them. @param {TestContext} t */
async function openSetup(t) {
  const { page, api, openChat } = await openTavern(t)
  const route = `${API}/playthroughs/${(await openChat()).playthrough.id}/settings`
  await press(page, 'Setup')
  await see(page, 'Played with')
  const change = (/** @type {object} */ settings) => api('PATCH', route, settings)
  return { page, change, stored: async () => (await api('GET', route)).settings }
}

test('a note that was written elsewhere is shown before it is replaced', async (t) => {
  const { page, change, stored } = await openSetup(t)
  const note = control(page, 'Author’s note')
  await change({ authorsNote: { text: 'Fog.' } })
  await note.fill('Rain.')
  await see(page.locator('.panel'), 'Fog.')
  assert.equal((await stored()).authorsNote.text, 'Fog.')
  await page.getByRole('button', { name: 'Keep mine' }).click({ delay: 300 })
  await see(page, /^Saved\.$/)
  assert.equal((await stored()).authorsNote.text, 'Rain.')

  await change({ authorsNote: { text: 'Sun.' } })
  await note.fill('Hail.')
  await press(page, 'Take theirs')
  await see(page, /^Saved\.$/)
  assert.deepEqual([await note.inputValue(), (await stored()).authorsNote.text], ['Sun.', 'Sun.'])
})

test('saving one override leaves those that were written elsewhere', async (t) => {
  const { page, change, stored } = await openSetup(t)
  await press(page, 'Overrides')
  await control(page, 'System prompt').fill('Be brief.')
  await change({ overrides: { scenario: 'Fog.' } })
  await press(page, 'Save')
  await page.getByRole('dialog').waitFor({ state: 'detached' })
  const { scenario, systemPrompt } = (await stored()).overrides
  assert.deepEqual([scenario, systemPrompt], ['Fog.', 'Be brief.'])
})

test('a change that is merged in leaves the cursor where it was', async (t) => {
  const { page, other } = await twoEditors(t)
  await control(other, 'Personality').fill('Dour.')
  await save(other)
  await control(page, 'Scenario').fill('Fog lifts.')
  await page.keyboard.press('Home')
  await page.keyboard.press('Control+s')
  await see(page, 'All saved')
  await page.keyboard.type('Dawn. ')
  assert.equal(await control(page, 'Scenario').inputValue(), 'Dawn. Fog lifts.')
})

test('a conflict also shows what comes to clash while it stands', async (t) => {
  const { page, other } = await twoEditors(t)
  await control(other, 'Scenario').fill('Fog.')
  await control(other, 'Personality').fill('Dour.')
  await save(other)
  await control(page, 'Scenario').fill('Rain.')
  await press(page, 'Save')
  await see(page.locator('.theirs'), 'Fog.')
  await control(page, 'Personality').fill('Merry.')
  assert.deepEqual(await page.locator('.theirs p').allTextContents(), ['Dour.', 'Fog.'])
  await page.getByRole('button', { name: 'Keep mine' }).click({ delay: 300 })
  await see(page, 'All saved')
})

test('autosave does what its switch shows, whatever another tab has chosen since', async (t) => {
  const { page, other } = await twoEditors(t)
  await page.getByRole('switch', { name: 'Autosave' }).check()
  await other.getByRole('switch', { name: 'Autosave' }).check()
  await other.getByRole('switch', { name: 'Autosave' }).uncheck()
  await Promise.all([
    page.waitForResponse((it) => it.request().method() === 'PATCH'),
    control(page, 'Scenario').fill('Fog.'),
  ])
  await see(page, 'All saved')
})

test('a book that was renamed elsewhere says so, and then takes the description', async (t) => {
  const { page, api } = await openTavern(t)
  const { id, revision } = (await api('POST', `${API}/world-books`, { name: 'River' })).book
  await page.goto(`/#/book/${id}`)
  await press(page, 'Rename')
  await control(page, 'Description').fill('Tolls and tides.')
  await api('PATCH', `${API}/world-books/${id}`, { revision, name: 'Delta' })
  await press(page, 'Save')
  await see(page, 'changed elsewhere meanwhile')
  await press(page, 'Save')
  await heading(page, 'Delta')
  await see(page.locator('.lead'), 'Tolls and tides.')
})

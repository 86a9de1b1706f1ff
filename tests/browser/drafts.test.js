// What is typed in one tab while another changes the same thing.

/** @import { TestContext } from 'node:test' */
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { API, control, heading, save } from './support/editing.js'
import { openTavern, see } from './support/tavern.js'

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

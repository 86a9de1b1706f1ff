/** @import { Locator, Page } from 'playwright-core' */
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate } from './support/model.js'
import { lastTurn, openTavern, press, say, see } from './support/tavern.js'

/** A PNG that is told from the others by its width. @param {Page} page @param {number} width */
async function picture(page, width) {
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width, height: 20 } })
  return { name: `${width}.png`, mimeType: 'image/png', buffer }
}

/** @param {Page} page @param {string} button @param {Awaited<ReturnType<typeof picture>>[]} files */
async function choose(page, button, ...files) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press(page, button)])
  await chooser.setFiles(files)
}

/** @param {Locator} image */
function widthOf(image) {
  return image.evaluate((/** @type {HTMLImageElement} */ it) => it.decode().then(() => it.naturalWidth))
}

test('pictures are attached, taken back with their message, sent and shown', async (t) => {
  const { page, model, api, openChat } = await openTavern(t, { connected: false })
  await api('POST', '/tavernd/v1/connections', { service: 'custom', url: model.url, model: 'storyteller' })
  await openChat()
  const [first, second] = [await picture(page, 30), await picture(page, 40)]
  const chat = page.url()
  await page.goto('/#/settings')
  await press(page, 'Edit')
  await page.getByText('Advanced').last().click()
  await page.getByLabel('Pictures').selectOption('Send them')
  await press(page, 'Save and test')
  await see(page, 'It works.')
  await page.keyboard.press('Escape')
  await page.goto(chat)

  const rest = gate()
  model.next('So far', rest.wait)
  await say(page, 'One')
  await see(page, 'So far')
  await press(page, 'More ways to play')
  await choose(page, 'Attach pictures', { name: 'notes.txt', mimeType: 'text/plain', buffer: Buffer.from('Milk.') })
  await see(page, 'A picture must be a PNG')
  await press(page, 'More ways to play')
  await choose(page, 'Attach pictures', first)
  await page.getByRole('button', { name: 'Remove the picture' }).waitFor()
  await page.getByRole('link', { name: 'Library' }).click()
  await page.getByRole('heading', { name: 'Library' }).waitFor()
  await page.goBack()
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer()
      transfer.items.add(new File([new Uint8Array(bytes)], 'second.png', { type: 'image/png' }))
      return transfer
    },
    [...second.buffer],
  )
  await page.getByRole('textbox', { name: 'Message' }).dispatchEvent('drop', { dataTransfer })
  await page.getByRole('button', { name: 'Remove the picture' }).nth(1).waitFor()
  await press(page, 'Send')
  await page.locator('.attachments').waitFor({ state: 'hidden' })
  await press(page, 'Withdraw')
  await press(page, 'Remove the picture')
  rest.open()
  await lastTurn(page, 'So far')
  model.next('A quay.')
  await press(page, 'Send')
  await lastTurn(page, 'A quay.')

  const isSent = [first, second].map(({ buffer }) => model.requests.at(-1)?.includes(buffer.toString('base64')))
  assert.deepEqual(isSent, [true, false])
  await press(page, 'Picture')
  assert.equal(await widthOf(page.getByRole('dialog').getByRole('img')), 30)
})

test('a card’s picture is replaced, and a persona’s stands beside its messages', async (t) => {
  const { page, openChat } = await openTavern(t)
  await openChat()
  await press(page, 'Setup')
  await press(page, 'New persona')
  await page.getByLabel('Name').fill('Wren')
  await page.getByLabel('Picture').setInputFiles(await picture(page, 25))
  await press(page, 'Save')
  await page.getByRole('dialog').waitFor({ state: 'detached' })
  await say(page, 'One')
  await lastTurn(page, 'Reply 1.')
  assert.equal(await widthOf(page.getByRole('article', { name: 'Wren' }).locator('img')), 25)

  await page.getByRole('heading', { name: 'Marigold' }).getByRole('link').click()
  for (const width of [30, 40]) {
    const old = await page.locator('.profile > .avatar').elementHandle()
    await choose(page, 'Replace the picture', await picture(page, width))
    await old?.waitForElementState('hidden')
    assert.equal(await widthOf(page.locator('.profile img')), width)
  }
})

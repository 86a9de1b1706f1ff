import assert from 'node:assert/strict'
import { test } from 'node:test'
import { drop, lastTurn, openTavern, press, say, see } from './support/tavern.js'

const BAR = `\`\`\`html
<html><head><style>
@import 'https://example.invalid/font.css';
:root { --oil: rgb(200, 100, 0) }
.gauge { color: var(--oil); background: url(https://example.invalid/wood.png) }
.veil { position: fixed; inset: 0; z-index: 99 }
button, .message { display: none }
</style></head><body>
<div class="gauge">Oil: {{get_message_variable::stat_data.lamp.oil}}</div><div class="veil"></div>
<img src="https://example.invalid/lamp.png"><script>document.title = 'ran'</script>
</body></html>
\`\`\``

const CARD = {
  spec: 'chara_card_v2',
  data: {
    name: 'Mira',
    first_mes: 'Welcome in.',
    character_book: {
      entries: [
        { id: 0, comment: '[InitVar]', content: 'lamp: { oil: 10, state: dark }', enabled: false },
        {
          id: 1,
          comment: 'Mood',
          content: "Oil is at <%= getvar('stat_data.lamp.oil') %>.",
          constant: true,
          enabled: true,
        },
      ],
    },
    extensions: {
      regex_scripts: [
        { findRegex: '<StatusPlaceHolderImpl/>', replaceString: BAR, placement: [2], markdownOnly: true },
      ],
      tavern_helper: {
        scripts: [
          { name: 'MVU', content: "import 'https://example.invalid/MagVarUpdate/bundle.js'" },
          { name: 'Panel', content: 'drawPanel()' },
        ],
      },
    },
  },
}

test('the state is shown beside the chat, with what each reply changed, and can be corrected', async (t) => {
  const { page, model, openChat } = await openTavern(t)
  await openChat(CARD)
  await press(page, 'State')
  const panel = page.getByRole('complementary', { name: 'State' })
  const values = panel.getByRole('region', { name: 'Values' })
  await see(values, 'dark')
  model.next("It flares. _.add('lamp.oil', -3);//the wick was long\n_.set('fog', 1);")
  await say(page, 'Light it.')
  await see(values, /^7$/)
  for (const text of ['lamp.oil', 'the wick was long', 'there is no such variable']) {
    await see(panel.getByRole('region', { name: 'Reply 2' }), text)
  }

  await lastTurn(page, 'It flares.')
  await press(panel, 'Correct')
  await page.getByLabel('The state, as JSON').fill('{"lamp": {"oil": 40, "state": "lit"}}')
  await page.getByLabel('Reason', { exact: true }).fill('refilled')
  await press(page, 'Save')
  await see(values, /^40$/)
  await see(panel, 'refilled')

  model.next("It dims. _.add('lamp.oil', -1);")
  await say(page, 'Wait.')
  await see(values, /^39$/)
  await panel.getByLabel('As it stood').selectOption({ label: 'After turn 1' })
  await see(values, /^40$/)
})

test('a status bar keeps its styles inside its message, and runs and loads nothing', async (t) => {
  const { page, openChat } = await openTavern(t)
  await openChat(CARD)
  await say(page, 'Good evening')
  await lastTurn(page, 'Oil: 10')
  const gauge = page.locator('.turn.last .gauge')
  assert.equal(await gauge.evaluate((it) => getComputedStyle(it).color), 'rgb(200, 100, 0)')
  assert.notEqual(await page.title(), 'ran')
  // Neither the veil nor the rule for buttons is in its way.
  await press(page, 'Inspect')
  const panel = page.getByRole('complementary', { name: 'What the model will see' })
  await press(panel, 'Card templates')
  await see(panel.getByRole('group', { name: 'As written' }), "<%= getvar('stat_data.lamp.oil') %>")
  await see(panel.getByRole('group', { name: 'As sent' }), 'Oil is at 10.')
})

test('an import says which scripts run, and a card without a state has no button for one', async (t) => {
  const { page, openChat } = await openTavern(t)
  await openChat()
  await say(page, 'Good evening')
  await lastTurn(page, 'Reply 1.')
  assert.equal(await page.getByRole('button', { name: 'State', exact: true }).count(), 0)
  await drop(page, { 'mira.json': JSON.stringify(CARD) })
  for (const text of ['Texts with templates: 1', '“MVU” keeps the state', '"Panel" is kept, but not run']) {
    await see(page.getByRole('dialog'), text)
  }
})

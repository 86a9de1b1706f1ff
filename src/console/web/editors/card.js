// The editor of a card.

/** @import { CardForm } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { linkedBooks } from '../library/book-sets.js'
import { confirmRemoval } from '../library/removal.js'
import { button, download, iconButton } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'
import { section } from '../ui/layout.js'
import { Draft } from './draft.js'
import { changed, depth, grid, line, number, passage, role, words } from './fields.js'
import { editorForm, folds } from './form.js'
import { askName, duplicateButton, editorPage, titled } from './frame.js'
import { scriptList } from './scripts.js'

/** @typedef {ReturnType<typeof stored>['values']} Values */

const USUAL_TALKATIVENESS = 0.5

export function newCard() {
  return askName(t('New character'), create)
}

/** @param {string} name @param {string} [copyOf] */
async function create(name, copyOf) {
  const { card } = await native.post('/characters', { name, copyOf })
  return path`#/card/${card.summary.id}`
}

/** @param {CardForm} card */
function stored({ revision, data, note, talkativeness }) {
  return { revision, values: { ...data, note, talkativeness: talkativeness ?? USUAL_TALKATIVENESS } }
}

/** @param {AbortSignal} signal @param {string} id */
export async function cardPage(signal, id) {
  const route = path`/characters/${id}`
  /** @returns {Promise<CardForm>} */
  const read = async () => (await native.get(route)).card
  const card = await read()
  const draft = Draft.open(
    {
      key: route,
      read: () => read().then(stored),
      async write(revision, changes) {
        const saved = await native.patch(route, { revision, ...changes })
        if (changes.name) announce('playthroughs')
        return saved.card.revision
      },
    },
    stored(card),
  )
  const name = () => draft.saved.values.name || card.summary.name
  const actions = [
    duplicateButton(name, (name) => create(name, id)),
    download('PNG', v1.url(`${route}/png`)),
    download('JSON', v1.url(`${route}/json`)),
    download('CHARX', native.url(`${route}/charx`)),
    button(t('Delete'), () => confirmRemoval(id, () => draft.forget()), { icon: 'trash' }),
  ]
  const fold = folds()
  const ownBook = h('a.button.plain', { href: path`#/book/${card.bookId}` }, t('Open the card’s own lorebook'))
  const element = editorPage(
    name(),
    { href: path`#/character/${id}`, name: t('Its chats') },
    actions,
    editorForm(draft, (values) => fields(values, fold), signal),
    section(t('Lorebooks'), h('div.row', {}, ownBook), await linkedBooks(route, { characterId: id })),
    await scriptList({ characterId: id }),
  )
  return titled(element, draft, name)
}

/** @param {Values} card @param {ReturnType<typeof folds>} fold */
function fields(card, fold) {
  const story = section(
    t('Character'),
    line(t('Name'), card, 'name', { required: true }),
    words(t('Tags'), card, 'tags'),
    passage(t('Description'), card, 'description', {
      rows: 8,
      hint: t('{macros} stand for the character and for you.', { macros: '{{char}}, {{user}}' }),
    }),
    passage(t('Personality'), card, 'personality', { rows: 2 }),
    passage(t('Scenario'), card, 'scenario', { rows: 2 }),
    passage(t('Example dialogue'), card, 'messageExample', { hint: t('Begin each example with <START>.') }),
  )
  const greetings = section(
    t('Greetings'),
    passage(t('First message'), card, 'firstMessage', {
      rows: 5,
      hint: t('A chat that has begun keeps its greeting.'),
    }),
    otherGreetings(card.alternateGreetings),
  )
  const prompts = () => [
    passage(t('System prompt'), card, 'systemPrompt', { hint: t('Replaces the preset’s main prompt.') }),
    passage(t('Instructions after the chat'), card, 'postHistoryInstructions', {
      hint: t('Replace the preset’s post-history instructions.'),
    }),
    passage(t('Character’s note'), card.note, 'text', { hint: t('Sent inside the chat.') }),
    grid(depth(card.note), role(card.note)),
  ]
  const about = () => [
    grid(
      line(t('Creator'), card, 'creator'),
      line(t('Version'), card, 'characterVersion'),
      number(t('Talkativeness'), card, 'talkativeness', {
        required: true,
        min: '0',
        max: '1',
        hint: t('From 0 to 1: how often it speaks unasked in a group.'),
      }),
    ),
    passage(t('Creator’s notes'), card, 'creatorNotes', { hint: t('For people. The model is not sent them.') }),
  ]
  return [story, greetings, h('div.groups', {}, fold(t('Prompts and note'), prompts), fold(t('About the card'), about))]
}

/** @param {string[]} greetings */
function otherGreetings(greetings) {
  const element = h('div.stack')
  /** @param {() => unknown} change */
  function edit(change) {
    change()
    draw()
    changed(element)
  }
  /** @param {number} index */
  function row(index) {
    const label = t('Greeting {number}', { number: index + 2 })
    const texts = /** @type {Record<string, string>} */ (/** @type {object} */ (greetings))
    const remove = iconButton('trash', t('Delete {name}', { name: label }), () =>
      edit(() => greetings.splice(index, 1)),
    )
    return h('div.with-action', {}, passage(label, texts, String(index)), remove)
  }
  const add = button(t('Add a greeting'), () => edit(() => greetings.push('')), { icon: 'plus' })
  const last = h('div.row', {}, add)
  const draw = () => fill(element, [...greetings.keys()].map(row), last)
  draw()
  return element
}

// Deleting a card, without leaving its chats behind unasked.

/** @import { CardForm, CharacterSummary } from '../types.js' */
import { native, path, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t, when } from '../i18n.js'
import { field, select } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'

/** What tells a card from another of its name. @param {CharacterSummary} card */
export function origin({ sha256, fileName, createdAt }) {
  return `${sha256 ? fileName : t('Written here')} · ${when(createdAt)}`
}

/** The cards as choices, those that share a name told apart. @param {CharacterSummary[]} cards @param {CharacterSummary[]} [among] */
export function cardChoices(cards, among = cards) {
  const byName = Map.groupBy(among, ({ name }) => name)
  const label = (/** @type {CharacterSummary} */ card) =>
    byName.get(card.name)?.length === 1 ? card.name : `${card.name} (${origin(card)})`
  return cards.map((card) => ({ id: card.id, name: label(card) }))
}

/** @param {string} id @param {() => unknown} [onRemoved] */
export async function confirmRemoval(id, onRemoved) {
  /** @type {[{card: CardForm}, {characters: CharacterSummary[]}]} */
  const [{ card }, { characters }] = await Promise.all([native.get(path`/characters/${id}`), v1.get('/characters')])
  const [{ name }, count] = [card.summary, card.playthroughCount]
  const others = characters.filter((card) => card.id !== id)
  const heirs = [
    { id: '', name: t('No character, until this one is imported again') },
    ...cardChoices(others, characters),
  ]
  const heir = select(heirs, count ? others.find((card) => card.name === name)?.id : '')
  async function run() {
    if (heir.value) await v1.post('/characters/relink', { previousCharacterId: id, characterId: heir.value })
    await v1.delete(path`/characters/${id}`)
    onRemoved?.()
    announce('library')
    announce('playthroughs')
    location.hash = '#/'
  }
  const content = count
    ? [
        h('p', {}, t('Chats with this character: {count}. They are kept.', { count })),
        field(t('They go on with'), heir),
      ]
    : h('p', {}, t('This cannot be undone.'))
  return dialog(t('Delete “{name}”?', { name }), content, [{ label: t('Delete'), look: 'danger', run }])
}

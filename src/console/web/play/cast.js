// The characters of a group, and the rules by which they speak.

/** @import { Cast, CastMember, CharacterSummary } from '../types.js' */
import { t } from '../i18n.js'
import { avatar } from '../ui/avatar.js'
import { field, fold, iconButton, select, toggle } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'

/** @param {CastMember} member */
function memberName({ name }) {
  return name ?? t('Deleted')
}

/** @param {Cast} cast */
export function castNames({ members }) {
  return members.map(memberName).join(', ')
}

/**
 * @param {CharacterSummary[]} cards The library.
 * @param {() => Cast} read @param {(cast: Cast) => unknown} write
 */
export function castEditor(cards, read, write) {
  const [members, rules] = [h('div.stack.tight'), h('div')]
  let saving = Promise.resolve()

  /** A cast is saved whole, so each change waits for the one before it. @param {(cast: Cast) => Partial<Cast>} edit */
  function change(edit) {
    const save = async () => {
      await write({ ...read(), ...edit(read()) })
      draw()
    }
    saving = saving.then(save, save)
    return saving
  }

  function draw() {
    const cast = read()
    const rows = cast.members.map((member) => memberRow(member, cast, change))
    fill(members, rows.length > 0 && h('ul.cast', {}, rows), memberPicker(cards, cast, change))
    rules.hidden = cast.members.length < 2
  }

  draw()
  fill(rules, rulesView(read(), change))
  return h('div.stack', {}, members, rules)
}

/** @typedef {(edit: (cast: Cast) => Partial<Cast>) => Promise<void>} Change */

/** @param {CastMember} member @param {Cast} cast @param {Change} change */
function memberRow(member, cast, change) {
  const [id, name] = [member.characterId, memberName(member)]
  const isThis = (/** @type {CastMember} */ other) => other.characterId === id
  const without = (/** @type {CastMember[]} */ members) => members.filter((other) => !isThis(other))
  const raise = iconButton('up', t('Move {name} up', { name }), () =>
    change(({ members }) => ({
      members: without(members).toSpliced(Math.max(members.findIndex(isThis) - 1, 0), 0, ...members.filter(isThis)),
    })),
  )
  const mute = iconButton('mute', t('Mute {name}', { name }), () =>
    change(({ members }) => ({ members: members.map((it) => (isThis(it) ? { ...it, muted: !it.muted } : it)) })),
  )
  const remove = iconButton('close', t('Remove {name}', { name }), () =>
    change(({ members }) => ({ members: without(members) })),
  )
  raise.disabled = member === cast.members[0]
  mute.ariaPressed = String(member.muted)
  remove.disabled = cast.members.length < 2
  const label = h('span.grow', {}, name)
  return h(member.muted ? 'li.muted' : 'li', {}, avatar({ id, name }), label, raise, mute, remove)
}

/** @param {CharacterSummary[]} cards @param {Cast} cast @param {Change} change */
export function memberPicker(cards, cast, change) {
  const others = cards.filter(({ id }) => !cast.members.some(({ characterId }) => characterId === id))
  const picker = select([{ id: '', name: t('Add a member') }, ...others], '', (characterId) => {
    const name = cards.find(({ id }) => id === characterId)?.name
    return change(({ members }) => ({ members: [...members, { characterId, name, muted: false }] }))
  })
  picker.ariaLabel = t('Add a member')
  return others.length > 0 && picker
}

/** @param {Cast} cast @param {Change} change */
function rulesView(cast, change) {
  const orders = [
    { id: 'natural', name: t('Those who are named, then the talkative') },
    { id: 'list', name: t('Everyone, in this order') },
    { id: 'pooled', name: t('One at a time') },
    { id: 'manual', name: t('Only whom I tell to') },
  ]
  const modes = [
    { id: 'swap', name: t('The speaker’s') },
    { id: 'join', name: t('All but the muted') },
    { id: 'join-all', name: t('Everyone’s') },
  ]
  const order = select(orders, cast.order, (id) => change(() => ({ order: /** @type {Cast['order']} */ (id) })))
  const cards = select(modes, cast.cards, (id) => change(() => ({ cards: /** @type {Cast['cards']} */ (id) })))
  /** @param {string} label @param {'joinPrefix' | 'joinSuffix'} key */
  function joiner(label, key) {
    const box = h('textarea', { rows: 1, value: cast[key] ?? '' })
    box.onchange = () => change(() => ({ [key]: box.value }))
    return field(label, box)
  }
  function advanced() {
    const label = t('A member may answer itself')
    const self = toggle(label, Boolean(cast.allowSelfResponses), (on) => change(() => ({ allowSelfResponses: on })))
    return [
      h('label.row.spread', {}, label, self),
      joiner(t('Before each joined field'), 'joinPrefix'),
      joiner(t('After each joined field'), 'joinSuffix'),
    ]
  }
  const choices = h('div.fields', {}, field(t('Who answers'), order), field(t('Cards sent'), cards))
  return h('div.stack', {}, choices, fold(t('Advanced'), advanced))
}

// What new chats begin with, and how lorebooks are searched in all chats. Each change is saved at once.

/** @import { Answer } from '../types.js' */
import { native, v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { field, numberBox, select, switchRow } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { memoryFields } from './memory.js'

/** @typedef {Omit<Answer<'Resources_GetWorldInfoSettings'>, 'ok'>} WorldInfo */

/** These are replaced whole, so each change starts from what the server has, after the change before it. */
let saving = Promise.resolve()

/** @param {string} route @param {(stored: any) => object} change */
function amend(route, change) {
  const save = async () => {
    const { ok: _, ...stored } = await native.get(route)
    await native.put(route, change(stored))
    announce('library')
  }
  saving = saving.then(save, save)
  return saving
}

export async function newChatFields() {
  const [{ users }, { presets, selectedId }, { userId }, memory] = await Promise.all([
    v1.get('/users'),
    v1.get('/presets'),
    native.get('/global/persona'),
    memoryFields(
      async () => (await native.get('/global/memory')).memory,
      (memory) => native.put('/global/memory', { memory }),
    ),
  ])
  const none = { id: '', name: t('None') }
  const persona = select([none, ...users], userId, (id) => amend('/global/persona', () => ({ userId: id || null })))
  const preset = select([none, ...presets], selectedId, async (id) => {
    await v1.post('/select', { id: id || null })
    announce('library')
  })
  const { rows = [], fields = [] } = Object.groupBy(memory, (it) => (it.matches('.field') ? 'fields' : 'rows'))
  return [
    h('div.fields', {}, field(t('Play as'), persona), field(t('Preset'), preset)),
    h('div.switches', {}, rows),
    h('div.fields', {}, fields),
  ]
}

export async function worldInfoFields() {
  /** @type {WorldInfo} */
  const settings = await native.get('/world-info-settings')
  /** @param {keyof WorldInfo} key */
  const set = (key) => (/** @type {unknown} */ value) =>
    amend('/world-info-settings', (stored) => ({ ...stored, [key]: value }))
  /** @param {keyof WorldInfo} key @param {string} label @param {string} hint */
  const number = (key, label, hint, max = 1_000_000) =>
    field(label, numberBox(Number(settings[key]), max, set(key)), hint)
  /** @param {keyof WorldInfo} key @param {string} label */
  const flag = (key, label) => switchRow(label, Boolean(settings[key]), set(key))
  const strategies = [t('Neither'), t('The character’s'), t('Those in every chat')].map((name, id) => ({
    id: `${id}`,
    name,
  }))
  const strategy = select(strategies, `${settings.world_info_character_strategy}`, (id) =>
    set('world_info_character_strategy')(Number(id)),
  )
  return [
    h(
      'div.fields.compact',
      {},
      number('world_info_depth', t('Scan depth'), t('How many of the newest messages are searched for keys.'), 1000),
      number('world_info_budget', t('Lore budget'), t('In percent of the context.'), 100),
      number('world_info_budget_cap', t('Most tokens of lore'), t('0 for no limit.')),
      field(t('Lorebooks that come first'), strategy, t('When the budget runs short.')),
      number('world_info_max_recursion_steps', t('Most passes'), t('0 for no limit.')),
      number('world_info_min_activations', t('Fewest entries'), t('Older messages are searched until so many fire.')),
      number('world_info_min_activations_depth_max', t('Deepest search for them'), t('0 for no limit.')),
    ),
    h(
      'div.switches',
      {},
      flag('world_info_recursive', t('Entries can set off others')),
      flag('world_info_include_names', t('Search speakers’ names too')),
      flag('world_info_match_whole_words', t('Keys match whole words')),
      flag('world_info_case_sensitive', t('Keys match in case')),
      flag('world_info_use_group_scoring', t('In a group of entries, the most keys win')),
    ),
  ]
}
